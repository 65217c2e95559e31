package drmaa

import (
	"context"

	"github.com/gridwright/gridwright/client"
)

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

// A verb is an action as the daemon knows it.
type verb struct {
	client.Control
	// refused is the error for a job whose state does not allow it, if that is one.
	refused Code
}

var verbs = map[Action]verb{
	Suspend: {client.Control{Action: client.Suspend}, ErrSuspendInconsistentState},
	Resume:  {client.Control{Action: client.Resume}, ErrResumeInconsistentState},
	// A job that is queued at a site is QueuedActive too, and only force takes it back.
	Hold:      {client.Control{Action: client.Hold, Force: true}, ErrHoldInconsistentState},
	Release:   {client.Control{Action: client.Release}, ErrReleaseInconsistentState},
	Terminate: {Control: client.Control{Action: client.Kill}},
}

func (a Action) verb() (verb, error) {
	v, ok := verbs[a]
	if !ok {
		return v, ErrInvalidArgument.errorf("there is no action %d", a)
	}
	return v, nil
}

// Control applies an action to a job. If the job's state does not allow it, the error
// is the action's own, such as [ErrHoldInconsistentState].
//
// A job that is running ends a moment after Terminate returns, and has still to be
// reaped. Terminating a job that has ended is not an error.
func (s *Session) Control(ctx context.Context, id JobID, a Action) error {
	return s.change(ctx, func(ctx context.Context) error {
		v, err := a.verb()
		if err != nil {
			return err
		}
		effect, err := s.control(ctx, v.Control, id)
		if err != nil || len(effect.Refusals) == 0 {
			return err
		}
		if _, err := s.look(ctx, id); err != nil || v.refused == 0 {
			return err
		}
		return v.refused.errorf("job %d: %s", id, effect.Refusals[0].Reason)
	})
}

// ControlAll applies an action to those of the session's jobs whose state allows it.
func (s *Session) ControlAll(ctx context.Context, a Action) error {
	return s.change(ctx, func(ctx context.Context) error {
		v, err := a.verb()
		if err != nil {
			return err
		}
		return s.withAll(ctx, func(ids []JobID) error {
			_, err := s.control(ctx, v.Control, ids...)
			return err
		})
	})
}

func (s *Session) control(ctx context.Context, c client.Control, ids ...JobID) (client.Effect, error) {
	if c.Jobs = ids; c.Empty() {
		return client.Effect{}, nil
	}
	return ask(ctx, func(ctx context.Context) (client.Effect, error) { return s.daemon.Control(ctx, c) })
}
