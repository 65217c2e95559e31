package cli

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/ledger"
)

// A lineage is all that went into a file. Its first task made the file itself.
type lineage struct {
	File string `json:"file"`
	// Changed is set if the file, or the directory that it was made in, is not as it was made.
	Changed bool          `json:"changed"`
	Tasks   []*tracedTask `json:"tasks"`
}

type tracedTask struct {
	Step      string        `json:"step"`
	Item      string        `json:"item"`
	Run       string        `json:"run"`
	Values    []job.Binding `json:"values"`
	Container string        `json:"container,omitempty"`
	Flow      client.FlowID `json:"flow_id"`
	Job       client.JobID  `json:"job"`
	Host      string        `json:"host"`
	Queue     string        `json:"queue"`
	StartedAt time.Time     `json:"started_at"`
	EndedAt   time.Time     `json:"ended_at"`
	Inputs    []tracedFile  `json:"inputs"`
}

// A tracedFile is an input as a task read it.
type tracedFile struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256,omitempty"`
	// Changed is set if the file is now different, or gone.
	Changed bool `json:"changed"`
	// Task is the index of the task that made it. It is nil if none is on record, as for
	// the workflow's own inputs, or if that has since made another version.
	Task *int `json:"task"`
}

// A tracer follows files back through a ledger.
type tracer struct {
	*ledger.Ledger
	tasks   []*tracedTask
	indexes map[*ledger.Entry]int
	// made holds the outputs of the entries that were looked at, by their absolute paths.
	made map[*ledger.Entry]map[string]ledger.File
}

func traceFile(path string) (lineage, error) {
	l, err := ledger.Find(path)
	if err != nil {
		return lineage{}, err
	}
	abs, err := filepath.Abs(path)
	if err != nil {
		return lineage{}, err
	}
	e, ok := l.Maker(abs)
	if !ok {
		return lineage{}, fmt.Errorf("no step in %s is on record as having made %s; name one of a workflow's outputs", l.Home, path)
	}
	t := &tracer{Ledger: l, indexes: map[*ledger.Entry]int{}, made: map[*ledger.Entry]map[string]ledger.File{}}
	t.visit(e)
	made, _ := t.output(e, abs)
	return lineage{File: abs, Changed: !l.Unchanged(e, made), Tasks: t.tasks}, nil
}

// visit enters a task and all before it, and returns its index.
func (t *tracer) visit(e *ledger.Entry) int {
	if i, seen := t.indexes[e]; seen {
		return i
	}
	task := &tracedTask{
		Step: e.Step, Item: e.Item, Run: e.Run, Values: e.Bindings, Container: e.Container, Flow: e.Flow, Job: e.Job,
		Host: e.Host, Queue: e.Queue, StartedAt: e.Started, EndedAt: e.Started.Add(e.Ran), Inputs: []tracedFile{},
	}
	t.indexes[e], t.tasks = len(t.tasks), append(t.tasks, task)
	for _, read := range e.Inputs {
		in := tracedFile{Path: t.Locate(e, read), Size: read.Size, SHA256: read.Hash, Changed: !t.Unchanged(e, read)}
		if maker, ok := t.Maker(in.Path); ok {
			if made, exact := t.output(maker, in.Path); !exact || sameVersion(made, read) {
				in.Task = new(t.visit(maker))
			}
		}
		task.Inputs = append(task.Inputs, in)
	}
	return t.indexes[e]
}

// output returns the entry's output that is path or, if not exact, a directory above it.
func (t *tracer) output(e *ledger.Entry, path string) (f ledger.File, exact bool) {
	if t.made[e] == nil {
		t.made[e] = map[string]ledger.File{}
		for _, out := range e.Outputs {
			for _, f := range out.Files {
				t.made[e][t.Locate(e, f)] = f
			}
		}
	}
	for dir, below := path, ""; dir != below; dir, below = filepath.Dir(dir), dir {
		if f, ok := t.made[e][dir]; ok {
			return f, dir == path
		}
	}
	return f, false
}

func sameVersion(a, b ledger.File) bool {
	if a.Hash != "" && b.Hash != "" {
		return a.Hash == b.Hash
	}
	return a.Size == b.Size && a.Modified.Equal(b.Modified)
}
