package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad"
)

func newSiteLogin(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "login [flags] SITE",
		Short: "Log in to a site that asks for a password or a second factor",
		Long: `Log in to a site that asks for a password or a second factor. ssh asks you here,
and the daemon uses that connection until it drops. No answer is stored.`,
		Example: "  gw site login cluster1",
		Args:    exactlyOne("site"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			h, news, err := a.login(ctx, args[0])
			switch {
			case ctx.Err() != nil, diedOfInterrupt(err):
				return statusError(exitInterrupted)
			case err != nil:
				return err
			case h.Step != "":
				return fmt.Errorf("%s fails at the step %s: %s", h.Name, h.Step, h.Error)
			case a.json:
				return printJSON(a, h)
			}
			a.notef("%s; %s is %s.", news, h.Name, h.State)
			return nil
		},
	}
}

// login asks the user only if that is needed. It returns the site, and what was done.
func (a *app) login(ctx context.Context, name string) (h client.Host, news string, err error) {
	dir, err := loginsHome()
	if err != nil {
		return h, "", err
	}
	way, err := a.daemon.Login(ctx, name)
	if err != nil {
		return h, "", err
	}
	login := mad.LoginTo(cmp.Or(way.Dir, dir), name, way.SSH, way.SSHOptions)
	if h = way.Host; login.IsOpen() {
		if h.Step != "" || h.State == client.HostConnecting {
			h, err = a.daemon.LoginChanged(ctx, name)
		}
		// A login whose network has gone is found out by its use.
		if h.State != client.HostNeedsLogin {
			return h, "Logged in already", err
		}
	} else if !way.Needed && pastConnect(h) {
		return h, "No login is needed", nil
	}
	if err := login.Open(ctx, a.stderr); err != nil {
		return h, "", fmt.Errorf("%s fails at the step %s: %w", name, host.StepLogin, err)
	}
	h, err = a.daemon.LoginChanged(ctx, name)
	return h, "Logged in", err
}

// diedOfInterrupt reports whether err is a child's death by Ctrl-C. That reaches gw too,
// which may learn of the death first.
func diedOfInterrupt(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGINT
}

// loginsHome returns the directory of this user's drivers, without asking a daemon. It
// fails for a daemon on another machine, which no login from this one could serve.
func loginsHome() (string, error) {
	dir, err := home.Find("")
	if err == nil && dir.IsShared() {
		return dir.User(os.Getuid()), nil
	}
	return string(dir), err
}

func pastConnect(h client.Host) bool {
	step := host.Step(h.Step)
	return h.State != client.HostConnecting && step != host.StepLogin && step != host.StepConnect
}

// remindOfLogins tells a user who waits, until ctx ends, of the sites that wait for them:
// those that hold jobs, or any while jobs are pending.
func (a *app) remindOfLogins(ctx context.Context, p *progress, pending *atomic.Bool) {
	var told []client.Host
	for pause := 2 * time.Second; ; pause = min(2*pause, time.Minute) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		hosts, _ := a.running.Hosts(ctx) // the wait itself reports a daemon's trouble
		hosts = slices.DeleteFunc(hosts, func(h client.Host) bool {
			return h.State != client.HostNeedsLogin || h.Running+h.Waiting == 0 && !pending.Load()
		})
		slices.SortStableFunc(hosts, func(a, b client.Host) int { return b.Running + b.Waiting - a.Running - a.Waiting })
		const few = 5
		for _, h := range hosts[:min(few, len(hosts))] {
			if !slices.ContainsFunc(told, func(old client.Host) bool { return old.Name == h.Name }) {
				p.erase()
				a.asidef("%s needs a login; run: gw site login %[1]s", h.Name)
			}
		}
		told = hosts
	}
}

// A logout is what gw site logout prints as JSON.
type logout struct {
	Name   string `json:"name"`
	Closed bool   `json:"closed"`
}

func newSiteLogout(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "logout [flags] SITE",
		Short:   "Close the connection that gw site login opened",
		Long:    "Close the connection that gw site login opened. The site's jobs go on, and are\ncollected after the next login.",
		Example: "  gw site logout cluster1",
		Args:    exactlyOne("site"),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := args[0]
			closed, err := a.logout(cmd.Context(), name)
			switch {
			case err != nil:
				return err
			case a.json:
				return printJSON(a, logout{name, closed})
			case closed:
				a.notef("Logged out of %s.", name)
			default:
				a.notef("You are not logged in to %s.", name)
			}
			return nil
		},
	}
}

func (a *app) logout(ctx context.Context, name string) (closed bool, err error) {
	dir, err := loginsHome()
	if err != nil {
		return false, err
	}
	switch closed, err = mad.Logout(ctx, dir, name); {
	case err != nil:
	case closed:
		// The daemon finds out by itself; this only has the next command see that it has.
		_, _ = a.running.LoginChanged(ctx, name)
	default:
		_, err = a.daemon.Login(ctx, name) // it may be a wrong name
	}
	return closed, err
}
