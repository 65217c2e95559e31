package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
)

// An installation is what gw install --json prints.
type installation struct {
	Path  string   `json:"path"`
	Links []string `json:"links"`
}

func newInstall(a *app) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:     "install [flags] DIR",
		Short:   "Copy this program to a directory, and link GridWay's names to it",
		Example: "  gw install ~/.local/bin",
		Args:    exactlyOne("directory"),
		RunE:    func(_ *cobra.Command, args []string) error { return a.install(args[0], force) },
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace other programs that have GridWay's names")
	return cmd
}

func (a *app) install(dir string, force bool) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	done := installation{Path: filepath.Join(dir, "gw"), Links: slices.Sorted(maps.Keys(gridwayCommands))}
	for _, name := range done.Links {
		if path := filepath.Join(dir, name); !force && !mayLink(path) {
			return fmt.Errorf("%s is another program; choose another directory, or replace it with --force", path)
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := copySelf(done.Path); err != nil {
		return fmt.Errorf("copy this program to %s: %w", done.Path, err)
	}
	for _, name := range done.Links {
		if err := renameio.Symlink("gw", filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	if a.json {
		return printJSON(a, done)
	}
	a.notef("Installed %s, with the links %s.", done.Path, strings.Join(done.Links, ", "))
	if !slices.Contains(filepath.SplitList(os.Getenv("PATH")), dir) {
		a.notef("Add %s to your PATH.", dir)
	}
	return nil
}

// mayLink reports whether path is free, or already a link to some gw.
func mayLink(path string) bool {
	if _, err := os.Lstat(path); err != nil {
		return true // making the link will name any trouble
	}
	target, err := os.Readlink(path)
	return err == nil && filepath.Base(target) == "gw"
}

// copySelf puts the running program at path by a rename, which leaves alone a
// daemon that runs from there.
func copySelf(path string) error {
	name, err := os.Executable()
	if err != nil {
		return err
	}
	self, err := os.Open(name)
	if err != nil {
		return err
	}
	defer self.Close()
	source, err := self.Stat()
	if err != nil {
		return err
	}
	if target, err := os.Stat(path); err == nil && os.SameFile(source, target) {
		return nil
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o755), renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // only removes the temporary file after a failure
	if _, err := io.Copy(pending, self); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}
