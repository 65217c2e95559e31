package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/tell"
)

// A press of Tab waits no longer than this, and is offered no more words.
const (
	completionPatience = time.Second
	maxOffers          = 200
)

// An offer is a word that may be typed, and what it stands for.
type offer struct{ word, about string }

// line gives an offer as cobra's scripts read it. That for bash finds no word with a comma
// among those that have descriptions.
func (o offer) line(head string) string {
	if head != "" || o.about == "" {
		return head + o.word
	}
	return o.word + "\t" + printable(o.about)
}

// A lister returns offers, of which those that begin with typed count. Its client starts no
// daemon. It reports no error, since a shell would print that into the middle of the line.
type lister func(ctx context.Context, daemon *client.Client, typed string) []offer

// A slot is what an argument, or the value of a flag, may be.
type slot struct {
	listers []lister
	// many is set if commas may part several.
	many bool
	// otherwise tells the shell which files to offer if no word fits.
	otherwise cobra.ShellCompDirective
}

var (
	aFile      = slot{otherwise: cobra.ShellCompDirectiveDefault}
	aDirectory = slot{otherwise: cobra.ShellCompDirectiveFilterDirs}
	aRunOrFile = slot{listers: []lister{anyRun}, otherwise: cobra.ShellCompDirectiveDefault}
	aSite      = oneOf(anySite)
	noWord     = oneOf()
)

func oneOf(listers ...lister) slot {
	return slot{listers: listers, otherwise: cobra.ShellCompDirectiveNoFileComp}
}

func someOf(listers ...lister) slot {
	return slot{listers: listers, many: true, otherwise: cobra.ShellCompDirectiveNoFileComp}
}

// argumentSlots has the slots of each command that takes arguments. The last is repeated.
func argumentSlots() map[string][]slot {
	ids := func(k jobKind) []slot { return []slot{someOf(k.ids)} }
	changing := func(k jobKind) []slot { return []slot{someOf(k.ids, runningRun)} }
	reading := func(k jobKind) []slot { return []slot{someOf(k.ids, anyRun)} }
	return map[string][]slot{
		"submit": {aFile}, "run": {aFile}, "exec": {oneOf(runningJobs.jobs), aFile},

		"ps": reading(anyJobs), "logs": reading(anyJobs), "report": reading(anyJobs), "why": reading(anyJobs),
		"history": {oneOf(anyJobs.jobs), noWord},
		"wait":    changing(unfinishedJobs), "kill": changing(unfinishedJobs), "stop": changing(stoppableJobs),
		"hold": ids(unstartedJobs), "release": ids(heldJobs), "alter": ids(waitingJobs), "migrate": ids(placedJobs),
		"suspend": ids(runningJobs), "resume": ids(pausedJobs), "retry": ids(failedJobs), "purge": ids(finishedJobs),

		"flow run": {aFile, noWord}, "flow check": {aFile, noWord}, "flow trace": {aFile, noWord}, "flow merge": {aFile, aFile, noWord},
		"flow status": {aRunOrFile, noWord}, "flow graph": {aRunOrFile, noWord},
		"flow cancel": {{listers: []lister{runningRun}, otherwise: cobra.ShellCompDirectiveDefault}, noWord},
		"dag":         {aFile, noWord}, "convert": {aFile, aFile, noWord}, "sim": {aFile, noWord},

		"host": {aSite, noWord}, "probe": {oneOf(anySite, anyQueue)}, "doctor": {aSite},
		"site add": {noWord}, "site list": {aSite, noWord}, "site check": {aSite, noWord}, "site remove": {aSite, noWord},
		"site set": {aSite, noWord}, "site login": {aSite, noWord}, "site logout": {aSite, noWord},
		"site drain": {oneOf(openSite), noWord}, "site resume": {oneOf(drainedSite), noWord},
		"pilot list": {aSite, noWord}, "pilot run": {aSite, noWord}, "pilot stop": {oneOf(anyPilot, anySite)},

		"user": {oneOf(anyUser)}, "token revoke": {oneOf(anyToken), noWord},
		"config import": {aFile}, "admin backup": {aFile, noWord}, "admin restore": {aFile, noWord},
		"install": {aDirectory, noWord}, "completion": {oneOf(fixed(Bash, Zsh, Fish)), noWord},
	}
}

// valueSlots has the slots of flags: by command and flag, else by flag, else by what help
// calls the value. So a new flag that takes a `SITE` is completed with no entry here.
func valueSlots() map[string]slot {
	return map[string]slot{
		"FILE": aFile, "PATH": aFile, "IMAGE": aFile, "DIR": aDirectory,
		"SITE": aSite, "USER": oneOf(anyUser), "RUN": aRunOrFile,
		"JOB": oneOf(anyJobs.jobs), "IDS": someOf(anyJobs.ids), "ARRAY": someOf(anyJobs.arrays),
		"STATE":  someOf(fixed(job.States[:]...), fixed(tell.Suspended)),
		"TYPE":   oneOf(fixed(job.Single, job.Multiple, job.MPI)),
		"SIGNAL": oneOf(fixed(job.CheckpointSignals...)),
		"DRIVER": oneOf(fixed(config.Local, config.SSH, config.Slurm, config.GridEngine, config.HTCondor, config.OAR, config.PBS, config.LSF, config.ARC, config.GRAM)),

		"--array": oneOf(arrayNumber), "--host": aSite, "--site": oneOf(anySite, anyQueue), "--preset": oneOf(anyPreset),

		"run --type":          oneOf(fixed(job.Single, job.MPI)),
		"site add --workdir":  noWord, // it is the site's
		"site set --workdir":  noWord,
		"acct --by":           someOf(fixed(client.ByUser, client.ByHost, client.ByDay, client.ByWeek, client.ByMonth, client.ByYear)),
		"sim --policy":        someOf(anyPolicy),
		"flow graph --format": oneOf(fixed(dotFormat, svgFormat)),
		"flow merge --prefer": oneOf(fixed("a", "b")),
	}
}

// prepareCompletion fits each command below root with its slots. Only a press of Tab pays for that.
func prepareCompletion(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	arguments, values := argumentSlots(), valueSlots()
	for cmd := range family(root) {
		name := commandWords(cmd)
		if slots := arguments[name]; slots != nil {
			cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
				return slots[min(len(args), len(slots)-1)].complete(cmd.Context(), args, typed)
			}
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			value, _ := pflag.UnquoteUsage(f)
			for _, key := range []string{name + " --" + f.Name, "--" + f.Name, value} {
				if s, ok := values[key]; ok && f.NoOptDefVal == "" {
					// It fails only for a flag that is unknown, or has a function already.
					_ = cmd.RegisterFlagCompletionFunc(f.Name, func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
						return s.complete(cmd.Context(), nil, typed)
					})
					return
				}
			}
		})
	}
}

// complete leaves out the words that are taken, and any that a shell might not take as they
// are: sites name their own queues.
func (s slot) complete(ctx context.Context, taken []string, typed string) (lines []string, _ cobra.ShellCompDirective) {
	var head string
	if comma := strings.LastIndexByte(typed, ','); s.many && comma >= 0 {
		head, typed = typed[:comma+1], typed[comma+1:]
		taken = slices.Concat(taken, strings.Split(head, ","))
	}
	daemon, err := client.New(client.Options{})
	if err != nil {
		return nil, s.otherwise
	}
	ctx, cancel := context.WithTimeout(ctx, completionPatience)
	defer cancel()
	for _, list := range s.listers {
		for _, o := range list(ctx, daemon, typed) {
			if len(lines) < maxOffers && strings.HasPrefix(o.word, typed) && isPlain(o.word) && !slices.Contains(taken, o.word) {
				lines = append(lines, o.line(head))
			}
		}
	}
	if len(lines) == 0 {
		return nil, s.otherwise
	}
	return lines, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
