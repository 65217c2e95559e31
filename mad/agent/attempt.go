package agent

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// errCancelled is the cause of a context that the daemon's request has ended.
var errCancelled = errors.New("cancelled")

// An attempt is a task from when the agent takes it until the daemon has
// forgotten it.
type attempt struct {
	token job.Token
	dir   attemptDir
	// here is set if the task's process is this agent's child.
	here   bool
	cancel context.CancelCauseFunc
	// done is closed when status has its Result.
	done chan struct{}

	// Guarded by the agent's mutex.
	status               wire.Status
	cancelled, forgotten bool
}

func (t *attempt) over() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

// needsAgent reports whether work would be left undone if the agent left now. A
// batch job can do without it, as all about it is on disk, unless it is to be
// ended. The caller holds the agent's mutex.
func (t *attempt) needsAgent() bool { return t.forgotten || (t.here || t.cancelled) && !t.over() }

// adopt enters an attempt, unless it is known, and has see bring it to its end.
func (a *agent) adopt(ctx context.Context, first wire.Status, here bool, see func(context.Context, *attempt) wire.Result) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.attempts[first.Token] != nil {
		return
	}
	t := &attempt{token: first.Token, dir: a.attempt(first.Token), here: here, done: make(chan struct{}), status: first}
	a.attempts[t.token] = t
	ctx, t.cancel = context.WithCancelCause(ctx)
	if first.Result != nil {
		close(t.done)
		return
	}
	go func() {
		result := see(ctx, t)
		a.update(t, wire.Status{Phase: job.PhaseStageOut, Result: &result})
	}()
}

// update sets an attempt's status, and tells the daemon if that is news.
func (a *agent) update(t *attempt, s wire.Status) {
	a.mu.Lock()
	defer a.mu.Unlock()
	old := t.status
	if s.Token = t.token; s.Handle == "" {
		s.Handle = old.Handle
	}
	if s.Phase.Before(old.Phase) || s.Phase == old.Phase && s.Note == old.Note && s.Handle == old.Handle {
		return
	}
	t.status = s
	if a.outbox != nil {
		wire.Send(a.outbox, wire.News{Status: &s})
	}
	if s.Result != nil {
		close(t.done)
		t.cancel(nil)
		if a.session == nil {
			poke(a.idle)
		}
	}
}

func (a *agent) find(token job.Token) *attempt {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.attempts[token]
}

func (a *agent) count(pass func(*attempt) bool) (n int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, t := range a.attempts {
		if pass(t) {
			n++
		}
	}
	return n
}

// start takes a task if its inputs are in the cache, and else asks for them.
func (a *agent) start(ctx context.Context, task *wire.Task) {
	if !filepath.IsLocal(string(task.Token)) || a.find(task.Token) != nil {
		return
	}
	first := wire.Status{Token: task.Token, Phase: job.PhaseStageIn}
	settings := a.site.current()
	if first.Need = a.cache.lease(task.Inputs, settings.CacheAge); len(first.Need) > 0 {
		a.mu.Lock()
		defer a.mu.Unlock()
		wire.Send(a.outbox, wire.News{Status: &first})
		return
	}
	here := settings.Batch == ""
	a.adopt(ctx, first, here, func(ctx context.Context, t *attempt) wire.Result {
		ready, err := a.site.await(ctx)
		if err != nil {
			return wire.Result{Cancelled: true}
		}
		if err := a.cache.furnish(ctx, t.dir, task); ctx.Err() != nil {
			return wire.Result{Cancelled: true}
		} else if err != nil {
			return wire.Result{Fault: inputFault(err)}
		}
		o := order{Task: task, Env: ready.env.forJob(task.Inherit), MPILauncher: settings.MPILauncher}
		if here {
			return a.direct.run(ctx, t, o)
		}
		return a.batch.run(ctx, t, o, ready.system)
	})
}

func (a *agent) cancel(token job.Token) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if t := a.attempts[token]; t != nil {
		t.cancelled = true
		t.cancel(errCancelled)
	}
}

// forget ends an attempt if need be, and removes all trace of it. The record
// goes last, so that a crash in between leaves nothing unaccounted for.
func (a *agent) forget(token job.Token) {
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
		if err := tree.Remove(string(t.dir)); err != nil {
			slog.Warn("clean up", "error", err)
		}
		a.direct.journal.forget(token)
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.attempts, token)
		if a.session == nil {
			poke(a.idle)
		}
	}()
}

// written returns the sizes of the streams of a task whose runner left no word.
func (d attemptDir) written() (sizes [len(job.Streams)]int64) {
	for i, s := range job.Streams {
		if info, err := os.Stat(d.stream(s)); err == nil {
			sizes[i] = info.Size()
		}
	}
	return sizes
}

func lost(detail string) *job.Fault {
	return &job.Fault{Blame: job.BlameLost, Cause: "lost", Detail: detail}
}
