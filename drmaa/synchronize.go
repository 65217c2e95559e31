package drmaa

import (
	"cmp"
	"context"
	"slices"

	"github.com/gridwright/gridwright/client"
)

// Synchronize waits until all of the jobs have ended. With dispose it then reaps them,
// and their results are not given. A job that was reaped before counts as ended, and
// one that the daemon does not know gives [ErrInvalidJob].
func (s *Session) Synchronize(ctx context.Context, ids []JobID, dispose bool) error {
	return s.do(ctx, func(ctx context.Context) error { return s.synchronize(ctx, ids, dispose) })
}

// SynchronizeAll is [Session.Synchronize] for the jobs that the session has when it
// is called.
func (s *Session) SynchronizeAll(ctx context.Context, dispose bool) error {
	return s.do(ctx, func(ctx context.Context) error {
		return s.withAll(ctx, func(ids []JobID) error { return s.synchronize(ctx, ids, dispose) })
	})
}

func (s *Session) synchronize(ctx context.Context, ids []JobID, dispose bool) error {
	if err := checkIDs(ids...); err != nil {
		return err
	}
	// The daemon has the last word, as a job may be retried while others still run.
	for {
		going, err := s.going(ctx, ids)
		if err != nil {
			return err
		}
		if len(going) == 0 {
			break
		}
		if err := s.await(ctx, going...); err != nil {
			return err
		}
	}
	s.jobs.end(ids...)
	if !dispose {
		return nil
	}
	effect, err := s.control(ctx, client.Control{Action: client.Dismiss}, ids...)
	if err != nil {
		return err
	}
	retried := map[JobID]bool{}
	for _, r := range effect.Refusals {
		retried[r.Job] = true
	}
	s.jobs.forget(slices.DeleteFunc(slices.Clone(ids), func(id JobID) bool { return retried[id] })...)
	return nil
}

// going returns those of the jobs that have not ended, and corrects the table. Once
// the time is up, one such job is enough to fail.
func (s *Session) going(ctx context.Context, ids []JobID) (going []JobID, err error) {
	asked := s.jobs.clock()
	for some := range slices.Chunk(ids, perFilter) {
		found, err := s.list(ctx, client.Filter{Selection: client.Selection{Jobs: some}, States: unfinished})
		if err != nil {
			return nil, err
		}
		s.jobs.goOn(asked, found...)
		if going = append(going, found...); len(going) > 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return going, nil
}

// withAll calls act with the session's jobs, and again without any that were purged.
func (s *Session) withAll(ctx context.Context, act func([]JobID) error) error {
	for ids := s.jobs.ids(); ; {
		refusal := act(ids)
		if !unknown(refusal) {
			return refusal
		}
		before := len(ids)
		var err error
		if ids, err = s.dropPurged(ctx, ids); err != nil || len(ids) == before {
			return cmp.Or(err, refusal)
		}
	}
}

// dropPurged takes those of the session's jobs that were purged out of ids and the table.
func (s *Session) dropPurged(ctx context.Context, ids []JobID) ([]JobID, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	kept, err := s.list(ctx, client.Filter{Session: s.contact.session})
	if err != nil {
		return nil, err
	}
	exists := set(kept)
	return slices.DeleteFunc(ids, func(id JobID) bool {
		if !exists[id] {
			s.jobs.forget(id)
		}
		return !exists[id]
	}), nil
}

func (s *Session) list(ctx context.Context, f client.Filter) ([]JobID, error) {
	return ask(ctx, func(ctx context.Context) (ids []JobID, err error) {
		for j, err := range s.daemon.Jobs(ctx, f) {
			if err != nil {
				return nil, err
			}
			ids = append(ids, j.ID)
		}
		return ids, nil
	})
}
