package stage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/tree"
)

// holdings returns one target for each holding directory. Those of the streams count,
// since a daemon of an earlier release may have fetched into them.
func (d *Delivery) holdings() []target {
	all := slices.DeleteFunc(slices.Clone(d.outputs), func(t target) bool { return t.url != nil })
	for _, t := range d.streams {
		if t != nil {
			all = append(all, *t)
		}
	}
	slices.SortFunc(all, func(a, b target) int { return strings.Compare(a.holding, b.holding) })
	return slices.CompactFunc(all, func(a, b target) bool { return a.holding == b.holding })
}

// heldStreams yields each stream's target, and the file in which it has been fetched.
func (d *Delivery) heldStreams(yield func(t *target, file string) bool) {
	for i, t := range d.streams {
		if t != nil && exists(t.heldStream(job.Streams[i])) && !yield(t, t.heldStream(job.Streams[i])) {
			return
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

// Publish gives the fetched files their names. It may be repeated after a crash
// or an error, and then moves what is left.
func (d *Delivery) Publish(ctx context.Context) error {
	var errs []error
	for t, file := range d.heldStreams {
		errs = append(errs, move(ctx, file, filepath.Join(t.dir, t.As), false))
	}
	for _, t := range d.holdings() {
		if exists(t.holding) {
			errs = append(errs, merge(ctx, t.holding, t.dir))
		} else {
			syncDir(t.dir)
		}
	}
	return local(errors.Join(append(errs, d.publishCrops(ctx))...))
}

// Discard removes what was fetched and not published.
func (d *Delivery) Discard() error {
	var errs []error
	for _, file := range d.heldStreams {
		errs = append(errs, os.Remove(file))
	}
	for _, t := range d.holdings() {
		if exists(t.holding) {
			errs = append(errs, tree.Remove(t.holding))
		}
	}
	for _, path := range d.heldProducts() {
		if exists(path) {
			errs = append(errs, tree.Remove(path))
		}
	}
	return errors.Join(errs...)
}

// merge moves all in the directory from into the directory to, and removes from.
// One file that cannot be moved does not hold back the others.
func merge(ctx context.Context, from, to string) error {
	entries, err := os.ReadDir(from)
	errs := []error{err}
	for _, e := range entries {
		errs = append(errs, move(ctx, filepath.Join(from, e.Name()), filepath.Join(to, e.Name()), e.IsDir()))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	// The site's copy goes once the job is done, so the new names must be on disk.
	syncDir(to)
	return os.Remove(from)
}

func move(ctx context.Context, from, to string, isDir bool) error {
	if isDir {
		// The tasks of an array may all bring a directory of one name.
		if err := os.MkdirAll(to, 0o777); err != nil {
			return err
		}
		return merge(ctx, from, to)
	}
	switch info, err := os.Lstat(to); {
	case err != nil:
	case info.IsDir():
		return fmt.Errorf("%s is a directory; end the target with / to put a file in it", to)
	case isSpecial(to):
		return pour(ctx, from, to)
	}
	return os.Rename(from, to)
}

var errNoReader = errors.New("the pipe has no reader")

// pour copies a file into a device or a pipe, which a rename would replace.
func pour(ctx context.Context, from, to string) error {
	// An open that waited for a reader could not be interrupted.
	sink, err := os.OpenFile(to, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if info, _ := os.Stat(to); errors.Is(err, syscall.ENXIO) && info != nil && info.Mode().Type() == fs.ModeNamedPipe {
		return fmt.Errorf("%s: %w", to, errNoReader)
	}
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = sink.Close() })()
	// Where the runtime cannot wait on the file, as with a pipe on macOS, the
	// writes have to.
	if errors.Is(sink.SetDeadline(time.Time{}), os.ErrNoDeadline) {
		_ = syscall.SetNonblock(int(sink.Fd()), false) // else a write will tell
	}
	_, err = copyFile(sink, from)
	if err := errors.Join(err, sink.Close()); err != nil {
		return err
	}
	return os.Remove(from)
}
