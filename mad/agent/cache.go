package agent

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/mad/internal/disk"
	"github.com/gridwright/gridwright/mad/internal/flight"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// shortLease is how long content stays that only one task has asked for.
const shortLease = 10 * time.Minute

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

// sweep removes what was leased until before now. A file that is still arriving
// has the time of its last write, so it gets more grace than a server that stalls.
func (c *cache) sweep(now time.Time) {
	removeOlder(c.dir, now.Add(-5*time.Minute))
	c.forgetSpares()
}
