package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/suggest"
)

// meantCommands has, for words that people bring from other tools, the commands that do it here.
// They are hints and not aliases, so that each thing keeps one name.
var meantCommands = map[string][]string{
	"kill":         {"cancel", "abort", "scancel", "qdel"},
	"retry":        {"rerun", "resubmit", "requeue", "restart"},
	"purge":        {"rm", "remove", "delete", "clean", "cleanup", "prune"},
	"ps":           {"status", "stat", "list", "ls", "jobs", "queue", "squeue", "qstat"},
	"submit":       {"sbatch", "qsub"},
	"logs":         {"output", "cat", "tail"},
	"why":          {"explain", "describe", "show", "info"},
	"host":         {"sinfo"},
	"acct":         {"sacct", "usage", "accounting"},
	"site remove":  {"site rm", "site delete"},
	"site resume":  {"undrain", "site undrain", "site enable"},
	"site drain":   {"site disable", "site pause"},
	"site list":    {"site ls", "site status", "site show"},
	"site check":   {"site test"},
	"pilot stop":   {"pilot kill", "pilot cancel", "pilot rm"},
	"flow cancel":  {"flow kill", "flow stop"},
	"token revoke": {"token rm", "token delete"},
}

// meantFlags is the same for flags. A hint is given where the command has the flag meant.
var meantFlags = map[string][]string{
	"walltime": {"time", "time-limit"},
	"timeout":  {"time"},
	"each":     {"csv", "tsv", "rows"},
	"tasks":    {"array", "count"},
	"cores":    {"cpus", "cpus-per-task", "threads"},
	"name":     {"job-name"},
	"after":    {"dependency", "depends"},
	"queue":    {"partition"},
	"ssh":      {"host"},
	"from":     {"since"},
	"to":       {"until"},
}

// meantAttributes has the flags for which a job has a requirement instead.
var meantAttributes = map[string]string{"site": "HOSTNAME", "host": "HOSTNAME", "queue": "QUEUE_NAME", "partition": "QUEUE_NAME"}

var unknownCommandPattern = regexp.MustCompile(`^unknown command "(.*)" for "gw"$`)

// hinted adds to a mistake on cmd's command line what may have been meant.
func hinted(cmd *cobra.Command, err error) error {
	var hint string
	flag, isFlag := errors.AsType[*pflag.NotExistError](err)
	if m := unknownCommandPattern.FindStringSubmatch(err.Error()); m != nil {
		hint = hintCommand(cmd, m[1])
	} else if words := cmd.Flags().Args(); isParent(cmd) && len(words) > 0 {
		// Any flag was for the command that is not there.
		err, hint = usage(cmd.ValidateArgs(words)), hintCommand(cmd, words[0])
	} else if isFlag && flag.GetSpecifiedShortnames() == "" {
		hint = hintFlag(cmd, flag.GetSpecifiedName())
	} else if word, ok := errors.AsType[submit.NotAnID](err); ok {
		hint = hintID(cmd, string(word))
	}
	if hint == "" {
		return err
	}
	return fmt.Errorf("%w; %s", err, hint)
}

// checkHelpTopics has cobra's help command refuse a word that is no command.
func checkHelpTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	for _, help := range root.Commands() {
		if help.Name() == "help" {
			help.Args = knownTopic
		}
	}
}

func knownTopic(help *cobra.Command, words []string) error {
	cmd, rest, _ := help.Root().Find(words) // its error says no more than the rest does
	if len(rest) == 0 || !cmd.HasSubCommands() {
		return nil
	}
	hint := cmp.Or(hintCommand(cmd, rest[0]), cmd.CommandPath()+" --help lists them")
	return fmt.Errorf("%s has no command %q; %s", cmd.CommandPath(), rest[0], hint)
}

// hintCommand is for a word that is none of the commands below cmd.
func hintCommand(cmd *cobra.Command, word string) string {
	typed := strings.TrimSpace(commandWords(cmd) + " " + word)
	if typed == "status" {
		return "gw ps gives each array a line, gw wait -t 0 a0 sums up one, and gw daemon status tells of the daemon"
	}
	var meant, names []string
	for command, words := range meantCommands {
		if slices.Contains(words, typed) {
			return "did you mean gw " + command + "?"
		}
	}
	for below := range family(cmd) {
		if below.Name() == word && below != cmd {
			meant = append(meant, below.CommandPath())
		} else if below.Parent() == cmd && below.IsAvailableCommand() {
			names = append(names, below.Name())
		}
	}
	if near, ok := nearest(word, names); ok && len(meant) == 0 {
		meant = []string{cmd.CommandPath() + " " + near}
	}
	if len(meant) == 0 {
		return ""
	}
	return "did you mean " + strings.Join(meant, " or ") + "?"
}

func hintFlag(cmd *cobra.Command, name string) string {
	if attribute := meantAttributes[name]; attribute != "" && cmd.Flag("requirements") != nil {
		return fmt.Sprintf(`use --requirements '%s = "NAME"'`, attribute)
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			names = append(names, f.Name)
		}
	})
	if i := slices.IndexFunc(names, func(flag string) bool { return slices.Contains(meantFlags[flag], name) }); i >= 0 {
		return "did you mean --" + names[i] + "?"
	}
	if near, ok := nearest(name, names); ok {
		return "did you mean --" + near + "?"
	}
	return ""
}

// hintID is for a word that may be the name of a site or of a job.
func hintID(cmd *cobra.Command, word string) string {
	switch commandWords(cmd) {
	case "resume":
		return "for a site: " + commandLine("gw", "site", "resume", word)
	case "stop", "suspend", "hold":
		return "for a site: " + commandLine("gw", "site", "drain", word)
	}
	return "gw ps has the IDs beside the names"
}

// nearest returns the one name that word begins, or else the name of which it is a slip.
func nearest(word string, names []string) (string, bool) {
	begun := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, word) })
	if len(begun) == 1 {
		return begun[0], true
	}
	return suggest.Nearest(word, names)
}
