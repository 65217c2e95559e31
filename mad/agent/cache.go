package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/disk"
	"github.com/gridwright/gridwright/mad/internal/flight"
	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

const (
	// shortLease is how long content stays that only one task has asked for.
	shortLease = 10 * time.Minute
	// keptAge is how long outputs stay that the daemon could not deliver.
	keptAge = 7 * 24 * time.Hour
	// programAge is longer than any batch job that may still run an old program waits.
	programAge = 90 * 24 * time.Hour
	tidyEvery  = 5 * time.Minute
)

// A cache holds inputs by their content. A file's modification time is set to
// when its lease runs out.
type cache struct {
	dir string
	// behind, if set, has all the content, and is slower.
	behind *cache
	fills  flight.Group[wire.Hash]
	// spares has the hashes of those that this process has written. They are not synced, so
	// an earlier agent's may be torn.
	spares sync.Map
}

func (c *cache) path(h wire.Hash) string { return filepath.Join(c.dir, string(h)) }

func (c *cache) has(h wire.Hash) bool {
	_, err := os.Stat(c.path(h))
	return err == nil
}

// hasOfSize reports whether some content is that long.
func (c *cache) hasOfSize(size int64) bool {
	entries, _ := os.ReadDir(c.dir) // what cannot be listed is sent again
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		info, err := e.Info()
		return err == nil && info.Size() == size
	})
}

// lease keeps the inputs from being swept, and returns those that are absent.
func (c *cache) lease(inputs []wire.Input, age time.Duration) (absent []wire.Hash) {
	for _, in := range inputs {
		if in.Hash == "" {
			continue
		}
		until := time.Now().Add(max(age, shortLease))
		if in.OneOff {
			until = time.Now().Add(shortLease)
		}
		if os.Chtimes(c.path(in.Hash), until, until) != nil {
			absent = append(absent, in.Hash)
		}
	}
	slices.Sort(absent)
	return slices.Compact(absent)
}

// receive is put for content that comes over the network, and is said to have that size.
func (c *cache) receive(want wire.Hash, content io.Reader, size int64) (got wire.Hash, err error) {
	// To refuse now keeps a large file from crossing the network in vain.
	if err = disk.Room(c.dir, max(0, size)); err == nil {
		got, err = c.put(want, content)
	}
	if disk.Full(err) {
		return "", fmt.Errorf("%w: %w", wire.ErrFull, err)
	}
	return got, err
}

// put stores content, whole or not at all, under its hash. That must be want, if it is set.
func (c *cache) put(want wire.Hash, content io.Reader) (wire.Hash, error) {
	file, err := os.CreateTemp(c.dir, ".arriving")
	if err != nil {
		return "", err
	}
	got, err := wire.CopyAndHash(&writeBehind{file: file}, content)
	switch {
	case err != nil:
	case want != "" && got != want:
		err = wire.ErrWrongHash
	default:
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err == nil {
		// The rest of a large set of inputs may take long to follow.
		until := time.Now().Add(time.Hour)
		err = cmp.Or(os.Chtimes(file.Name(), until, until), os.Rename(file.Name(), c.path(got)))
	}
	if err != nil {
		_ = os.Remove(file.Name()) // a leftover is swept
		return "", err
	}
	return got, nil
}

func (c *cache) putFile(h wire.Hash, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = c.put(h, file)
	return err
}

// source returns the file to copy an input from. What other tasks may want is first brought
// from the cache behind, if there is room for it.
func (c *cache) source(in wire.Input) string {
	if c.behind == nil {
		return c.path(in.Hash)
	}
	far := c.behind.path(in.Hash)
	if in.OneOff {
		return far
	}
	err := c.fills.Join(context.Background(), in.Hash, func(context.Context) error {
		if len(c.lease([]wire.Input{in}, time.Hour)) == 0 {
			return nil
		}
		if err := disk.Room(c.dir, 2*sizeOf(far)); err != nil { // the task's own copy comes first
			return err
		}
		return c.putFile(in.Hash, far)
	})
	if err != nil {
		return far
	}
	return c.path(in.Hash)
}

// adopt takes a product into the cache by a second name, so that a later task here need not
// be sent it. If it cannot, that task gets it from home.
func (c *cache) adopt(path string, h wire.Hash, dir attemptDir, age time.Duration) {
	// A file with a name elsewhere, as one of the user's has, may change.
	actual, _ := filepath.EvalSymlinks(path)
	own, _ := filepath.EvalSymlinks(string(dir))
	file, err := os.Open(actual)
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Sys().(*syscall.Stat_t).Nlink != 1 || !strings.HasPrefix(actual, own+"/") {
		return
	}
	// After a power cut, a hash must not name half a file.
	if c.has(h) || file.Sync() == nil && os.Link(actual, c.path(h)) == nil {
		c.lease([]wire.Input{{Hash: h}}, age)
	}
}

// furnish makes a staged task's directories in yard, with their inputs, and lays the task's
// checkpoint over them. Its streams so far go to dir. All are copies, as a job may change them.
func (c *cache) furnish(ctx context.Context, dir, yard attemptDir, task *wire.Task) error {
	if task.Staged() {
		// Programs that started on a full disk would fail one after another.
		if err := disk.Room(c.dir, 0); err != nil {
			return err
		}
		// A batch job may start long after the cache has let go of a later stage's inputs.
		for i := range max(1, len(task.Stages)) {
			if err := fill(ctx, yard.stage(i), inputsOf(task, i), c.place); err != nil {
				return err
			}
		}
	}
	if len(task.Restore) == 0 {
		return nil
	}
	var streams, files []wire.Input
	for _, in := range task.Restore {
		if slices.Contains(job.Streams[:], job.Stream(in.Name)) {
			streams = append(streams, in)
		} else {
			files = append(files, in)
		}
	}
	if err := fill(ctx, string(dir), streams, c.restore); err != nil || len(files) == 0 {
		return err
	}
	return fill(ctx, string(yard), files, c.restore)
}

func fill(ctx context.Context, dir string, inputs []wire.Input, place func(*os.Root, wire.Input) error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil || len(inputs) == 0 {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, in := range inputs {
		if err := errors.Join(ctx.Err(), place(root, in)); err != nil {
			return err
		}
	}
	return nil
}

func (c *cache) place(root *os.Root, in wire.Input) error {
	if in.Hash == "" {
		return place(root, in, "")
	}
	if c.takeSpare(root, in) {
		return nil
	}
	return place(root, in, c.source(in))
}

// place makes an input. A file gets the content of source, or with none, its own.
func place(root *os.Root, in wire.Input, source string) error {
	if source == "" || in.Link != "" || in.Mode.IsDir() {
		return placeFrom(root, in, bytes.NewReader(in.Content))
	}
	content, err := os.Open(source)
	if err != nil {
		return err
	}
	defer content.Close()
	return placeFrom(root, in, content)
}

func placeFrom(root *os.Root, in wire.Input, content io.Reader) error {
	if in.Mode.IsDir() {
		return root.MkdirAll(in.Name, 0o777)
	}
	if err := root.MkdirAll(filepath.Dir(in.Name), 0o777); err != nil {
		return err
	}
	// Of two entries with one name, the later wins.
	if err := root.Remove(in.Name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if in.Link != "" {
		return root.Symlink(in.Link, in.Name)
	}
	file, err := root.OpenFile(in.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, in.Mode.Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// restore places a part of a checkpoint as it was, whatever input has its name.
func (c *cache) restore(root *os.Root, in wire.Input) error {
	if info, err := root.Lstat(in.Name); err == nil && info.IsDir() != in.Mode.IsDir() {
		if err := root.RemoveAll(in.Name); err != nil {
			return err
		}
	}
	if err := c.place(root, in); err != nil || in.Link != "" {
		return err
	}
	// Some file systems have no modes.
	_ = root.Chmod(in.Name, in.Mode.Perm())
	return root.Chtimes(in.Name, time.Time{}, time.Unix(0, in.Modified))
}

// inputFault blames the job for inputs whose names clash, and else the site.
func inputFault(err error) *job.Fault {
	for _, clash := range []error{syscall.EEXIST, syscall.ENOTDIR, syscall.ENAMETOOLONG} {
		if errors.Is(err, clash) {
			return job.NewFault(job.BlameJob, "bad input name", err)
		}
	}
	return setUpFault(job.BlameSite, "cannot make the work directory", err)
}

// sweep removes what was leased until before now. A file that is still arriving
// has the time of its last write, so it gets more grace than a server that stalls.
func (c *cache) sweep(now time.Time) {
	removeOlder(c.dir, now.Add(-5*time.Minute))
	c.forgetSpares()
}

func (a *agent) tidy(ctx context.Context) {
	for ticks := time.Tick(tidyEvery); ; {
		a.cache.sweep(time.Now())
		// Each agent keeps its program young, so the old ones are of past releases.
		if dir := filepath.Dir(a.program); dir == a.programs() && os.Chtimes(a.program, time.Now(), time.Now()) == nil {
			removeOlder(dir, time.Now().Add(-programAge))
		}
		removeOlder(a.kept(), time.Now().Add(-keptAge))
		a.carrier.sweep(ctx)
		select {
		case <-ticks:
		case <-a.untidy:
		case <-ctx.Done():
			return
		}
	}
}

func removeOlder(dir string, limit time.Time) {
	entries, _ := os.ReadDir(dir) // what cannot be listed cannot be removed
	for _, e := range entries {
		if info, err := e.Info(); err == nil && info.ModTime().Before(limit) {
			if err := tree.Remove(filepath.Join(dir, e.Name())); err != nil {
				slog.Warn("tidy", "error", err)
			}
		}
	}
}

// keep moves an attempt's work directory out of the way of the clean-up.
func (a *agent) keep(t *attempt) (string, error) {
	s := a.site.current()
	if s.ByRemote() {
		return a.carrier.keep(t.token)
	}
	if t.errand != nil || s.FileTransfer {
		if err := a.unstow(t); err != nil {
			slog.Warn("unpack a job's files", "error", err) // their archives are kept all the same
		}
	}
	path := filepath.Join(a.kept(), string(t.token))
	if err := os.MkdirAll(a.kept(), 0o700); err != nil {
		return "", err
	}
	if err := os.Rename(string(t.dir), path); err != nil {
		return "", fmt.Errorf("keep the outputs: %w", err)
	}
	return path, os.Chtimes(path, time.Now(), time.Now())
}
