package drmaa

import (
	"fmt"
	"time"

	"github.com/gridwright/gridwright/client"
)

// A JobID names a job, or one of a bulk's jobs. It is the number that gw shows.
type JobID = client.JobID

// A State is where a job stands, with the number that the C binding gives it.
type State int

// The standard's states. No job is ever UserSystemOnHold, SystemSuspended or
// UserSystemSuspended.
const (
	Undetermined        State = 0x00
	QueuedActive        State = 0x10
	SystemOnHold        State = 0x11 // by a dependency, its start time, or another cause that gw why names
	UserOnHold          State = 0x12
	UserSystemOnHold    State = 0x13
	Running             State = 0x20
	SystemSuspended     State = 0x21
	UserSuspended       State = 0x22
	UserSystemSuspended State = 0x23
	Done                State = 0x30 // its program exited, with any status
	Failed              State = 0x40 // it ended in any other way
)

var stateNames = map[State]string{
	Undetermined:        "undetermined",
	QueuedActive:        "queued_active",
	SystemOnHold:        "system_on_hold",
	UserOnHold:          "user_on_hold",
	UserSystemOnHold:    "user_system_on_hold",
	Running:             "running",
	SystemSuspended:     "system_suspended",
	UserSuspended:       "user_suspended",
	UserSystemSuspended: "user_system_suspended",
	Done:                "done",
	Failed:              "failed",
}

// String returns the standard's name of the state, in lower case.
func (s State) String() string {
	if name, ok := stateNames[s]; ok {
		return name
	}
	return fmt.Sprintf("State(%#x)", int(s))
}

// An Outcome is the way in which a job ended.
type Outcome string

// The outcomes.
const (
	// Exited means that the program returned an exit status.
	Exited Outcome = "exited"
	// Signaled means that a signal ended the program, as when it is terminated.
	Signaled Outcome = "signaled"
	// Aborted means that there is no result: the job never ran, or its site failed it.
	Aborted Outcome = "aborted"
)

// A JobInfo tells how a job ended.
type JobInfo struct {
	ID      JobID
	Outcome Outcome
	// ExitStatus is set if the job [Exited].
	ExitStatus int
	// Signal, a name such as SIGTERM, and CoreDumped are set if the job was [Signaled].
	Signal     string
	CoreDumped bool
	// Reason says in words why the job did not succeed.
	Reason string
	Usage  Usage
}

// Succeeded reports whether the job exited with status 0.
func (i JobInfo) Succeeded() bool { return i.Outcome == Exited && i.ExitStatus == 0 }

// Usage is what a job took. What is not known, as of a job that never ran, is zero.
type Usage struct {
	SubmittedAt, StartedAt, EndedAt time.Time
	// Wall is how long the program ran. UserCPU and SystemCPU include the children
	// that it waited for.
	Wall, UserCPU, SystemCPU time.Duration
	// MaxRSS is the most memory that any one of its processes held, in bytes.
	MaxRSS int64
	// Transfer is the time spent on staging files.
	Transfer time.Duration
}
