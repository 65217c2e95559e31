package job

import (
	"fmt"
	"io/fs"
	"time"
)

// A Request asks for one job, or for one array of them.
type Request struct {
	// Key makes the request safe to repeat: a second one with the same key
	// gets the first one's answer, and makes no job.
	Key      string   `json:"key,omitempty"`
	Template Template `json:"template"`
	// Home is the absolute directory where the template's relative file names
	// start.
	Home  string       `json:"home"`
	Array *Array       `json:"array,omitempty"`
	After []Dependency `json:"after,omitempty"`
	Hold  bool         `json:"hold,omitempty"`
	// NotBefore, if set, is when the jobs may start. Any that has not ended by NotAfter
	// is killed then.
	NotBefore time.Time `json:"not_before,omitzero"`
	NotAfter  time.Time `json:"not_after,omitzero"`
	// Session is a name by which a program finds its jobs again. Retention keeps
	// them until they are dismissed.
	Session string `json:"session,omitempty"`
	// Priority runs from 0 to MaxPriority. Higher goes first.
	Priority int `json:"priority,omitempty"`
	// Inherit is the submitter's environment, as NAME=value. The job gets it on
	// sites that are reached without SSH.
	Inherit []string `json:"inherit,omitempty"`
	// Umask is that of the job and of the outputs that come home. The default is 022.
	Umask *fs.FileMode `json:"umask,omitempty"`
}

// Count returns the number of jobs that r makes.
func (r *Request) Count() int {
	if r.Array == nil {
		return 1
	}
	return r.Array.Count
}

// An Array turns a request into Count tasks.
type Array struct {
	Count int `json:"count"`
	// A task's ${PARAM} is Start + Step × its ${TASK_ID}.
	Start int64 `json:"start"`
	Step  int64 `json:"step"`
	// MaxRunning caps the tasks that are at sites at once. 0 is no cap.
	MaxRunning int `json:"max_running,omitempty"`
	// Columns names the values in each of Rows, which holds a row per task.
	Columns []string   `json:"columns,omitempty"`
	Rows    [][]string `json:"rows,omitempty"`
}

// LineColumn is the one column of rows that were the plain lines of a file.
const LineColumn = "line"

// A Condition says what a dependency waits for.
type Condition string

// The conditions.
const (
	AfterDone    Condition = "done"    // the parent is done, with any exit code
	AfterSuccess Condition = "success" // the parent is done with exit code 0
	AfterEach    Condition = "each"    // the parent array's task of the same index has succeeded
)

// A Dependency holds a request's jobs until a parent, which is either a job or
// an array, meets a condition.
type Dependency struct {
	Condition Condition `json:"condition"`
	Job       *ID       `json:"job,omitempty"`
	Array     *ArrayID  `json:"array,omitempty"`
}

// Parent names the parent in words.
func (d Dependency) Parent() string {
	if d.Job != nil {
		return fmt.Sprintf("job %d", *d.Job)
	}
	return fmt.Sprintf("array %d", *d.Array)
}
