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
	"time"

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
