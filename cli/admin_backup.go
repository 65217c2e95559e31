package cli

import (
	"context"
	"errors"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd"
	"github.com/gridwright/gridwright/internal/home"
)

func newBackup(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the jobs, their logs and their checkpoints to a file",
		Long: `Write the jobs, their logs and their checkpoints to a file, while the daemon
goes on working. Only you can read the file, which holds the jobs' environments.
It replaces an earlier backup, but no other file. A shared daemon's backup has no
logs or checkpoints, which are its users' own files.`,
		Example: "  gw admin backup ~/gw.backup",
		Args:    exactlyOne("file"),
		RunE:    tidily(func(ctx context.Context, args []string) error { return a.backup(ctx, args[0]) }),
	}
}

func (a *app) backup(ctx context.Context, file string) error {
	if file == "" || file == "-" {
		return usagef("name the file to write")
	}
	here, _ := home.Find("") // a remote daemon has no files here to keep the backup out of
	size, err := gwd.SaveBackup(here, file, func(w io.Writer) error {
		err := a.running.Backup(ctx, w)
		if !errors.Is(err, client.ErrNoDaemon) {
			return err
		}
		dir, err := homeInstead(err)
		if err != nil {
			return err
		}
		return gwd.Backup(ctx, dir, w)
	})
	if err != nil {
		return err
	}
	if a.json {
		return printJSON(a, struct {
			File  string `json:"file"`
			Bytes int64  `json:"bytes"`
		}{file, size})
	}
	a.notef("Wrote %s to %s.", humanize.IBytes(uint64(size)), file)
	return nil
}
