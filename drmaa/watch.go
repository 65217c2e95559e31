package drmaa

import (
	"context"
	"net/http/httptrace"
	"slices"
	"sync/atomic"

	"github.com/gridwright/gridwright/client"
)

var (
	finished   = []client.State{client.Done, client.Failed, client.Killed}
	unfinished = []client.State{
		client.Pending, client.Held, client.Staging, client.Queued, client.Running, client.Migrating, client.Stopped,
	}
)

// perFilter bounds the IDs in one filter, which must fit in a URL.
const perFilter = 10_000

// A watch brings the ends of the session's jobs to its table.
type watch struct {
	// err is set before over is closed.
	over chan struct{}
	err  error
}

// watching returns the session's watch, which it starts anew if the last one failed.
func (s *Session) watching() *watch {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watch != nil && (!s.watch.failed() || s.life.Err() != nil) {
		return s.watch
	}
	w := &watch{over: make(chan struct{})}
	s.watch = w
	go func() {
		defer close(w.over)
		// Dismissed jobs are not left out: gwkill dismisses a job as soon as it ends.
		w.err = s.follow(s.noticingPurges(s.life), client.Filter{Session: s.contact.session}, func(id JobID) bool {
			s.jobs.end(id)
			return true
		})
	}()
	return w
}

// noticingPurges has a watch look for purged jobs whenever it finds the daemon again.
// No news would ever come of a job that ended and was purged while it was away.
func (s *Session) noticingPurges(ctx context.Context) context.Context {
	var connected atomic.Bool
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotFirstResponseByte: func() {
		if connected.Swap(true) {
			_, _ = s.dropPurged(ctx, s.jobs.ids()) // if it fails so does the watch, which comes back here
		}
	}})
}

func (w *watch) failed() bool {
	select {
	case <-w.over:
		return true
	default:
		return false
	}
}

// follow calls more with each job of the filter that has ended or ends, until it
// returns false.
func (s *Session) follow(ctx context.Context, f client.Filter, more func(JobID) bool) error {
	f.States = finished
	return persist(ctx, func() error {
		for j, err := range s.daemon.Watch(ctx, f) {
			if err != nil || !more(j.ID) {
				return err
			}
		}
		return nil
	})
}

// block waits for a channel of the table.
func (s *Session) block(ctx context.Context, news <-chan struct{}) error {
	w := s.watching()
	select {
	case <-news:
		return nil
	case <-w.over:
		return w.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// await blocks until each of the jobs has been heard to end.
func (s *Session) await(ctx context.Context, ids ...JobID) error {
	var others []JobID
	for _, id := range ids {
		over, listed := s.jobs.ending(id)
		if !listed {
			others = append(others, id)
		} else if over != nil {
			if err := s.block(ctx, over); err != nil {
				return err
			}
		}
	}
	for some := range slices.Chunk(others, perFilter) {
		if err := s.awaitOthers(ctx, some); err != nil {
			return err
		}
	}
	return nil
}

// awaitOthers is await for jobs that the session's own watch does not cover.
func (s *Session) awaitOthers(ctx context.Context, ids []JobID) error {
	left := set(ids)
	return s.follow(ctx, client.Filter{Selection: client.Selection{Jobs: ids}}, func(id JobID) bool {
		delete(left, id)
		return len(left) > 0
	})
}

func set(ids []JobID) map[JobID]bool {
	members := make(map[JobID]bool, len(ids))
	for _, id := range ids {
		members[id] = true
	}
	return members
}
