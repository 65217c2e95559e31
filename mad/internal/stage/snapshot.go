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

// A snapshot fixes an input that an array's tasks share, as it was when the
// first of them needed it.
type snapshot struct {
	mu     sync.Mutex
	inputs []Input
}

func (f *Files) snapshot(ctx context.Context, id job.ID, key snapshotKey) ([]Input, error) {
	owner := f.submission(id)
	f.mu.Lock()
	s := owner.snapshots[key]
	if s == nil {
		s = new(snapshot)
		owner.snapshots[key] = s
	}
	f.mu.Unlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inputs != nil {
		return s.inputs, nil
	}
	dir := filepath.Join(f.dir, "inputs", fmt.Sprintf("%d.%d", id, key.Generation))
	manifest := filepath.Join(dir, fmt.Sprintf("%x.list", sha256.Sum256(codec.Encode(key))))
	data, err := os.ReadFile(manifest)
	if err == nil { // an earlier daemon took it
		s.inputs, err = codec.Decode[[]Input](data)
		return s.inputs, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	room := int64(maxCopiedEntry)
	// A try that fails leaves nothing, or each would take more of a full disk.
	copies, err := os.MkdirTemp(dir, "copies")
	if err != nil {
		return nil, err
	}
	inputs, err := f.list(ctx, key, func(in *Input, size int64) (bool, error) {
		if size > min(room, maxCopiedFile) {
			return false, nil
		}
		room -= size
		if err := f.room(size); err != nil {
			return false, err
		}
		return true, in.copyTo(copies)
	})
	if err == nil {
		err = renameio.WriteFile(manifest, codec.Encode(inputs), 0o600, renameio.WithTempDir(dir))
	}
	if err != nil {
		_ = os.RemoveAll(copies) // the rest goes when the array is retired
		return nil, err
	}
	s.inputs = inputs
	return inputs, nil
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
