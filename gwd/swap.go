package gwd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/mad"
)

// A restore builds the new state in a directory of its own, and is decided when that
// gets a name that starts with restoredPrefix. Whoever next claims the home moves it
// in, and the old state aside, however far an earlier try came.
const (
	restoringName  = ".restoring"
	restoredPrefix = "restored-"
	replacedPrefix = "replaced-"
)

// stateNames are the entries of a home that make sense only together.
func stateNames(dir home.Dir) []string {
	return append([]string{filepath.Base(dir.Store())}, mad.StateDirs[:]...)
}

// claim makes the caller the one user of a home's state, until it calls release.
func claim(ctx context.Context, dir home.Dir) (release func(), err error) {
	if release, err = dir.Claim(ctx); err != nil {
		return nil, err
	}
	if err := settleRestore(dir); err != nil {
		release()
		return nil, fmt.Errorf("finish the restore in %s: %w", dir, err)
	}
	return release, nil
}

// settleRestore finishes a restore that was decided, and clears away one that was not.
func settleRestore(dir home.Dir) error {
	decided, _ := fs.Glob(os.DirFS(string(dir)), restoredPrefix+"*/"+decidedName) // the pattern is sound
	for _, mark := range decided {
		if err := swap(dir, strings.TrimPrefix(filepath.Dir(mark), restoredPrefix)); err != nil {
			return err
		}
	}
	return os.RemoveAll(filepath.Join(string(dir), restoringName))
}

// decidedName is a file that tells a restore's directory from one of the user's.
const decidedName = "DECIDED"

func swap(dir home.Dir, stamp string) error {
	here := string(dir)
	from, aside := filepath.Join(here, restoredPrefix+stamp), filepath.Join(here, replacedPrefix+stamp)
	for _, name := range stateNames(dir) {
		if _, err := os.Lstat(filepath.Join(from, name)); errors.Is(err, fs.ErrNotExist) {
			continue // it is in already
		}
		if err := setAside(filepath.Join(here, name), aside); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(from, name), filepath.Join(here, name)); err != nil {
			return err
		}
	}
	return errors.Join(store.SyncDir(here), os.RemoveAll(from))
}

func setAside(path, aside string) error {
	if entries, err := os.ReadDir(path); errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return os.RemoveAll(path)
	}
	if err := os.MkdirAll(aside, 0o700); err != nil {
		return err
	}
	if err := os.Rename(path, filepath.Join(aside, filepath.Base(path))); err != nil {
		return err
	}
	return store.SyncDir(aside)
}
