package cli

import (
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

	"github.com/gridwright/gridwright/mad"
)

// An installation is what gw install --json prints.
type installation struct {
	Path  string   `json:"path"`
	Links []string `json:"links"`
	// Agents names the builds for sites' machines that came along.
	Agents []string `json:"agents,omitempty"`
	// Share is where the manual pages and completions went, if any came along.
	Share string `json:"share,omitempty"`
}

// shareDirs are where, under PREFIX/share, man and the shells look.
var shareDirs = []string{"man/man1", "bash-completion/completions", "zsh/site-functions", "fish/vendor_completions.d"}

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
	self, err := os.Executable()
	if err != nil {
		return err
	}
	again := sameFile(self, done.Path)
	if !again {
		if err := copyFile(self, done.Path, 0o755); err != nil {
			return err
		}
		if err := done.carryAlong(self); err != nil {
			return err
		}
		for _, name := range namesIn(dir, isBuild) {
			if path := filepath.Join(dir, name); !slices.Contains(done.Agents, name) && !sameFile(path, done.Path) {
				a.notef("%s is left from before, and sites of that kind would run it. Build it again, or remove it.", path)
			}
		}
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
	if len(done.Agents) > 0 {
		a.notef("Beside it are the builds for sites: %s.", strings.Join(done.Agents, ", "))
	}
	if done.Share != "" {
		a.notef("The manual pages and completions are in %s.", done.Share)
	} else if !again {
		a.notef("No manual pages came along. In a clone of the source, this writes them: go run ./release/share ~/.local/share")
	}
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

// carryAlong copies what a release has around its program: the builds for other machines
// and, from one PREFIX/bin to another, the manual pages and completions.
func (in *installation) carryAlong(self string) error {
	from, err := mad.Builds()
	if err != nil {
		return err
	}
	to := filepath.Dir(in.Path)
	for _, name := range namesIn(from, isBuild) {
		source, target := filepath.Join(from, name), filepath.Join(to, name)
		if sameFile(source, self) {
			err = renameio.Symlink("gw", target)
		} else {
			err = copyFile(source, target, 0o755)
		}
		if err != nil {
			return err
		}
		in.Agents = append(in.Agents, name)
	}
	if filepath.Base(from) != "bin" || filepath.Base(to) != "bin" {
		return nil
	}
	share := filepath.Join(to, "..", "share")
	for _, dir := range shareDirs {
		dirFrom := filepath.Join(from, "..", "share", dir)
		for _, name := range namesIn(dirFrom, describesUs) {
			if err := copyFile(filepath.Join(dirFrom, name), filepath.Join(share, dir, name), 0o644); err != nil {
				return err
			}
			in.Share = share
		}
	}
	return nil
}

// isBuild reports whether the file is named as a build for sites is, gw-<os>-<arch>.
func isBuild(file string) bool {
	parts := strings.Split(file, "-")
	return len(parts) == 3 && parts[0] == "gw" && (parts[1] == "linux" || parts[1] == "darwin") && !strings.Contains(file, ".")
}

// describesUs tells our manual pages and completions from others' under the same prefix.
func describesUs(file string) bool {
	command, _, _ := strings.Cut(strings.TrimPrefix(file, "_"), ".")
	return command == "gw" || strings.HasPrefix(command, "gw-") || gridwayCommands[command] != nil
}

// namesIn returns the wanted names in a directory, which need not exist.
func namesIn(dir string, wanted func(name string) bool) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if wanted(e.Name()) {
			names = append(names, e.Name())
		}
	}
	return names
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// copyFile puts the copy in place by a rename, which leaves alone a daemon that runs from there.
func copyFile(source, target string, mode fs.FileMode) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("copy %s to %s: %w", source, target, err)
		}
	}()
	content, err := os.Open(source)
	if err != nil {
		return err
	}
	defer content.Close()
	dir := filepath.Dir(target)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(target, renameio.WithPermissions(mode), renameio.WithTempDir(dir))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // only removes the temporary file after a failure
	if _, err := io.Copy(pending, content); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}
