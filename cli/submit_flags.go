package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/submit"
)

// submitFlags is the part of the command line that describes the job: where its
// program and its tasks come from, and the flags that are laid over those.
type submitFlags struct {
	set *pflag.FlagSet
	job *submit.Flags

	templatePath string
	command      []string

	array client.Array
	each  string
}

func (s *submitFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	s.set, s.array.Step = f, 1
	f.StringVarP(&s.templatePath, "template", "t", "", "read the job from this template `FILE`")
	f.VarP(submit.Decimal(&s.array.Count), "tasks", "n", "make an array of `N` tasks")
	f.VarP(submit.Decimal(&s.array.Start), "start", "s", "give the first task `N` as its ${PARAM} (default 0)")
	f.VarP(submit.Decimal(&s.array.Step), "increment", "i", "raise ${PARAM} by `N` from task to task (default 1)")
	f.StringVar(&s.each, "each", "", "make a task of each row of a .csv or .tsv `FILE`, or each line of another")
	s.job = submit.Register(f)
	cmd.MarkFlagsMutuallyExclusive("tasks", "each")
	cmd.MarkFlagsMutuallyExclusive("workdir", "stage")
}

// takeArguments sorts out the template's name and the command, which starts at
// dash unless that is negative.
func (s *submitFlags) takeArguments(args []string, dash int) error {
	if dash >= 0 {
		if args, s.command = args[:dash], args[dash:]; len(s.command) == 0 {
			return usagef("no command follows --")
		}
	}
	if s.set.Changed("template") {
		args = append(args, s.templatePath)
	}
	switch {
	case len(args) > 0 && s.command != nil:
		return usagef("both the template %q and a command are given; give one, and if a flag's pattern was meant, put it in quotes", args[0])
	case len(args) > 1:
		return usagef("give one template, or put -- before a command: gw submit -- %s", strings.Join(args, " "))
	case len(args) == 1 && args[0] == "":
		return usagef("the template's name is empty")
	case len(args) == 1:
		s.templatePath = args[0]
	case s.command == nil:
		s.templatePath = "-"
	}
	return nil
}
