package vitals

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/shirou/gopsutil/v4/disk"
	"golang.org/x/sys/unix"
)

// A Disk is what a file system has shown of itself.
type Disk struct {
	// Dir is the one asked about, or the nearest above it that exists.
	Dir string `json:"dir"`
	// Kind is such as nfs, or empty if it is not known.
	Kind string `json:"kind,omitempty"`
	// FreeBytes and FreeInodes are nil where it keeps no count.
	FreeBytes  *uint64 `json:"free_bytes,omitempty"`
	FreeInodes *uint64 `json:"free_inodes,omitempty"`
	Hangs      bool    `json:"hangs,omitempty"`
	// Error is why no file could be written there. Most quotas show in no other way.
	Error string `json:"error,omitempty"`
	// Lacks names what the store needs of a file and was refused, with the cause.
	Lacks string `json:"lacks,omitempty"`
	// Clock is the one that dates its files: on a network, the server's.
	Clock *Skew `json:"clock,omitempty"`
}

// usualNames replace those of the library's that users would not know.
var usualNames = map[string]string{"ext2/ext3": "ext", "fhgfs": "beegfs", "k-afs": "afs", "fuseblk": "fuse", "v9fs": "9p"}

func measure(dir string) Disk {
	d := Disk{Dir: nearest(dir)}
	usage, err := disk.Usage(d.Dir)
	if err == nil {
		d.count(usage)
		err = d.try()
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err // the trial file's name would mean nothing
	}
	if err != nil {
		d.Error = err.Error()
	}
	return d
}

// nearest returns dir, or if that has yet to be made, the directory that it would be made in.
func nearest(dir string) string {
	for {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			return dir
		}
		dir = filepath.Dir(dir)
	}
}

func (d *Disk) count(u *disk.UsageStat) {
	d.Kind = cmp.Or(usualNames[u.Fstype], u.Fstype)
	if u.Total > 0 {
		d.FreeBytes = &u.Free // as df has it, without root's reserve
	}
	if u.InodesTotal > 0 {
		d.FreeInodes = &u.InodesFree
	}
}

// try does to a short-lived file what the store does to its own.
func (d *Disk) try() (err error) {
	began := Now()
	f, err := os.CreateTemp(d.Dir, ".gw-doctor-")
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, f.Close(), os.Remove(f.Name())) }()
	page := make([]byte, os.Getpagesize())
	if _, err := f.Write(page); err != nil {
		return err
	}
	if err := f.Sync(); err != nil { // only now does a server hear of the write
		return err
	}
	info, err := f.Stat()
	if err != nil {
		return err
	}
	d.Clock = new(Compare(began, info.ModTime(), info.ModTime(), Now()))

	if err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		d.Lacks = "locks (" + err.Error() + ")"
		return nil
	}
	mapped, err := unix.Mmap(int(f.Fd()), 0, len(page), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		d.Lacks = "shared memory maps (" + err.Error() + ")"
		return nil
	}
	return unix.Munmap(mapped)
}
