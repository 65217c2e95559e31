package stage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A checkpoint's directory holds sets, each a directory that never changes once it
// is whole, and a link to the restart files of the one that counts.
const (
	setPrefix  = ".set-"
	latestLink = "latest"
)

// sets decides which set is the latest, and which may go.
type sets struct {
	mu sync.Mutex
	// held counts those who are writing or reading each set.
	held map[string]int
}

func latest(dir string) (set string, err error) {
	target, err := os.Readlink(filepath.Join(dir, latestLink))
	return filepath.Join(dir, filepath.Dir(target)), err
}

func (s *sets) hold(set string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held[set]++
}

func (s *sets) holdLatest(dir string) (set string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if set, err = latest(dir); err == nil {
		s.held[set]++
	}
	return set, err
}

func (s *sets) release(set string) error {
	s.mu.Lock()
	if s.held[set]--; s.held[set] == 0 {
		delete(s.held, set)
	}
	s.mu.Unlock()
	return s.prune(filepath.Dir(set))
}

// promote makes set the latest. ctx is checked under the lock, so whoever has
// ended it and then looks for the latest sees what will stay so.
func (s *sets) promote(ctx context.Context, set string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	return renameio.Symlink(linkTo(set), filepath.Join(filepath.Dir(set), latestLink))
}

// drop leaves dir with no latest set.
func (s *sets) drop(dir string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := os.Remove(filepath.Join(dir, latestLink)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// prune removes the sets that are of no more use, a crash's leftovers among them,
// and dir if that leaves it empty.
func (s *sets) prune(dir string) error {
	var errs []error
	for _, set := range s.unused(dir) {
		errs = append(errs, tree.Remove(set))
	}
	_ = os.Remove(dir) // it fails unless it is empty
	return errors.Join(errs...)
}

func (s *sets) unused(dir string) (unused []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	keep, err := latest(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil // any of them may be the one
	}
	entries, _ := os.ReadDir(dir) // what cannot be listed cannot be removed
	for _, e := range entries {
		if set := filepath.Join(dir, e.Name()); strings.HasPrefix(e.Name(), setPrefix) && set != keep && s.held[set] == 0 {
			unused = append(unused, set)
		}
	}
	return unused
}

// linkTo returns the target of the link that makes a set the latest.
func linkTo(set string) string { return filepath.Join(filepath.Base(set), wire.WorkDir) }
