package stage

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/tree"
)

// An Extent is the IDs from First up to End.
type Extent struct {
	First job.ID `json:"first"`
	End   job.ID `json:"end"`
}

// Purge removes the packed logs, checkpoints and copies of inputs of submissions,
// which come in order.
func (f *Files) Purge(ctx context.Context, extents []Extent) error {
	var paths []string
	for _, e := range extents {
		paths = append(paths, f.LogPath(e.First))
	}
	// Few jobs have these, so listing is cheaper than trying each.
	for _, dir := range [...]string{checkpointsDir, inputsDir} {
		entries, err := os.ReadDir(filepath.Join(f.dir, dir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, e := range entries {
			if covers(extents, e.Name()) {
				paths = append(paths, filepath.Join(f.dir, dir, e.Name()))
			}
		}
	}
	for _, path := range paths {
		if err := cmp.Or(tree.Remove(path), ctx.Err()); err != nil {
			return err
		}
	}
	for _, dir := range StateDirs {
		syncDir(filepath.Join(f.dir, dir))
	}
	return nil
}

func covers(extents []Extent, name string) bool {
	number, _, _ := strings.Cut(name, ".")
	id, err := strconv.ParseInt(number, 10, 64)
	i, _ := slices.BinarySearchFunc(extents, job.ID(id), func(e Extent, id job.ID) int { return cmp.Compare(e.End-1, id) })
	return err == nil && i < len(extents) && extents[i].First <= job.ID(id)
}
