package cli

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// Help lists commands as they are added, the most used first.
func init() { cobra.EnableCommandSorting = false }

// The annotations of commands.
const (
	// SameAs gives, for one of GridWay's names, the command of gw that answers to it.
	SameAs = "same as"
	// standalone marks a command that works even if the way to the daemon is set up wrongly.
	standalone = "standalone"
)

// gridwayCommands maps GridWay's names to the commands that answer to them.
var gridwayCommands = map[string]func(*app) *cobra.Command{
	"gwsubmit":  newSubmit,
	"gwps":      newPS,
	"gwwait":    newWait,
	"gwkill":    newKill,
	"gwmigrate": newMigrate,
	"gwhistory": newHistory,
	"gwhost":    newHost,
	"gwacct":    newAcct,
	"gwuser":    newUser,
	"gwdag":     newDag,
	"gwdagman":  newDag,
	"gwd":       newDaemon,
	"jsdl2gw":   newConvert,
}

func gridwayNames() []string { return slices.Sorted(maps.Keys(gridwayCommands)) }

// Programs returns the commands of gw, and then those of GridWay's names, to be
// documented and not run.
func Programs() []*cobra.Command {
	programs := []*cobra.Command{new(app).root("gw")}
	for _, name := range gridwayNames() {
		programs = append(programs, (&app{gridway: true}).root(name))
	}
	return programs
}

// family yields cmd and all the commands below it.
func family(cmd *cobra.Command) iter.Seq[*cobra.Command] {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = slices.AppendSeq(all, family(sub))
	}
	return slices.Values(all)
}

// commandWords gives a command's words after gw, such as "site add", under GridWay's names too.
func commandWords(cmd *cobra.Command) string {
	if !cmd.HasParent() {
		return cmd.Annotations[SameAs]
	}
	return strings.TrimSpace(commandWords(cmd.Parent()) + " " + cmd.Name())
}

// parent makes cmd a command that does nothing but hold others.
func parent(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(children...)
	cmd.Args = func(_ *cobra.Command, args []string) error {
		choice := children[0].Name()
		for i, child := range children[1:] {
			choice += pick(i < len(children)-2, ", ", " or ") + child.Name()
		}
		if len(args) > 0 {
			return fmt.Errorf("%s has no command %q, only %s", cmd.CommandPath(), args[0], choice)
		}
		return fmt.Errorf("say what to do: %s", choice)
	}
	cmd.Run = func(*cobra.Command, []string) {} // without one, cobra would print help and succeed
	return cmd
}

// isParent reports whether [parent] has made cmd.
func isParent(cmd *cobra.Command) bool { return cmd.HasSubCommands() && cmd.RunE == nil }

// root returns the command that the program's name stands for.
func (a *app) root(name string) *cobra.Command {
	var root *cobra.Command
	if a.gridway {
		root = gridwayCommands[name](a)
		root.Annotations = map[string]string{SameAs: root.Name()}
		root.Use = name + root.Use[len(root.Name()):]
	} else {
		root = newRoot(a)
	}
	root.CompletionOptions.DisableDefaultCmd = true
	root.SilenceErrors, root.SilenceUsage, root.DisableSuggestions = true, true, true
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmd.ValidateFlagGroups(); err != nil {
			return clash(err)
		}
		a.parsed = true
		if _, alone := cmd.Annotations[standalone]; alone || cmd.Name() == "help" || cmd.Name() == cobra.ShellCompRequestCmd {
			return nil
		}
		return a.connect()
	}
	return root
}

func newRoot(a *app) *cobra.Command {
	var version bool
	root := &cobra.Command{
		Use:   "gw",
		Short: "Run jobs on this machine, SSH hosts and clusters",
		Long: `Gridwright runs jobs on this machine, SSH hosts and clusters.

Commands name a job as 7, a range of jobs as 3-9, an array as a0 and a run of a
workflow as w3. The first that needs the daemon starts it, in ~/.gw or $GW_HOME.`,
		Example: `  gw submit --wait -- echo hello
  gw site add cluster1 --ssh me@login.example.org
  gw submit --stage -n 1000 -- ./simulate --seed '${TASK_ID}'`,
		Annotations: map[string]string{standalone: ""},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if version {
				return a.version(cmd.Context())
			}
			return cmd.Help()
		},
	}
	root.Flags().BoolVarP(&version, "version", "v", false, "the same as gw version")
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
		root.SetHelpCommandGroupID(title) // the last
	}
	section("Start here", newSubmit(a), newPS(a), newLogs(a), newKill(a), newSite(a))
	section("Follow jobs", newWeb(a), newTop(a), newWait(a), newWhy(a), newHistory(a), newReport(a))
	section("Control jobs", newRetry(a), newHold(a), newRelease(a), newAlter(a), newMigrate(a), newStop(a), newSuspend(a), newResume(a), newPurge(a))
	section("Other ways to run", newRun(a), newExec(a), newFlow(a), newDag(a), newConvert(a))
	section("Know the sites", newDoctor(a), newHost(a), newMatch(a), newProbe(a), newPilot(a), newModel(a), newSim(a))
	section("Administer", newDaemon(a), newReload(a), newConfig(a), newAcct(a), newUser(a), newToken(a), newAdmin(a))
	section("This program", newInstall(a), newCompletion(a), newVersion(a))
	return root
}
