package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/format/jt"
)

// submitFlags is the part of the command line that describes the job.
type submitFlags struct {
	set *pflag.FlagSet

	templatePath string
	command      []string

	array client.Array
	each  string

	afterDone, afterSuccess, afterEach []string
	hold                               bool
	priority                           int

	// keys holds the values of the flags that stand for a template's keys.
	keys                   client.Template
	stage                  bool
	stdoutPath, stderrPath string
	// renamed is the list whose last entry --as would rename.
	renamed *[]client.Transfer
}

func (s *submitFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	s.set, s.array.Step = f, 1
	f.StringVarP(&s.templatePath, "template", "t", "", "read the job from this template `FILE`")
	f.StringVar(&s.keys.Name, "name", "", "label the job with this `NAME`")

	f.VarP(decimalValue(&s.array.Count), "tasks", "n", "make an array of `N` tasks")
	f.VarP(decimalValue(&s.array.Start), "start", "s", "give the first task `N` as its ${PARAM} (default 0)")
	f.VarP(decimalValue(&s.array.Step), "increment", "i", "raise ${PARAM} by `N` from task to task (default 1)")
	f.StringVar(&s.each, "each", "", "make a task of each row of a CSV `FILE`, or each line of another")
	f.Var(decimalValue(&s.array.MaxRunning), "max-running", "run at most `N` of the tasks at once")

	f.StringArrayVarP(&s.afterDone, "after-done", "d", nil, "start once these `IDS` are done, with any exit code")
	f.StringArrayVar(&s.afterSuccess, "after", nil, "start once these `IDS` have succeeded")
	f.StringArrayVar(&s.afterEach, "after-each", nil, "start each task once the same task of this `ARRAY` has succeeded")
	f.BoolVarP(&s.hold, "hold", "o", false, "hold the job until gw release")
	f.VarP(decimalValue(&s.priority), "priority", "p", "go before the jobs whose priority is below `N`, from 0 to 20")

	s.registerNeeds(f)
	s.registerFiles(f)
	s.registerMigration(f)
	cmd.MarkFlagsMutuallyExclusive("tasks", "each")
	cmd.MarkFlagsMutuallyExclusive("workdir", "stage")
}

func (s *submitFlags) registerNeeds(f *pflag.FlagSet) {
	k := &s.keys
	f.Var(decimalValue(&k.Cores), "cores", "give each process `N` cores")
	f.Var(decimalValue(&k.GPUs), "gpus", "give the job `N` GPUs")
	f.Var(memoryValue(&k.Memory), "memory", "give the job this `SIZE` of memory, such as 200M or 4G")
	f.Var(durationValue(&k.Walltime), "walltime", "end the job after this `TIME`, such as 90s, 50m or 2:00:00")
	f.Var(action(func(text string) error {
		k.Type = client.Type(strings.ToLower(text))
		return nil
	}), "type", "the job's `TYPE`: single, multiple or mpi")
	f.Var(decimalValue(&k.NP), "np", "start `N` processes")
	f.StringVar(&k.Requirements, "requirements", "", "run only in queues that meet this `EXPRESSION`")
	f.StringVar(&k.Rank, "rank", "", "prefer the queues where this `EXPRESSION` is highest")
	f.Var(action(s.addVariable), "env", "set a variable to `NAME=VALUE`, or pass NAME on (repeatable)")
}

func (s *submitFlags) registerFiles(f *pflag.FlagSet) {
	k := &s.keys
	f.StringVar(&k.Workdir, "workdir", "", "run in place in this `DIR`")
	f.BoolVar(&s.stage, "stage", false, "run in a fresh directory on the site")
	f.Var(s.transfer(&k.InputFiles), "input", "copy this file, directory or glob `PATH` to the site (repeatable)")
	f.Var(s.transfer(&k.OutputFiles), "output", "fetch this file, directory or glob `PATH` from the site (repeatable)")
	f.Var(action(s.rename), "as", "give the --input or --output before it this `NAME` at the other end")
	f.StringVar(&k.StdinFile, "stdin", "", "read standard input from this `FILE`")
	f.StringVar(&s.stdoutPath, "stdout", "", "write standard output to this `FILE`")
	f.StringVar(&s.stderrPath, "stderr", "", "write standard error to this `FILE`")
}

func (s *submitFlags) registerMigration(f *pflag.FlagSet) {
	k := &s.keys
	f.StringArrayVar(&k.RestartFiles, "restart-file", nil, "take this checkpoint `FILE` along when the job moves (repeatable)")
	f.Var(optionalValue(&k.CheckpointInterval, durationValue), "checkpoint-interval", "also fetch the restart files at this `INTERVAL`")
	f.Var(parsedValue[string]{&k.CheckpointSignal, jt.ParseSignal}, "checkpoint-signal", "send this `SIGNAL`, such as USR1, before a move")
	f.Var(optionalValue(&k.CheckpointGrace, durationValue), "checkpoint-grace", "give the job this `TIME` to save its state (default 30s)")
	f.Var(optionalValue(&k.SuspensionTimeout, durationValue), "suspension-timeout", "leave a batch queue after waiting this `TIME`; 0 is never (default 10m)")
	f.Var(optionalValue(&k.NumberOfRetries, decimalValue), "retries", "try the job `N` times, the first included (default 3)")
	f.Var(parsedValue[[]int]{&k.RetryOnExit, jt.ParseExitCodes}, "retry-on-exit", "try again after these exit `CODES`, such as 1,75-78 or any")
	f.Var(parsedValue[float64]{&k.RetryGrowth, jt.ParseFactor}, "retry-growth", "try again with the memory or time that ran out times this `FACTOR`")
	f.Var(decimalValue(&k.MaxFailures), "max-failures", "hold the rest of the array once `N` tasks have failed")
	f.BoolVar(&k.Speculate, "speculate", false, "give the array's last, slow tasks a second attempt")
}

func (s *submitFlags) addVariable(text string) error {
	name, value, given := strings.Cut(text, "=")
	if !given {
		if value, given = os.LookupEnv(name); !given {
			return fmt.Errorf("%s is not set here; write NAME=VALUE", name)
		}
	}
	s.keys.Environment = append(s.keys.Environment, client.Variable{Name: name, Value: value})
	return nil
}

func (s *submitFlags) transfer(list *[]client.Transfer) pflag.Value {
	return action(func(name string) error {
		if _, err := nonEmpty(name); err != nil {
			return err
		}
		*list, s.renamed = append(*list, client.Transfer{Source: name}), list
		return nil
	})
}

// rename is a flag of its own, since any separator could be part of a name.
func (s *submitFlags) rename(name string) error {
	if s.renamed == nil {
		return errors.New("it must follow the --input or --output that it renames")
	}
	list := *s.renamed
	list[len(list)-1].Target, s.renamed = name, nil
	return nil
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
