package agent

import (
	"archive/tar"
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/procs"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// errNotWhole marks a checkpoint that may succeed a moment later.
var errNotWhole = errors.New("the restart files are not whole")

// A keeper writes a task's checkpoints.
type keeper struct {
	task *wire.Task
	dir  attemptDir
	cwd  string
	// number is that of the latest checkpoint, and last its restart files. Before
	// the first, they are those that the program started with.
	number int
	last   inventory
	// In a stint, advanced is set if last differs in content from origin.
	origin   [sha256.Size]byte
	advanced bool
}

func newKeeper(ctx context.Context, task *wire.Task, dir attemptDir, cwd string) *keeper {
	k := &keeper{task: task, dir: dir, cwd: cwd}
	if !task.Resumable() {
		return k
	}
	// What cannot be read now counts as changed once it can.
	k.last, _ = takeInventory(k.cwd, task.Saving.Files)
	if len(task.Restore) == 0 { // inputs, which the program is free to remove
		k.last.found = nil
	}
	if task.Saving.Stint {
		k.origin, _ = k.last.digest(ctx)
	}
	return k
}

// carriesFiles reports whether a checkpoint holds more than the streams.
func (k *keeper) carriesFiles() bool { return k.task.Resumable() && k.task.Staged() }

func (k *keeper) changed() bool {
	now, err := takeInventory(k.cwd, k.task.Saving.Files)
	return err != nil || !now.same(k.last)
}

// save takes a checkpoint. The program's processes are frozen while their files
// are copied; confirm is called before they go on, and may still refuse it.
func (x *execution) save(ctx context.Context, confirm func() error) error {
	k := x.keeper
	if err := os.MkdirAll(k.dir.checkpoints(), 0o700); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(k.dir.checkpoint(k.number+1), renameio.WithTempDir(k.dir.checkpoints()), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // a leftover goes with the attempt
	buffer := bufio.NewWriterSize(file, pipeSize)
	archive := tar.NewWriter(buffer)

	frozen, _ := procs.Freeze(ctx, x.group) // a write by what runs on shows in the files
	thaw := sync.OnceFunc(frozen.Thaw)
	defer thaw()
	restart, advanced, err := k.copyFiles(ctx, archive, x.group)
	if err != nil {
		return err
	}
	stories := x.stories()
	if err := errors.Join(ctx.Err(), confirm()); err != nil {
		return err
	}
	thaw() // streams only grow

	for i, s := range job.Streams {
		if err := archiveStory(ctx, archive, string(s), stories[i]); err != nil {
			return err
		}
	}
	if err := errors.Join(archive.Close(), buffer.Flush()); err != nil {
		return err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	_ = os.Remove(k.dir.checkpoint(k.number)) // the first has none before it
	k.number, k.last, k.advanced = k.number+1, restart, advanced
	x.saved(k.number)
	return nil
}

// copyFiles archives the restart files, if they are whole, and the outputs so far.
func (k *keeper) copyFiles(ctx context.Context, archive *tar.Writer, group int) (restart inventory, advanced bool, err error) {
	if !k.task.Resumable() {
		return restart, false, nil
	}
	if restart, err = takeInventory(k.cwd, k.task.Saving.Files); err != nil {
		return restart, false, err
	}
	if err := k.checkWhole(restart, procs.Writing(group)); err != nil {
		return restart, false, err
	}
	if k.task.Saving.Stint {
		var sum [sha256.Size]byte
		sum, err = restart.digest(ctx)
		advanced = sum != k.origin
	}
	if err == nil && k.carriesFiles() {
		err = k.archive(ctx, archive, restart)
	}
	// A process on another node is not frozen.
	if after, _ := takeInventory(k.cwd, k.task.Saving.Files); !after.same(restart) {
		err = fmt.Errorf("%w: they changed while they were copied", errNotWhole)
	}
	return restart, advanced, err
}

func (k *keeper) checkWhole(restart inventory, writing []string) error {
	for i, had := range k.last.found {
		if had && !restart.found[i] {
			return fmt.Errorf("%w: %s is missing", errNotWhole, k.task.Saving.Files[i])
		}
	}
	for _, path := range writing {
		open, err := os.Stat(path)
		if err != nil || !open.Mode().IsRegular() {
			continue
		}
		for name, e := range restart.entries {
			if os.SameFile(open, e.Info) {
				return fmt.Errorf("%w: %s is open for writing", errNotWhole, name)
			}
		}
	}
	return nil
}

func (k *keeper) archive(ctx context.Context, archive *tar.Writer, restart inventory) error {
	all, err := takeInventory(k.cwd, k.task.Outputs)
	if err != nil {
		return err
	}
	maps.Copy(all.entries, restart.entries)
	for _, name := range all.names() {
		e := all.entries[name]
		h := &tar.Header{Name: wire.WorkDir + "/" + name, ModTime: e.Info.ModTime(), Format: tar.FormatPAX}
		if err := archiveEntry(ctx, archive, h, e); err != nil {
			return err
		}
	}
	return nil
}
