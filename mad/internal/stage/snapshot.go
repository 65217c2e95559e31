package stage

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A snapshot copies files up to these sizes, for one file and for one entry. A
// home quota may not hold more. A larger file is fixed by its hash alone: an
// edit cannot mix versions, but fails the tasks whose site lacks the old one.
const (
	maxCopiedFile  = 64 << 20
	maxCopiedEntry = 512 << 20
)

type snapshotKey struct {
	Generation int
	tree.Selector
}

// A Snapshot fixes an input that an array's tasks share, as it was when the
// first of them needed it. The zero value is one task's own, and is not stored.
type Snapshot struct {
	manifest string

	mu     sync.Mutex
	inputs []Input
}

func (f *Files) snapshot(id job.ID, key snapshotKey) *Snapshot {
	owner := f.submission(id)
	f.mu.Lock()
	defer f.mu.Unlock()
	if owner.snapshots[key] == nil {
		dir := filepath.Join(f.dir, inputsDir, fmt.Sprintf("%d.%d", id, key.Generation))
		owner.snapshots[key] = &Snapshot{manifest: filepath.Join(dir, fmt.Sprintf("%x.list", sha256.Sum256(codec.Encode(key))))}
	}
	return owner.snapshots[key]
}

// take returns the snapshot's inputs. If it has none yet, they come from read, which may keep
// files in dir. With no read, they are then nil.
func (s *Snapshot) take(read func(dir string) ([]Input, error)) (inputs []Input, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inputs != nil {
		return s.inputs, nil
	}
	if data, err := os.ReadFile(s.manifest); err == nil { // an earlier daemon took it
		s.inputs, err = codec.Decode[[]Input](data)
		return s.inputs, err
	}
	switch {
	case read == nil:
	case s.manifest == "":
		s.inputs, err = read("")
	default:
		s.inputs, err = s.store(read)
	}
	return s.inputs, err
}

func (s *Snapshot) store(read func(dir string) ([]Input, error)) ([]Input, error) {
	dir := filepath.Dir(s.manifest)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// A try that fails leaves nothing, or each would take more of a full disk.
	copies, err := os.MkdirTemp(dir, "copies")
	if err != nil {
		return nil, err
	}
	inputs, err := read(copies)
	if err == nil {
		err = renameio.WriteFile(s.manifest, codec.Encode(inputs), 0o600, renameio.WithTempDir(dir))
	}
	if err != nil {
		_ = os.RemoveAll(copies) // the rest goes when the array is retired
		return nil, err
	}
	return inputs, nil
}

// listCopies is list that copies the files into dir, as far as they are small.
func (f *Files) listCopies(ctx context.Context, key snapshotKey, dir string) ([]Input, error) {
	room := int64(maxCopiedEntry)
	return f.list(ctx, key, func(in *Input, size int64) (bool, error) {
		if size > min(room, maxCopiedFile) {
			return false, nil
		}
		room -= size
		if err := f.room(size); err != nil {
			return false, err
		}
		return true, in.copyTo(dir)
	})
}

// copyTo hashes the input while copying it into dir, and makes that its source.
func (in *Input) copyTo(dir string) error {
	content, err := in.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := os.CreateTemp(dir, "copy")
	if err != nil {
		return err
	}
	in.Source = file.Name()
	in.Hash, err = wire.CopyAndHash(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}
