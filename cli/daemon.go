package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/tell"
	"github.com/gridwright/gridwright/internal/version"
)

type daemonCommand struct {
	*app
	foreground, version     bool
	shared, clear, disposal bool
}

func newDaemon(a *app) *cobra.Command {
	c := &daemonCommand{app: a}
	cmd := &cobra.Command{
		Use:   "daemon [flags]",
		Short: "Run, stop or ask about the daemon",
		Long: `Run the daemon: gw daemon in the foreground, gwd in the background.

There is seldom a need to, since every command starts a personal daemon if none runs.
Only root starts a site's shared one, with --shared.
SIGTERM and SIGINT stop it, and SIGHUP reloads its configuration.`,
		Example: `  gw daemon
  gw daemon --shared
  gw daemon status
  gw daemon stop`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	f := cmd.Flags()
	f.BoolVarP(&c.foreground, "foreground", "f", false, "under gwd, stay in the foreground")
	f.BoolVarP(&c.version, "version", "v", false, "print the version")
	f.BoolVarP(&c.shared, "shared", "m", false, "serve all of this machine's users, as root, in $GW_HOME or else "+string(home.Site))
	f.BoolVar(&c.shared, "multiuser", false, "the same as --shared")
	f.Lookup("multiuser").Hidden = true
	f.BoolVarP(&c.clear, "clear", "c", false, "refused: the daemon never discards jobs")
	f.BoolVarP(&c.disposal, "dispose", "d", false, "refused: finished jobs keep their records")
	cmd.AddCommand(&cobra.Command{
		Use:     "stop",
		Short:   "Stop the daemon; jobs at sites go on, and the next daemon collects them",
		Example: "  gw daemon stop",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.stop(cmd.Context()) },
	}, &cobra.Command{
		Use:     "status",
		Short:   "Describe the running daemon, or fail if there is none",
		Example: "  gw daemon status",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.status(cmd.Context()) },
	}, &cobra.Command{
		Use:     "health",
		Short:   "Fail unless the daemon runs, answers, and has room to work",
		Example: "  gw daemon health",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.health(cmd.Context()) },
	})
	return cmd
}

func (c *daemonCommand) run(ctx context.Context) error {
	switch {
	case c.version && c.json:
		return printJSON(c.app, map[string]string{"version": version.Current()})
	case c.version:
		c.printf("Gridwright %s\n", version.Current())
		return nil
	case c.clear:
		return usagef("-c: the daemon never discards jobs; for a fresh start, set GW_HOME to a new directory")
	case c.disposal:
		return usagef("-d: finished jobs keep their records, and take no room from new ones; leave the flag out")
	}
	dir, err := c.home()
	if err != nil {
		return err
	}
	if c.shared {
		if err := dir.Secure(); err != nil {
			return err
		}
	}
	if c.gridway && !c.foreground {
		return c.detach(ctx, dir)
	}
	return c.serve(ctx, dir)
}

// home returns the directory to run in. GW_SERVER does not hide GW_HOME from the daemon.
func (c *daemonCommand) home() (home.Dir, error) {
	path := os.Getenv("GW_HOME")
	if c.shared && path == "" {
		return home.Site, nil
	}
	return home.Find(path)
}

// detach returns once a daemon runs in the background.
func (c *daemonCommand) detach(ctx context.Context, dir home.Dir) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this program: %w", err)
	}
	if c.shared { // which no client starts
		conn, err := dir.Daemon(self, "--shared").Summon(ctx)
		if err != nil {
			return fmt.Errorf("start the daemon: %w", err)
		}
		defer conn.Close()
	}
	daemon, err := client.New(client.Options{Home: string(dir), Start: self})
	if err != nil {
		return err
	}
	status, err := daemon.Status(ctx)
	switch {
	case err != nil:
		return err
	case c.shared && !status.Shared:
		return fmt.Errorf("a personal daemon runs in %s; give a shared one a directory of its own", dir)
	}
	if c.hint(dir); c.json {
		return printJSON(c.app, status)
	}
	return nil
}

func (c *daemonCommand) hint(dir home.Dir) {
	if hint := dir.Hint(); c.shared && hint != "" {
		c.warn(hint)
	}
}

func (c *daemonCommand) serve(ctx context.Context, dir home.Dir) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	defer signal.Stop(reload)
	options := gwd.Options{Home: dir, Shared: c.shared, Reload: reload}
	if isTerminal(c.stderr) {
		options.Console = c.stderr // and the log has the hint
	} else {
		options.Started = func() { c.hint(dir) }
	}
	return gwd.Run(ctx, options)
}

func (c *daemonCommand) stop(ctx context.Context) error {
	unfinished, pilots := c.leftBehind(ctx)
	err := c.running.Stop(ctx)
	switch {
	case err != nil && !errors.Is(err, client.ErrNoDaemon):
		return err
	case c.json:
		return printJSON(c.app, map[string]bool{"stopped": err == nil})
	case err != nil:
		c.notef("No daemon is running.")
	default:
		c.notef("Stopped the daemon.")
		if unfinished > 0 {
			c.notef("It leaves %s. Those at sites go on; the others wait until a daemon runs again.", tell.Plural(unfinished, "unfinished job"))
		}
		if len(pilots) > 0 {
			c.notef("It leaves %s behind: %s. A pilot keeps its cores until it has long been idle. To end them now: gw pilot stop --all",
				tell.Plural(len(pilots), "pilot"), few(pilots))
		}
	}
	return nil
}

// leftBehind counts the unfinished jobs, and names the caller's pilots that are not on their
// way out, if the daemon tells at once.
func (c *daemonCommand) leftBehind(ctx context.Context) (unfinished int, pilots []string) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	fleets, _ := c.running.Pilots(ctx, client.PilotQuery{}) // nothing must keep a daemon from being stopped
	for _, p := range pilotsOf(fleets) {
		if p.State != client.PilotLeaving {
			pilots = append(pilots, pilotName(p.Site, p.ID))
		}
	}
	status, _ := c.running.Status(ctx)
	return status.Unfinished, pilots
}

func (c *daemonCommand) status(ctx context.Context) error {
	s, err := c.running.Status(ctx)
	if err != nil {
		return err
	}
	if c.json {
		return printJSON(c.app, s)
	}
	c.printf("The daemon of %s runs on %s as process %d, since %s, with %s.\n",
		printable(s.Home), printable(s.Node), s.PID, tell.Moment(s.StartedAt), tell.Plural(s.Unfinished, "unfinished job"))
	if s.Shared && s.Admin {
		c.printf("It is shared. You are %s, an administrator.\n", printable(s.User))
	} else if s.Shared {
		c.printf("It is shared. You are %s.\n", printable(s.User))
	}
	if s.Paused != "" {
		c.printf("Work is paused: %s.\n", printable(s.Paused))
	}
	return nil
}
