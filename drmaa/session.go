package drmaa

import (
	"context"
	"errors"
)

// A Session runs jobs, and keeps track of those that it has not reaped. It is safe
// for concurrent use, and a program may have several.
type Session struct{}

// An Action is what [Session.Control] does, with the number that the C binding gives it.
type Action int

// The actions.
const (
	Suspend   Action = iota // stop a running job's processes
	Resume                  // undo Suspend
	Hold                    // keep a job that has not started from starting
	Release                 // undo Hold
	Terminate               // kill a job
)

var errUnsupported = coded(errors.ErrUnsupported)

// Open opens a session: a new one if contact is "", or the one whose [Session.Contact] it is.
func Open(ctx context.Context, contact string) (*Session, error) { return nil, errUnsupported }

// Close ends the waits in progress, and leaves the jobs running.
func (s *Session) Close() error { return errUnsupported }

// Contact returns the string with which [Open] finds the session again.
func (s *Session) Contact() string { return "" }

// Jobs returns the session's jobs that have not been reaped, by rising ID.
func (s *Session) Jobs() []JobID { return nil }

// RunJob submits a job.
func (s *Session) RunJob(ctx context.Context, t JobTemplate) (JobID, error) { return 0, errUnsupported }

// RunBulkJobs submits a job for each index from start to end, in steps of step.
func (s *Session) RunBulkJobs(ctx context.Context, t JobTemplate, start, end, step int) ([]JobID, error) {
	return nil, errUnsupported
}

// Control applies an action to a job.
func (s *Session) Control(ctx context.Context, id JobID, a Action) error { return errUnsupported }

// ControlAll applies an action to those of the session's jobs whose state allows it.
func (s *Session) ControlAll(ctx context.Context, a Action) error { return errUnsupported }

// JobPs returns a job's state.
func (s *Session) JobPs(ctx context.Context, id JobID) (State, error) { return 0, errUnsupported }

// Wait waits for a job to end, and reaps it.
func (s *Session) Wait(ctx context.Context, id JobID) (JobInfo, error) {
	return JobInfo{}, errUnsupported
}

// WaitAny waits for any of the session's jobs to end, and reaps it.
func (s *Session) WaitAny(ctx context.Context) (JobInfo, error) { return JobInfo{}, errUnsupported }

// Synchronize waits for all of the jobs to end. With dispose it reaps them.
func (s *Session) Synchronize(ctx context.Context, ids []JobID, dispose bool) error {
	return errUnsupported
}

// SynchronizeAll is [Session.Synchronize] of [Session.Jobs].
func (s *Session) SynchronizeAll(ctx context.Context, dispose bool) error { return errUnsupported }
