package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd"
	"github.com/gridwright/gridwright/internal/home"
)

type daemonCommand struct {
	*app
	foreground, version        bool
	multiuser, clear, disposal bool
}

func newDaemon(a *app) *cobra.Command {
	c := &daemonCommand{app: a}
	cmd := &cobra.Command{
		Use:   "daemon [flags]",
		Short: "Run, stop or ask about the daemon",
		Long: `Run the daemon: gw daemon in the foreground, gwd in the background.

There is seldom a need to, since every command starts the daemon if none runs.
SIGTERM and SIGINT stop it, and SIGHUP reloads its configuration.`,
		Example: `  gw daemon
  gw daemon status
  gw daemon stop`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	f := cmd.Flags()
	f.BoolVarP(&c.foreground, "foreground", "f", false, "under gwd, stay in the foreground")
	f.BoolVarP(&c.version, "version", "v", false, "print the version")
	f.BoolVarP(&c.multiuser, "multiuser", "m", false, "refused: each user runs a daemon of their own")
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
	})
	return cmd
}

func (c *daemonCommand) run(ctx context.Context) error {
	switch {
	case c.version && c.json:
		return printJSON(c.app, map[string]string{"version": version()})
	case c.version:
		c.printf("Gridwright %s\n", version())
		return nil
	case c.multiuser:
		return usagef("-m: this version has no multi-user daemon; each user's commands start their own")
	case c.clear:
		return usagef("-c: the daemon never discards jobs; for a fresh start, set GW_HOME to a new directory")
	case c.disposal:
		return usagef("-d: finished jobs keep their records, and take no room from new ones; leave the flag out")
	case c.gridway && !c.foreground:
		status, err := c.daemon.Status(ctx)
		if err != nil || !c.json {
			return err
		}
		return printJSON(c.app, status)
	}
	return c.serve(ctx)
}

func (c *daemonCommand) serve(ctx context.Context) error {
	dir, err := home.Find("")
	if err != nil {
		return err
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	defer signal.Stop(reload)
	options := gwd.Options{Home: dir, Reload: reload}
	if isTerminal(c.stderr) {
		options.Console = c.stderr
	}
	return gwd.Run(ctx, options)
}

func (c *daemonCommand) stop(ctx context.Context) error {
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
	}
	return nil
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
		printable(s.Home), printable(s.Node), s.PID, moment(s.StartedAt), plural(s.Unfinished, "unfinished job"))
	if s.Paused != "" {
		c.printf("Work is paused: %s.\n", printable(s.Paused))
	}
	return nil
}
