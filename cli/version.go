package cli

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd"
	"github.com/gridwright/gridwright/internal/version"
)

// versionPatience keeps a daemon that hangs from holding up the report of that very fault.
const versionPatience = 2 * time.Second

// A build is what gw version prints.
type build struct {
	Version     string `json:"version"`
	Commit      string `json:"commit"`
	Go          string `json:"go"`
	Platform    string `json:"platform"`
	StoreFormat int    `json:"store_format"`
	// Daemon is nil if none answers.
	Daemon *string `json:"daemon_version"`
}

func newVersion(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of this program, and of the daemon",
		Long: `Print this program's version, commit, compiler and platform, the newest format of
store that it reads, and the version of the daemon if one runs. It never starts one.`,
		Example: `  gw version
  gw version --json`,
		Annotations: map[string]string{standalone: ""},
		Args:        cobra.NoArgs,
		RunE:        func(cmd *cobra.Command, _ []string) error { return a.version(cmd.Context()) },
	}
}

func (a *app) version(ctx context.Context) error {
	b := build{
		Version: version.Current(), Commit: version.Commit(), Go: runtime.Version(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH, StoreFormat: gwd.StoreFormat,
	}
	daemon, err := a.daemonVersion(ctx)
	switch {
	case err == nil:
		b.Daemon = &daemon
	case errors.Is(err, client.ErrNoDaemon):
		daemon = "not running"
	default:
		daemon = "no answer"
		a.warn("ask the daemon for its version: " + err.Error())
	}
	if a.json {
		return printJSON(a, b)
	}
	a.printf("gw version %s\ncommit        %s\nbuilt with    %s for %s\nstore format  %d\ndaemon        %s\n",
		b.Version, cmp.Or(b.Commit, "unknown"), b.Go, b.Platform, b.StoreFormat, printable(daemon))
	return nil
}

func (a *app) daemonVersion(ctx context.Context) (string, error) {
	if err := a.connect(); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, versionPatience)
	defer cancel()
	status, err := a.running.Status(ctx)
	return cmp.Or(status.Version, "unknown"), err
}
