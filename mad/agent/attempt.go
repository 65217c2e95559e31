package agent

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// errCancelled is the cause of a context that the daemon's request has ended.
var errCancelled = errors.New("cancelled")

// An attempt is a task from when the agent takes it until the daemon has
// forgotten it.
type attempt struct {
	token job.Token
	dir   attemptDir
	// errand is set if a pilot runs the task. Orders are then passed on to that, and of the
	// fields below only done and those that the mutex guards are of use.
	errand *errand
	// here is set if the task's process is this agent's child.
	here bool
	// ahead is set if it is not to start once the daemon is out of touch, which could
	// not take it back. Only the session that has the turn uses it.
	ahead  bool
	cancel context.CancelCauseFunc
	// welcome ends when the program is no longer to start. Nothing heeds it once
	// the attempt is claimed.
	welcome context.Context
	revoke  context.CancelFunc
	// vacate is closed when the program is to save its state and end.
	vacate chan struct{}
	wish   *wish
	// peeks asks for the streams so far from a remote site, and is closed in answer.
	peeks chan chan struct{}
	// calls is nil for a task in a pilot, at its relay.
	calls calls
	// done is closed when status has its Result.
	done chan struct{}

	// Guarded by the agent's mutex.
	status                        wire.Status
	cancelled, forgotten, detains bool
}

func (t *attempt) over() bool { return chans.Closed(t.done) }

// needsAgent reports whether work would be left undone if the agent left now. A
// batch job can do without it, as all about it is on disk, unless it is to be
// ended. The caller holds the agent's mutex.
func (t *attempt) needsAgent() bool {
	return t.forgotten || t.detains || (t.here || t.cancelled) && !t.over()
}

// detain keeps the agent from leaving, until the function that it returns is called.
func (a *agent) detain(t *attempt) (release func()) {
	set := func(detains bool) {
		a.mu.Lock()
		defer a.mu.Unlock()
		t.detains = detains
		chans.Poke(a.idle)
	}
	set(true)
	return func() { set(false) }
}

// adopt enters an attempt, unless it is known, and has see bring it to its end.
func (a *agent) adopt(ctx context.Context, first wire.Status, here bool, see func(context.Context, *attempt) wire.Result) *attempt {
	a.mu.Lock()
	defer a.mu.Unlock()
	if t := a.attempts[first.Token]; t != nil {
		return t
	}
	t := &attempt{token: first.Token, dir: a.attempt(first.Token), here: here, vacate: make(chan struct{}), wish: newWish(), done: make(chan struct{}), status: first}
	a.attempts[t.token], t.peeks, t.calls = t, make(chan chan struct{}), make(calls)
	ctx, t.cancel = context.WithCancelCause(ctx)
	t.welcome, t.revoke = context.WithCancel(ctx)
	if first.Result != nil {
		close(t.done)
		return t
	}
	go func() {
		result := see(ctx, t)
		result.Brief = t.dir.brief(result.Written)
		a.update(t, wire.Status{Phase: job.PhaseStageOut, Result: &result})
	}()
	return t
}

// update sets an attempt's status.
func (a *agent) update(t *attempt, s wire.Status) {
	a.amend(t, func(status *wire.Status) {
		s.Token, s.Handle = t.token, cmp.Or(s.Handle, status.Handle)
		*status = s
	})
}

// amend changes an attempt's status, and tells the daemon if that is news.
func (a *agent) amend(t *attempt, change func(*wire.Status)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := t.status
	change(&s)
	a.revise(t, s)
}

// revise is [agent.amend] with the lock held.
func (a *agent) revise(t *attempt, s wire.Status) {
	old := t.status
	same := s.Phase == old.Phase && s.Note == old.Note && s.Handle == old.Handle &&
		s.Starved == old.Starved && s.Suspension == old.Suspension && s.Stays == old.Stays && s.Checkpoint == old.Checkpoint
	if same || s.Phase.Before(old.Phase) || old.Result != nil {
		return
	}
	t.status = s
	if a.outbox != nil {
		// News can wait while the slots have more work in line than it would tell of.
		wire.Gather(a.outbox, wire.News{Status: &s}, a.direct.slots.waiting())
	}
	if s.Result != nil {
		close(t.done)
		if t.errand == nil {
			t.cancel(nil)
		}
		if a.session == nil {
			chans.Poke(a.idle)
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
	if first.Need = a.cache.lease(task.Files(), settings.CacheAge); len(first.Need) > 0 {
		a.mu.Lock()
		defer a.mu.Unlock()
		wire.Send(a.outbox, wire.News{Status: &first})
		return
	}
	if task.Pilot != "" {
		a.relay.start(task)
		return
	}
	here := settings.Batch == ""
	var turn *ticket
	if here {
		turn = a.direct.slots.ask(task.Resources, task.Devices...)
	}
	run := func(ctx context.Context, t *attempt) wire.Result {
		if here {
			defer turn.release()
		}
		ready, err := a.site.await(t.welcome)
		if err != nil {
			return wire.Result{Cancelled: true}
		}
		o := newOrder(task, settings)
		if settings.Remote() {
			o.Setup = settings.Setup
			return a.batch.conclude(t, a.carrier.run(ctx, t, o))
		}
		o.Env = ready.env.forJob(task.Inherit)
		if r, ok := o.prepare(t, a.cache); !ok {
			return r
		}
		if here {
			return a.direct.run(ctx, t, o, turn)
		}
		o.Batch = settings.Batch
		return a.batch.run(ctx, t, o, ready.system)
	}
	t := a.adopt(ctx, first, here, func(ctx context.Context, t *attempt) wire.Result {
		return t.dir.withHarvest(ctx, task, run(ctx, t))
	})
	t.ahead = task.Ahead
}

// statuses is called with the lock held.
func (a *agent) statuses() (all []wire.Status) {
	for _, t := range a.attempts {
		all = append(all, t.status)
	}
	return all
}

// hangUp ends the news, and the wait of the tasks that were sent ahead. It is called with
// the lock held.
func (a *agent) hangUp() {
	a.outbox = nil
	for _, t := range a.attempts {
		switch {
		case !t.ahead:
		case t.errand != nil:
			t.errand.pass(wire.Request{Revoke: t.token})
		default:
			t.revoke()
		}
	}
}
