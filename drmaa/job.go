package drmaa

import (
	"fmt"
	"time"

	"github.com/gridwright/gridwright/client"
)

// A JobID names a job, or one of a bulk's jobs. It is the number that gw shows.
type JobID = client.JobID

// checkIDs refuses what the daemon would take for a malformed request.
func checkIDs(ids ...JobID) error {
	for _, id := range ids {
		if id < 0 {
			return ErrInvalidJob.errorf("there is no job %d", id)
		}
	}
	return nil
}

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
	Done                State = 0x30 // it ran to its end and exited, with any status
	Failed              State = 0x40 // it was killed, died of a signal, or could not be run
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
	// Aborted means that there is no result: the job never ran, or its run came to nothing.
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

func stateOf(j client.Job) State {
	switch j.State {
	case client.Pending, client.Queued:
		return QueuedActive
	case client.Held:
		if j.HeldBy == client.HeldByUser {
			return UserOnHold
		}
		return SystemOnHold
	case client.Staging:
		if j.Phase == client.PhaseStageIn {
			return QueuedActive
		}
		return Running
	case client.Running, client.Migrating:
		if j.Suspended {
			return UserSuspended
		}
		return Running
	case client.Stopped:
		return UserSuspended
	case client.Done:
		if j.Signal == "" {
			return Done
		}
		return Failed
	case client.Failed, client.Killed:
		return Failed
	}
	return Undetermined
}

func infoOf(j client.Job) JobInfo {
	info := JobInfo{ID: j.ID, Outcome: Aborted, Reason: j.Reason, Usage: usageOf(j)}
	switch {
	case j.Signal != "":
		info.Outcome, info.Signal, info.CoreDumped = Signaled, j.Signal, j.CoreDumped
	case j.ExitCode == nil:
	// A job that was killed, or lost its outputs, must not pass for a success.
	case j.State == client.Done || *j.ExitCode != 0:
		info.Outcome, info.ExitStatus = Exited, *j.ExitCode
	}
	return info
}

func usageOf(j client.Job) Usage {
	u := Usage{SubmittedAt: j.SubmittedAt, Transfer: duration(j.TransferSeconds)}
	if j.StartedAt != nil {
		u.StartedAt = *j.StartedAt
	}
	if j.EndedAt != nil {
		u.EndedAt = *j.EndedAt
	}
	if used := j.Usage; used != nil {
		u.Wall, u.UserCPU, u.SystemCPU = duration(used.WallSeconds), duration(used.UserSeconds), duration(used.SystemSeconds)
		u.MaxRSS = used.MaxRSSBytes
	}
	return u
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
