package agent

import (
	"context"
	"log/slog"
	"syscall"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// steer carries out a request about an attempt that the agent has taken.
func (a *agent) steer(ctx context.Context, r wire.Request) {
	switch {
	case r.Cancel != "":
		a.cancel(r.Cancel)
	case r.Vacate != "":
		a.vacate(r.Vacate)
	case r.Revoke != "":
		a.revoke(r.Revoke)
	case r.Freeze != "":
		a.setWish(r.Freeze, job.Freeze)
	case r.Thaw != "":
		a.setWish(r.Thaw, job.Thaw)
	case r.Ring != "":
		a.ring(ctx, r.Ring)
	case r.Forget != "":
		a.forget(ctx, r.Forget)
	}
}

func (a *agent) cancel(token job.Token) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if t := a.attempts[token]; t != nil {
		t.cancelled = true
		t.cancel(errCancelled)
	}
}

// revoke keeps an attempt's program from starting, unless it has.
func (a *agent) revoke(token job.Token) {
	if t := a.find(token); t != nil {
		t.revoke()
	}
}

// setWish has an attempt's program suspended or resumed, now or once it has started.
func (a *agent) setWish(token job.Token, verb job.Verb) {
	if t := a.find(token); t != nil {
		t.wish.set(verb)
	}
}

// vacate has an attempt's program save its state and end, or never start.
func (a *agent) vacate(token job.Token) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if t := a.attempts[token]; t != nil && !chans.Closed(t.vacate) {
		close(t.vacate)
		t.revoke()
	}
}

// forget ends an attempt if need be, and removes all trace of it. The record
// goes last, so that a crash in between leaves nothing unaccounted for.
func (a *agent) forget(ctx context.Context, token job.Token) {
	a.mu.Lock()
	defer a.mu.Unlock()
	t := a.attempts[token]
	if t == nil || t.forgotten {
		return
	}
	t.forgotten = true
	t.cancel(errCancelled)
	go func() {
		<-t.done
		if !t.here {
			a.carrier.clear(ctx, token)
		}
		_ = syscall.Rmdir(t.dir.work()) // if it is empty, that saves a search of the whole
		if err := tree.Remove(string(t.dir)); err != nil {
			slog.Warn("clean up", "error", err)
		}
		a.direct.journal.forget(token)
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.attempts, token)
		if a.session == nil {
			chans.Poke(a.idle)
		}
	}()
}
