package agent

import (
	"bytes"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/disk"
	"github.com/gridwright/gridwright/mad/internal/procs"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// An entry is a line of the journal. The last one with a token says all about it.
type entry struct {
	Token job.Token `json:"token"`
	// Process has no group between the claim of a token and the fork.
	Process *process `json:"process,omitempty"`
	// Stopped is set while the program is suspended.
	Stopped   procs.Frozen `json:"stopped,omitempty"`
	Result    *wire.Result `json:"result,omitempty"`
	Forgotten bool         `json:"forgotten,omitempty"`
}

// A process identifies a task's processes beyond doubt. IDs are reused, but not
// a group's and a session's together.
type process struct {
	Boot    string `json:"boot"`
	Session int    `json:"session"`
	Group   int    `json:"group"`
}

// journalSlack is how much of the file may be about forgotten attempts.
const journalSlack = 1 << 20

// A journal records the tasks that an agent has run as its own children.
//
// It is not synced. It must outlive the agent, not the machine: after a power
// cut the daemon finds the attempts that it knew to be running unknown, and so
// lost.
type journal struct {
	path string

	mu   sync.Mutex
	live map[job.Token]entry
	// file is nil after a failed write, which may have left half an entry.
	file *os.File
	room int
}

// readJournal returns the attempts that a journal has not forgotten. An entry
// that a crash cut short is the last, and never happened.
func readJournal(path string) (map[job.Token]entry, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	live := map[job.Token]entry{}
	for r := codec.NewReader(bytes.NewReader(data)); ; {
		e, torn := codec.Next[entry](r)
		if torn != nil {
			return live, nil //nolint:nilerr // as said above
		}
		if live[e.Token] = e; e.Forgotten {
			delete(live, e.Token)
		}
	}
}

func (j *journal) write(e entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !e.Forgotten {
		j.live[e.Token] = e
	} else if _, ok := j.live[e.Token]; ok {
		delete(j.live, e.Token)
	} else {
		return nil
	}
	if j.file == nil || j.room <= 0 {
		return j.rewrite()
	}
	n, err := j.file.Write(codec.Encode(e))
	if j.room -= n; err != nil {
		j.close()
	}
	return err
}

// note writes an entry that the agent can go on without: it has the fact in
// memory, and only a successor would miss it.
func (j *journal) note(e entry) {
	if err := j.write(e); err != nil {
		slog.Error("journal", "error", err)
	}
}

func (j *journal) forget(token job.Token) { j.note(entry{Token: token, Forgotten: true}) }

func (j *journal) rewrite() (err error) {
	j.close()
	var data []byte
	for _, token := range slices.Sorted(maps.Keys(j.live)) {
		data = append(data, codec.Encode(j.live[token])...)
	}
	if err := renameio.WriteFile(j.path, data, 0o600, renameio.WithTempDir(filepath.Dir(j.path))); err != nil {
		return err
	}
	j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
	j.room = journalSlack + len(data)
	return err
}

func (j *journal) close() {
	if j.file != nil {
		_ = j.file.Close() // the next write starts a new file from memory
		j.file = nil
	}
}

// flush shows all entries to other nodes. NFS keeps back what is written to a file that
// stays open.
func (j *journal) flush() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file != nil && j.file.Sync() == nil || len(j.live) == 0 {
		return
	}
	if err := j.rewrite(); err != nil {
		slog.Error("journal", "error", err)
	}
}

// behind reports whether the file lacks entries for want of space, after one more
// try. They would be lost if the agent left.
func (j *journal) behind() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.file == nil && len(j.live) > 0 && disk.Full(j.rewrite())
}
