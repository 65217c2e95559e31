package store

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// Badger writes through memory maps, so a full disk is not an error but a SIGBUS.
// The store therefore keeps clear of the end, by enough for a memtable, a value
// log file and a compaction.
const (
	reserve = 48 << 20
	// Asking can be slow on a network file system, so an answer serves for a while.
	trustFor   = 250 * time.Millisecond
	trustBytes = 1 << 20
)

type space struct {
	dir     string
	checked time.Time
	spent   int
}

func (s *space) spend(bytes int) { s.spent += bytes }

func (s *space) check(bytes int) error {
	if time.Since(s.checked) < trustFor && s.spent+bytes < trustBytes {
		return nil
	}
	var fs unix.Statfs_t
	if err := unix.Statfs(s.dir, &fs); err != nil {
		return fmt.Errorf("look for free space in %s: %w", s.dir, err)
	}
	// A large change is written twice: see redoParts.
	free, need := fs.Bavail*uint64(fs.Bsize), uint64(reserve+2*bytes)
	if free < need {
		s.checked = time.Time{}
		return fmt.Errorf("the disk that holds %s has %d MiB free, and the store needs %d; free some space, and work goes on", s.dir, free>>20, need>>20)
	}
	s.checked, s.spent = time.Now(), 0
	return nil
}

// Room returns an error unless the disk can take a step's records and extra more
// bytes.
func (s *Store) Room(extra int) error { return s.space.check(extra) }
