package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/web"
)

// A servedDashboard is what gw web --json prints.
type servedDashboard struct {
	// URL holds the token, for a browser.
	URL   string `json:"url"`
	Port  int    `json:"port"`
	Token string `json:"token"`
}

func newWeb(a *app) *cobra.Command {
	var port uint16
	var noOpen bool
	cmd := &cobra.Command{
		Use:   "web [flags]",
		Short: "Open a live dashboard in your browser",
		Long: `Serve a live dashboard of sites, arrays, workflows and jobs until Ctrl-C, and open
it if this machine has a desktop. It listens on 127.0.0.1 only. Whoever has the
address that it prints can see and control your jobs.`,
		Example: `  gw web
  gw web --port 8642 --no-open`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serveDashboard(cmd.Context(), port, !noOpen) },
	}
	cmd.Flags().Var(submit.Parsed(&port, parsePort), "port", "listen on this `PORT`, and not on any that is free")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "only print the address")
	return cmd
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0, errors.New("a port is a number from 1 to 65535")
	}
	return uint16(port), nil
}

func (a *app) serveDashboard(ctx context.Context, port uint16, open bool) error {
	// This call may start a daemon. The dashboard's do not, or it would undo gw daemon stop.
	if _, err := a.daemon.Status(ctx); err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port)))
	if err != nil {
		return fmt.Errorf("%w; give another --port, or none", err)
	}
	defer listener.Close()
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()

	served := servedDashboard{Port: listener.Addr().(*net.TCPAddr).Port, Token: rand.Text()}
	served.URL = fmt.Sprintf("http://%s/#token=%s", listener.Addr(), served.Token)
	dashboard := web.New(a.running, served.Token)
	defer dashboard.Close()
	if err := a.announceDashboard(served); err != nil {
		return err
	}
	if open && !a.json {
		forget, err := browse(served.URL)
		if err != nil {
			a.warn(fmt.Sprintf("cannot open a browser: %v; open the address yourself", err))
		}
		defer forget()
	}

	server := &http.Server{Handler: dashboard, ReadTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (a *app) announceDashboard(served servedDashboard) error {
	if a.json {
		if err := printJSON(a, served); err != nil {
			return err
		}
		return a.out.Flush()
	}
	a.printf("%s\n", served.URL)
	if os.Getenv("SSH_CONNECTION") != "" {
		node, _ := os.Hostname()
		a.notef("To reach it from your own machine, first run there: ssh -N -L %d:127.0.0.1:%[1]d %s", served.Port, node)
	}
	a.notef("Keep that address to yourself. Ctrl-C ends the dashboard, and the jobs go on.")
	return a.out.Flush()
}
