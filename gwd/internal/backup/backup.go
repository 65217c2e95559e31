// Package backup owns the file that holds a copy of a daemon's state.
//
// It is a tar archive, followed by the SHA-256 of that archive. Its entries are a
// label in JSON, the parts of the store's dump, and the drivers' files under their
// names in the state directory.
package backup

import (
	"archive/tar"
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/gridwright/gridwright/gwd/internal/store"
)

const (
	labelName  = "gridwright-backup.json"
	partPrefix = "records/"
	bufferSize = 1 << 20
)

// A Label says what a backup is.
type Label struct {
	// Format is the store's.
	Format int       `json:"format"`
	At     time.Time `json:"at"`
}

// Write writes a backup of a snapshot, and of what files adds.
func Write(ctx context.Context, w io.Writer, now time.Time, s *store.Snapshot, files func(*tar.Writer) error) error {
	sum, buffered := sha256.New(), bufio.NewWriterSize(w, bufferSize)
	archive := tar.NewWriter(io.MultiWriter(buffered, sum))
	put := func(name string, data []byte) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, ModTime: now, Size: int64(len(data))}); err != nil {
			return err
		}
		_, err := archive.Write(data)
		return err
	}
	label, err := json.Marshal(Label{s.Format, now})
	if err != nil {
		return err
	}
	if err := put(labelName, label); err != nil {
		return err
	}
	parts := 0
	if err := s.Dump(ctx, func(part []byte) error { parts++; return put(fmt.Sprint(partPrefix, parts), part) }); err != nil {
		return err
	}
	if err := files(archive); err != nil {
		return err
	}
	if err := archive.Close(); err != nil {
		return err
	}
	_, err = buffered.Write(sum.Sum(nil))
	return errors.Join(err, buffered.Flush())
}

// Save makes a file for its owner alone, which appears whole or not at all, and
// returns its size.
func Save(path string, write func(io.Writer) error) (int64, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return 0, fmt.Errorf("%s is not a regular file; name the file to write", path)
	}
	dir := filepath.Dir(path)
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return 0, fmt.Errorf("cannot write in %s: %w", dir, errors.Unwrap(err))
	}
	defer file.Cleanup() //nolint:errcheck // it has nothing to do after a success
	w := &sparing{w: file, dir: dir}
	if err := write(w); err != nil {
		return 0, err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return 0, err
	}
	return w.written, store.SyncDir(dir)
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
