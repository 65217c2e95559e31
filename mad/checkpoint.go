package mad

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/stage"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// saved is how an attempt's checkpoints stand at home.
type saved struct {
	// number is the site's for the latest that has come, and so outlasts a daemon.
	number int
	// trouble says why a later one has not.
	trouble string
}

func (a *attempt) checkpoint() stage.Checkpoint {
	return a.site.set.files.Checkpoint(&a.work, a.site.set.Instance)
}

// prepareRestore takes hold of the checkpoint that the attempt starts from, if any.
func (a *attempt) prepareRestore() (err error) {
	switch p, remote, err := stage.CheckpointPlace(&a.work, a.site.set.Instance); {
	case err != nil:
		return job.NewFault(job.BlameJob, "bad checkpoint URL", err)
	case remote:
		return a.recallCheckpoint(p)
	}
	if a.work.Fresh {
		if err := a.checkpoint().Drop(); err != nil {
			return job.NewFault(job.BlameJob, "cannot remove the checkpoint", err)
		}
	}
	if a.restore == nil && a.work.Restarts > 0 {
		if a.restore, err = a.checkpoint().Restore(a.welcome); err != nil {
			return job.NewFault(job.BlameJob, "cannot read the checkpoint", err)
		}
	}
	return nil
}

// releaseRestore lets go of the checkpoint that the attempt starts from.
func (a *attempt) releaseRestore() {
	if a.restore != nil {
		a.site.set.tidy("an old checkpoint", a.restore.Release)
		a.restore, a.recalled = nil, false
	}
}

// A retriever fetches checkpoints while the program runs, so that a long transfer
// holds up no order and no report.
type retriever struct {
	wake chan struct{}
	stop func()
}

func (a *attempt) startRetriever() retriever {
	if saving(&a.work).Every == 0 {
		return retriever{stop: func() {}}
	}
	ctx, cancel := context.WithCancel(a.wanted)
	wake, done := make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(done)
		a.retrieve(ctx, wake)
	}()
	return retriever{wake, func() { cancel(); <-done }}
}

func (a *attempt) retrieve(ctx context.Context, wake chan struct{}) {
	for pause := firstRetry; ; {
		select {
		case <-wake:
		case <-ctx.Done():
			return
		}
		status := a.look().status
		if status == nil {
			continue
		}
		err := a.fetchCheckpoint(ctx, status.Checkpoint)
		if err == nil || ctx.Err() != nil {
			pause = firstRetry
			continue
		}
		a.site.tell(a.token, func(a *attempt) { a.saved.trouble = notHome("checkpoint", err) })
		select {
		case <-time.After(pause):
			pause = min(2*pause, longestRetry)
			chans.Poke(wake)
		case <-ctx.Done():
		}
	}
}

// fetchCheckpoint brings the checkpoint of that number, or a later one, home or to its server.
func (a *attempt) fetchCheckpoint(ctx context.Context, number int) error {
	now := a.look()
	if number <= now.saved.number {
		return nil
	}
	if now.session == nil {
		return errNotConnected
	}
	p, remote, err := stage.CheckpointPlace(&a.work, a.site.set.Instance)
	if !remote {
		err = a.receiveCheckpoint(ctx, now.session, number)
	} else if err == nil {
		err = a.shipCheckpoint(ctx, now.session, number, p)
	}
	if err == nil {
		a.site.tell(a.token, func(a *attempt) { a.saved = saved{number: number} })
	}
	return err
}

func (a *attempt) receiveCheckpoint(ctx context.Context, s *session, number int) error {
	return s.transfer(ctx, func() error {
		archive, err := s.request(ctx, http.MethodGet, fmt.Sprintf("%s%s?from=%d", wire.RouteCheckpoint, a.token, number), nil)
		if err != nil {
			return err
		}
		defer archive.Close()
		return a.checkpoint().Receive(ctx, archive)
	})
}

// goesOn reports whether an attempt has ended so that another may take over.
func goesOn(r wire.Result) bool { return r.Vacated || r.Move != nil }

// saveLast brings home the checkpoint that the next attempt would start from, and
// returns the result as it then stands. It fails only if the attempt's life ends.
func (a *attempt) saveLast(r wire.Result) (wire.Result, error) {
	succeeded := !goesOn(r) && r.Fault == nil && r.Exit != nil && r.Exit.Code == 0
	var err error
	if r.Checkpoint > a.look().saved.number && !succeeded && !a.cancelled() {
		a.report(job.PhaseStageOut, "", nil)
		err = a.persist(a.wanted, job.PhaseStageOut, "checkpoint", func() error { return a.fetchCheckpoint(a.wanted, r.Checkpoint) })
	}
	_, here := errors.AsType[*stage.LocalError](err)
	switch {
	case a.life.Err() != nil:
		return r, a.life.Err()
	case a.cancelled() && goesOn(r):
		r.Cancelled, r.Vacated, r.Move = true, false, nil
	case err == nil || a.cancelled():
	case !goesOn(r): // the result stands, and only a retry has more to do
		a.site.set.Log.Warn("fetch a checkpoint", "token", a.token, "error", err)
	case here:
		return wire.Result{Ran: r.Ran, Usage: r.Usage, Fault: a.undelivered("cannot write the checkpoint", err)}, nil
	default:
		return wire.Result{Ran: r.Ran, Usage: r.Usage, Fault: job.NewFault(job.BlameSite, "cannot fetch the checkpoint", err)}, nil
	}
	return r, nil
}
