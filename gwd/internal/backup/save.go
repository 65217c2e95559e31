package backup

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/gwd/internal/store"
)

// partialPattern names a backup that is being written. Its writer holds a lock on it.
const partialPattern = ".gw-backup-*.partial"

// Save makes a file for its owner alone, which appears whole or not at all, and
// returns its size. It replaces only a backup or an empty file.
func Save(path string, write func(io.Writer) error) (int64, error) {
	if err := checkReplaceable(path); err != nil {
		return 0, err
	}
	dir := filepath.Dir(path)
	removeLeftovers(dir)
	file, err := os.CreateTemp(dir, partialPattern)
	if err != nil {
		return 0, fmt.Errorf("cannot write in %s: %w", dir, errors.Unwrap(err))
	}
	defer file.Close()
	defer os.Remove(file.Name()) //nolint:errcheck // it has nothing to do after a success
	_ = lock(file)               // where there are no locks, no file is taken for a leftover
	w := &sparing{w: file, dir: dir}
	if err := write(w); err != nil {
		return 0, err
	}
	if err := file.Sync(); err != nil {
		return 0, err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return 0, err
	}
	return w.written, store.SyncDir(dir)
}

func checkReplaceable(path string) error {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file; name the file to write", path)
	case info.Size() == 0:
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if !labelled(tar.NewReader(file)) {
		return fmt.Errorf("%s exists, and is not a backup; name another file, or remove it first", path)
	}
	return nil
}

func lock(file *os.File) error { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

// removeLeftovers removes, as far as it can, what backups that were killed have left.
func removeLeftovers(dir string) {
	names, _ := fs.Glob(os.DirFS(dir), partialPattern) // the pattern is sound
	for _, name := range names {
		if file, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR, 0); err == nil {
			if lock(file) == nil {
				_ = os.Remove(file.Name())
			}
			_ = file.Close()
		}
	}
}

// A sparing writer stops short of filling its disk, which may be that of a store.
type sparing struct {
	w       io.Writer
	dir     string
	written int64
	// allowed is how much may be written before the next look at the disk.
	allowed int64
}

func (s *sparing) Write(p []byte) (int, error) {
	if s.written+int64(len(p)) > s.allowed {
		more := int64(max(len(p), bufferSize))
		err := store.Spare(s.dir, store.Reserve+more)
		if full, ok := errors.AsType[*store.FullError](err); ok {
			err = fmt.Errorf("the disk that holds %s is down to %d MiB free; free some space, or use another disk", s.dir, full.Free>>20)
		}
		if err != nil {
			return 0, err
		}
		s.allowed = s.written + more
	}
	n, err := s.w.Write(p)
	s.written += int64(n)
	return n, err
}
