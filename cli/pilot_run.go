package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
	"github.com/gridwright/gridwright/mad/agent"
)

// A pilotEnd is what gw pilot run prints as JSON.
type pilotEnd struct {
	Site  string         `json:"site"`
	ID    client.PilotID `json:"id"`
	Cause pilot.Cause    `json:"cause"`
	Note  string         `json:"note,omitempty"`
}

// A pilotCommandLine is what gw pilot run --print prints as JSON.
type pilotCommandLine struct {
	Site    string   `json:"site"`
	Command []string `json:"command"`
}

type pilotRunCommand struct {
	*app
	site  string
	print bool
	held  agent.Held
	idle  client.Seconds
	// flags has those that describe the pilot, as they were given.
	flags []string
	end   pilotEnd
}

func newPilotRun(a *app) *cobra.Command {
	c := &pilotRunCommand{app: a}
	cmd := &cobra.Command{
		Use:   "run [flags] [SITE]",
		Short: "Turn the allocation that this runs in into slots of a site",
		Long: `Turn the allocation that this runs in into slots of a site, until its time is over,
gw pilot stop or a signal ends it, or no daemon is left. Its tasks are then given back.
Run one on each node. The site needs no pilots: in config.yaml.

It needs no daemon here, and starts none. It finds the site's agent on the shared file
system: under the site's workdir in config.yaml, $GW_HOME/work or ~/.gridwright. A
daemon must have connected to the site before. If there is one site, leave out SITE.

If the cluster has no gw, or the agent is not found, run this with --print where your
daemon is. It prints a command for the cluster that needs neither.`,
		Example: `  srun -c 32 -t 4:00:00 gw pilot run cluster1
  sbatch -c 8 --gpus 2 --wrap 'gw pilot run --idle-timeout 10m'
  gw pilot run --print cluster1`,
		Args: atMostOne("site"),
		// The root's own would make clients, and fail for want of what only a daemon needs.
		PersistentPreRun: func(*cobra.Command, []string) { a.parsed = true },
		RunE: func(cmd *cobra.Command, args []string) error {
			c.site = strings.Join(args, "")
			if c.print {
				return c.printCommand(cmd.Context())
			}
			return c.hold(cmd.Context())
		},
	}
	f, h := cmd.Flags(), &c.held
	f.SortFlags = false
	f.Var(submit.Parsed(&h.Dir, submit.NonEmpty), "dir", "join the agent that has this `DIR`, in place of looking for it")
	c.describe(f, "cores", countFlag(&h.Cores, 1, job.MaxCores), "use `N` cores (default those granted)")
	c.describe(f, "memory", submit.Memory(&h.Memory), "use this `SIZE` of memory (default what was granted)")
	c.describe(f, "gpus", submit.Parsed(&h.GPUs, parseGPUs), "use `N` GPUs (default those granted)")
	c.describe(f, "walltime", submit.Parsed(&h.Walltime, parsePilotWalltime), "leave within this `TIME` (default the allocation's)")
	c.describe(f, "idle-timeout", submit.Duration(&c.idle), "leave after this `TIME` with no task (default: stay while a daemon does)")
	c.describe(f, "scratch", submit.Parsed(&h.Scratch, submit.NonEmpty), "keep the cache and staged tasks in this `DIR` of the node (default the site's)")
	f.BoolVar(&c.print, "print", false, "only ask the daemon for the command that does this at the site")
	return cmd
}

// describe adds a flag that --print passes on.
func (c *pilotRunCommand) describe(f *pflag.FlagSet, name string, value pflag.Value, usage string) {
	f.Var(submit.Action(func(text string) error {
		c.flags = append(c.flags, "--"+name+"="+text)
		return value.Set(text)
	}), name, usage)
}

func parseGPUs(text string) (*int, error) {
	n := new(int)
	return n, countFlag(n, 0, job.MaxCores).Set(text)
}

func (c *pilotRunCommand) hold(ctx context.Context) (err error) {
	if c.site, c.held.Dir, err = findAgent(c.site, c.held.Dir); err != nil {
		return err
	}
	// A pilot outlives its terminal under nohup, and must give its tasks back even if the
	// reader of its words is gone. Signals that are handled are not ignored by the tasks.
	ending := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		ending = append(ending, syscall.SIGHUP)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, ending...)
	defer stop()

	c.held.IdleTimeout, c.held.Tell = c.idle.Duration(), c.tell
	if err := agent.Hold(ctx, c.held); err != nil {
		return err
	}
	c.notef("Pilot %s has ended.", pilotName(c.site, c.end.ID))
	if c.json {
		return printJSON(c.app, c.end)
	}
	return nil
}

// tell prints how the pilot stands.
func (c *pilotRunCommand) tell(s pilot.Status) {
	c.end = pilotEnd{c.site, s.ID, s.Cause, s.Note}
	c.asidef("Pilot %s %s.", pilotName(c.site, s.ID), c.standing(s))
}

// standing says in a clause how the pilot stands.
func (c *pilotRunCommand) standing(s pilot.Status) string {
	switch s.State {
	case pilot.Running:
		return fmt.Sprintf("takes tasks on %s, with %s, and is linked by %s", s.Node, grantOf(s), s.Link)
	case pilot.Leaving:
		return "is leaving: " + pilotNote(string(s.Cause), s.Note)
	default:
		return fmt.Sprintf("waits for the agent in %s, which runs while your daemon does", c.held.Dir)
	}
}

func grantOf(s pilot.Status) string {
	parts := []string{tell.Plural(s.Granted.Cores, "core")}
	if s.Granted.Memory > 0 {
		parts = append(parts, s.Granted.Memory.String()+" of memory")
	}
	if s.Granted.GPUs > 0 {
		parts = append(parts, tell.Plural(s.Granted.GPUs, "GPU"))
	}
	if s.Granted.Walltime > 0 {
		parts = append(parts, tell.Span(s.Left)+" left")
	}
	return strings.Join(parts, ", ")
}

// printCommand is the one part that runs where the daemon is.
func (c *pilotRunCommand) printCommand(ctx context.Context) error {
	if c.held.Dir != "" {
		return usagef("--print takes the directory from the daemon; leave out --dir")
	}
	if err := c.connect(); err != nil {
		return err
	}
	if err := c.chooseAmongHosts(ctx); err != nil {
		return err
	}
	fleets, err := c.daemon.Pilots(ctx, client.PilotQuery{Site: c.site})
	if err != nil {
		return err
	}
	if len(fleets) == 0 || len(fleets[0].Command) == 0 {
		return fmt.Errorf("%s has given no command for pilots: it must be up, and not external; gw host %[1]s shows how it stands", c.site)
	}
	command := slices.Concat(fleets[0].Command, c.flags)
	if c.json {
		return printJSON(c.app, pilotCommandLine{c.site, command})
	}
	for i, word := range command {
		if printable(word) != word {
			return fmt.Errorf("the command holds a control character, in %s; --json shows it", word)
		}
		command[i] = shellWord(word)
	}
	c.printf("%s\n", strings.Join(command, " "))
	return nil
}

// chooseAmongHosts sets the site, unless it was named.
func (c *pilotRunCommand) chooseAmongHosts(ctx context.Context) error {
	if c.site != "" {
		return nil
	}
	hosts, err := c.daemon.Hosts(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, h := range hosts {
		if !(config.Site{Driver: config.Driver(h.Driver)}).CarriesFiles() && h.State != client.HostUnreachable {
			names = append(names, h.Name)
		}
	}
	c.site, err = onlySite(names)
	return err
}
