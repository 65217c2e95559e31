package engine

import (
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// Records are the changes of one step. They point into the engine, so they must
// be encoded before it is called again.
//
// The types in this file are the store's format: a JSON name or a status number
// changes only together with the format's version.
type Records struct {
	Counters    *Counters
	Submissions []*Submission
	Progress    []*Progress
	Marks       []Marks
	Tasks       []*Task
}

// Empty reports whether there is nothing to store.
func (r Records) Empty() bool {
	return len(r.Submissions)+len(r.Progress)+len(r.Marks)+len(r.Tasks) == 0
}

// Counters hold the next unused IDs.
type Counters struct {
	Job   job.ID      `json:"job"`
	Array job.ArrayID `json:"array"`
}

// NoArray is the array ID of a single job.
const NoArray job.ArrayID = -1

// An Owner is the user who submitted a job.
type Owner struct {
	UID  int    `json:"uid"`
	Name string `json:"name"`
}

// A Submission is a request that was taken. It never changes.
type Submission struct {
	First job.ID      `json:"first"`
	Array job.ArrayID `json:"array"`
	Owner Owner       `json:"owner"`
	At    time.Time   `json:"at"`
	// Request has no rows: the caller stores those, and adds each to its order.
	Request job.Request `json:"request"`
}

// Chunks returns the number of [Marks] that cover the submission.
func (s *Submission) Chunks() int { return (s.Request.Count() + marksPerChunk - 1) / marksPerChunk }

// Progress is the little about a submission as a whole that does change.
type Progress struct {
	First job.ID `json:"first"`
	// Generation counts the user's retries.
	Generation int       `json:"generation,omitempty"`
	Failures   []Failure `json:"failures,omitempty"`
	// KilledAt is the last time that jobs were killed before they reached a site.
	KilledAt time.Time `json:"killed_at,omitzero"`
	// EndedAt is zero for as long as any job is unfinished.
	EndedAt time.Time `json:"ended_at,omitzero"`
}

// A Failure counts a submission's jobs that did not succeed for one cause.
type Failure struct {
	Cause   string `json:"cause"`
	Count   int    `json:"count"`
	Example job.ID `json:"example"`
}

// Marks holds the states of a run of consecutive jobs of one submission.
type Marks struct {
	First job.ID
	Chunk int
	Data  []byte
}

// A Task is the record of one job. A job gets one when it is first sent to a
// site or given resources of its own; until then its mark says all.
type Task struct {
	ID       job.ID     `json:"id"`
	Attempts []*Attempt `json:"attempts,omitempty"`
	// Serial counts the tokens used, which includes those of attempts that a
	// busy site turned away and that left no history.
	Serial int `json:"serial,omitempty"`
	// Failures counts the attempts that sites have failed since the user last
	// asked for the job.
	Failures int `json:"failures,omitempty"`
	// Memory and Walltime, if set, replace the template's.
	Memory   job.Megabytes `json:"memory_mb,omitempty"`
	Walltime job.Seconds   `json:"walltime,omitempty"`

	dirty bool
}

// An Attempt is one try of a job.
type Attempt struct {
	Token job.Token `json:"token"`
	scheduler.Choice
	Resources job.Resources `json:"resources"`
	Phase     job.Phase     `json:"phase"`
	Handle    string        `json:"handle,omitempty"`
	Note      string        `json:"note,omitempty"`
	// Killed is set once the user has asked for the attempt's end.
	Killed bool `json:"killed,omitempty"`
	// Outcome is set from PhasePublish on.
	Outcome *job.Outcome `json:"outcome,omitempty"`

	DispatchedAt time.Time `json:"dispatched_at"`
	QueuedAt     time.Time `json:"queued_at,omitzero"`
	StartedAt    time.Time `json:"started_at,omitzero"`
	ExitedAt     time.Time `json:"exited_at,omitzero"`
	EndedAt      time.Time `json:"ended_at,omitzero"`
}

// Stored is a submission as the store gives it back.
type Stored struct {
	Submission *Submission
	Progress   Progress
	Marks      []Marks
}

// Last returns the task's latest attempt. It is nil if there is none, or no task.
func (t *Task) Last() *Attempt {
	if t == nil || len(t.Attempts) == 0 {
		return nil
	}
	return t.Attempts[len(t.Attempts)-1]
}

// current returns the attempt that is under way, or nil.
func (t *Task) current() *Attempt {
	if a := t.Last(); a != nil && a.Phase != job.PhaseEnded {
		return a
	}
	return nil
}
