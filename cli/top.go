package cli

import (
	"context"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/submit"
)

type topCommand struct {
	*app
	once     bool
	interval client.Seconds
}

func newTop(a *app) *cobra.Command {
	c := &topCommand{app: a, interval: 2}
	cmd := &cobra.Command{
		Use:   "top [flags]",
		Short: "Watch sites and jobs in the terminal",
		Long: `Watch the sites with their load, waits and bans, the progress of arrays and
workflows, what is stuck, and what has failed of late. Press ? for the keys.

It prints one frame and ends if the output is no terminal, or TERM is dumb.`,
		Example: `  gw top
  gw top --every 30
  gw top --once`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	cmd.Flags().BoolVar(&c.once, "once", false, "print one frame and end")
	cmd.Flags().VarP(submit.Duration(&c.interval), "every", "c", "look again at this `INTERVAL`, such as 5 or 1m")
	alias(cmd, "interval", "every")
	return cmd
}

func (c *topCommand) run(ctx context.Context) error {
	if c.interval <= 0 {
		return usagef("--every must be at least 1 second; for one frame use --once")
	}
	var lookout topLookout
	first, err := lookout.look(ctx, c.daemon)
	if err != nil {
		return err
	}
	view := topView{palette: paletteOf(c.stdout), glyphs: glyphsOf(os.Getenv)}
	switch {
	case c.json:
		return printJSON(c.app, first)
	case !c.once && isScreen(c.stdout):
		return c.watch(ctx, &lookout, first, view)
	case isTerminal(c.stdout):
		view.width, _ = sizeOf(c.stdout)
	default:
		view.width, _ = strconv.Atoi(os.Getenv("COLUMNS")) // without one, no line is cut
	}
	for _, line := range view.frame(first, time.Now()) {
		c.printf("%s\n", line)
	}
	return nil
}

// watch keeps the screen true until the user quits. It sleeps between a look, a key and a
// signal, and never waits for the daemon.
func (c *topCommand) watch(ctx context.Context, lookout *topLookout, s topSnapshot, view topView) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	screen := openScreen(ctx, c.stdin, c.stdout)
	defer screen.close()
	// A daemon that its user has stopped stays so.
	snapshots := lookout.follow(ctx, c.running, s, c.interval.Duration())
	var answer <-chan []string
	for view.live = true; ; {
		view.width, view.height = sizeOf(c.stdout)
		if err := screen.draw(view.frame(s, time.Now())); err != nil {
			return err
		}
		select {
		case s = <-snapshots:
		case view.page = <-answer:
		case k := <-screen.keys:
			if k == keyQuit {
				return nil
			}
			screen.press(k)
			ask := view.press(k, s)
			if ask != nil {
				answer = c.explain(ctx, *ask)
			} else if view.page == nil {
				answer = nil
			}
		case sig := <-screen.signals:
			screen.signal(sig)
		case sig := <-screen.endings:
			if sig == os.Interrupt {
				return nil
			}
			return killedBy(sig.(syscall.Signal))
		}
	}
}

// explain asks why the first job that passes a filter stands where it does.
func (c *topCommand) explain(ctx context.Context, f client.Filter) <-chan []string {
	answer := make(chan []string, 1)
	go func() {
		for j, err := range c.running.Jobs(ctx, f) {
			var why client.Explanation
			if err == nil {
				why, err = c.running.Why(ctx, j.ID)
			}
			if err != nil {
				answer <- []string{err.Error()}
			} else {
				answer <- whyPage(why)
			}
			return
		}
		answer <- []string{"Its jobs have moved on meanwhile; ask again."}
	}()
	return answer
}
