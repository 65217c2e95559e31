package drmaa

import (
	"context"
	"errors"

	"github.com/gridwright/gridwright/client"
)

// JobPs returns a job's state. A job that was reaped gives [ErrInvalidJob].
func (s *Session) JobPs(ctx context.Context, id JobID) (state State, err error) {
	err = s.do(ctx, func(ctx context.Context) error {
		j, err := s.look(ctx, id)
		if err == nil {
			state = stateOf(j)
		}
		return err
	})
	return state, err
}

// Wait waits for a job to end, and reaps it. One caller gets the result; any other,
// then or later, gets [ErrInvalidJob]. After any other error the job is not reaped.
func (s *Session) Wait(ctx context.Context, id JobID) (info JobInfo, err error) {
	err = s.do(ctx, func(ctx context.Context) (err error) {
		for {
			var reaped bool
			if info, reaped, err = s.reap(ctx, id); reaped || err != nil {
				return err
			}
			if err := s.await(ctx, id); err != nil {
				return err
			}
		}
	})
	return info, err
}

// WaitAny waits for any of the session's jobs to end, and reaps it. It returns
// [ErrInvalidJob] when no job is left to reap.
func (s *Session) WaitAny(ctx context.Context) (info JobInfo, err error) {
	err = s.do(ctx, func(ctx context.Context) (err error) {
		for alive := JobID(-1); ; {
			var reaped bool
			switch id, news, ok := s.jobs.next(); {
			case !ok:
				return ErrInvalidJob.errorf("the session has no job left to wait for")
			case news == nil:
				info, reaped, err = s.reap(ctx, id)
			case id != alive:
				// No news comes of a purged job, so one job must be known to exist.
				_, err = s.look(ctx, id)
				alive = id
			default:
				err = s.block(ctx, news)
			}
			if reaped || err != nil && !errors.Is(err, ErrInvalidJob) {
				return err
			}
		}
	})
	return info, err
}

// look asks the daemon about a job that is not reaped, and corrects the table.
func (s *Session) look(ctx context.Context, id JobID) (client.Job, error) {
	if err := checkIDs(id); err != nil {
		return client.Job{}, err
	}
	asked := s.jobs.clock()
	j, err := ask(ctx, func(ctx context.Context) (client.Job, error) { return s.daemon.Job(ctx, id) })
	switch {
	case unknown(err):
		s.jobs.forget(id)
		return j, &Error{ErrInvalidJob, err}
	case err != nil:
		return j, err
	case j.Dismissed && !s.jobs.owes(id):
		return j, ErrInvalidJob.errorf("job %d has been reaped already", id)
	case j.State.Finished():
		s.jobs.end(id)
	default:
		s.jobs.goOn(asked, id)
	}
	return j, nil
}

// reap takes a job's result, if it has ended.
func (s *Session) reap(ctx context.Context, id JobID) (info JobInfo, reaped bool, err error) {
	defer s.reaping.lock(id)()
	j, err := s.look(ctx, id)
	if err != nil || !j.State.Finished() {
		return info, false, err
	}
	effect, err := s.control(ctx, client.Control{Action: client.Dismiss}, id)
	switch {
	case unknown(err): // purged since the look, which has the result
	case err != nil:
		s.jobs.doubt(id)
		return info, false, err
	case len(effect.Refusals) > 0: // retried since the look
		return info, false, nil
	}
	s.jobs.forget(id)
	return infoOf(j), true, nil
}
