// Package stage owns the user's files on the submitting machine: reading and
// hashing a job's inputs, keeping its checkpoint, and making its outputs appear,
// whole and once.
//
// Start at [Files]. On the way out, [Files.Inputs] lists what a job needs, and a [Snapshot]
// fixes what an array's tasks share. On the way back, a [Delivery] fetches outputs to hidden
// names, their holding, and then publishes them; one for a server is a [Shipment]. A crop is
// an output of a workflow's stage. A [Checkpoint] is a directory of sets, each a whole copy of
// the restart files, and a [Restore] holds one for the attempt that starts from it.
package stage

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/ledger"
	"github.com/gridwright/gridwright/mad/internal/disk"
	"github.com/gridwright/gridwright/mad/internal/tree"
)

// Files handles one user's files. It is safe for concurrent use.
type Files struct {
	// dir holds the snapshots of arrays' inputs, the packed logs and checkpoints.
	dir     string
	hashes  hashes
	sets    sets
	scripts scripts
	ledgers ledger.Writer

	mu          sync.Mutex
	submissions map[job.ID]*submission
}

// submission is what is held for one submission while it has jobs to run.
type submission struct {
	snapshots map[snapshotKey]*Snapshot
	log       packedLog
}

// New returns the files whose own state lies in dir.
func New(dir string) *Files {
	return &Files{dir: dir, sets: sets{held: map[string]int{}}, submissions: map[job.ID]*submission{}}
}

func (f *Files) submission(id job.ID) *submission {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.submissions[id]
	if s == nil {
		s = &submission{snapshots: map[snapshotKey]*Snapshot{}, log: packedLog{path: f.LogPath(id)}}
		f.submissions[id] = s
	}
	return s
}

// Retire lets go of a submission whose jobs have all finished. Its packed log
// stays. The caller runs the function, which may take a while, to remove the
// snapshots of inputs.
func (f *Files) Retire(id job.ID) (remove func() error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.submissions, id)
	// The names are listed now: a retry may soon add a generation of its own.
	inputs := filepath.Join(f.dir, inputsDir)
	generations, _ := fs.Glob(os.DirFS(inputs), name(id)+".*")
	return func() (err error) {
		for _, dir := range generations {
			if err := tree.Remove(filepath.Join(inputs, dir)); err != nil {
				return err
			}
		}
		return nil
	}
}

// room returns an error if a large file would take the space that the daemon's
// store, which shares the directory, needs for any job to go on.
func (f *Files) room(size int64) error {
	const large, forStore = 1 << 20, 64 << 20
	if size < large {
		return nil
	}
	return disk.Room(f.dir, size+forStore)
}

func name(id job.ID) string { return strconv.FormatInt(int64(id), 10) }

const (
	logsDir        = "logs"
	checkpointsDir = "checkpoints"
	inputsDir      = "inputs"
)

// StateDirs names the directories in which each name starts with a job's ID.
var StateDirs = [...]string{logsDir, checkpointsDir, inputsDir}
