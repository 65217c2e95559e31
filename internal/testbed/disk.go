package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// A Disk is a file system of its own, which a test can fill. It is a tmpfs that
// shrinks to what it holds, so writes really fail, and filling it costs nothing.
type Disk struct {
	t   testing.TB
	dir string
}

const roomy = "size=1g,nr_inodes=100k"

// NewDisk makes dir, and mounts an empty disk there until the test ends.
func NewDisk(t testing.TB, dir string) *Disk {
	t.Helper()
	require(t)
	must(t, os.MkdirAll(dir, 0o700))
	must(t, mount{Dir: dir, Options: roomy + ",mode=700"}.request())
	t.Cleanup(func() { must(t, mount{Dir: dir}.request()) })
	// A size of 0 would mean no limit.
	writeFile(t, filepath.Join(dir, "ballast"), "ballast")
	return &Disk{t, dir}
}

// Leave fills the disk until that many bytes are free.
func (d *Disk) Leave(bytes uint64) {
	d.t.Helper()
	d.shrink(func(fs unix.Statfs_t) string { return fmt.Sprint("size=", (fs.Blocks-fs.Bfree)*uint64(fs.Bsize)+bytes) })
}

// UseUpInodes leaves the disk with free bytes, and no room for another file.
func (d *Disk) UseUpInodes() {
	d.t.Helper()
	d.shrink(func(fs unix.Statfs_t) string { return fmt.Sprint("nr_inodes=", fs.Files-fs.Ffree) })
}

// Free gives the disk ample room again.
func (d *Disk) Free() {
	d.t.Helper()
	must(d.t, mount{Dir: d.dir, Options: roomy, Again: true}.request())
}

// shrink tries again if the disk's content has grown since it was measured.
func (d *Disk) shrink(limit func(unix.Statfs_t) string) {
	d.t.Helper()
	Eventually(d.t, d.dir+" is full", func() bool {
		var fs unix.Statfs_t
		must(d.t, unix.Statfs(d.dir, &fs))
		return mount{Dir: d.dir, Options: limit(fs), Again: true}.request() == nil
	})
}

// A mount puts a tmpfs at Dir, or with Again changes it, or with no Options removes it.
type mount struct {
	Dir, Options string
	Again        bool
}
