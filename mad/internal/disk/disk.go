// Package disk owns what counts as a full disk: one that is out of bytes or of
// inodes, or on which the user's quota is used up. That is nobody's fault, and it
// passes, so work waits for its end and does not fail. It also knows how to get a
// fresh look at a shared one.
package disk

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A file system refuses writes a little before it shows nothing free.
const slack = 1 << 20

// Full reports whether err comes of a full disk.
func Full(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// Room returns an error that is [Full] if the disk that holds dir says that it
// cannot take a file of size bytes. Most do not show a quota that way, and some
// show nothing, so a write may still fail.
func Room(dir string, size int64) error {
	var fs unix.Statfs_t
	known := unix.Statfs(dir, &fs) == nil
	free := fs.Bavail * uint64(fs.Bsize)
	switch {
	case known && fs.Blocks > 0 && free < uint64(size+slack):
		return fmt.Errorf("%s: %w (%d MiB free, %d needed)", dir, syscall.ENOSPC, free>>20, (size+slack)>>20)
	case known && fs.Files > 0 && fs.Ffree == 0:
		return fmt.Errorf("%s: %w (no inodes free)", dir, syscall.ENOSPC)
	}
	return nil
}

// Revisit opens and closes path. NFS asks its server for that, and not for a stat. Of a
// directory it then forgets which names it has missed there, if another node has changed it.
func Revisit(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return f.Close()
}
