package agent

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

const (
	// signalLag is how long after a task's death by a signal the batch system's may yet
	// reach the pilot.
	signalLag = 2 * time.Second
	// copyTime is how long a task that is being given back has, beyond its grace.
	copyTime = time.Minute
)

func (p *pilotAgent) start(ctx context.Context, task *wire.Task) {
	if !filepath.IsLocal(string(task.Token)) || p.find(task.Token) != nil {
		return
	}
	turn := p.direct.slots.ask(task.Resources)
	t := p.adopt(ctx, wire.Status{Token: task.Token, Phase: job.PhaseStageIn}, true, func(ctx context.Context, t *attempt) wire.Result {
		r := p.run(ctx, t, task, turn)
		turn.release()
		if r = p.judge(r); task.Staged() {
			r = p.stow(ctx, t, task, r)
		}
		p.direct.journal.note(entry{Token: t.token, Result: &r})
		p.change(func() { p.busyAt = time.Now() })
		return r
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	t.ahead = task.Ahead
}

func (p *pilotAgent) run(ctx context.Context, t *attempt, task *wire.Task, turn *ticket) wire.Result {
	ready, err := p.site.await(t.welcome)
	if err != nil || !p.fits(task.Resources) {
		return unstarted
	}
	o := newOrder(task, p.site.current())
	o.Env, o.Granted, o.yard = p.environment(ready.env, task), []string{"GW_PILOT=" + string(p.dir.id())}, p.yard.attempt(t.token)
	if r, ok := o.prepare(t, p.yard.cache); !ok {
		return r
	}
	gpus, err := turn.await(t.welcome)
	if err != nil || !p.fits(task.Resources) {
		return unstarted
	}
	p.narrow(&o, gpus)

	var l liaison
	evict := func() { t.cancel(errEvicted) }
	if task.Resumable() {
		l.evict = p.granted.Done()
	} else {
		defer context.AfterFunc(p.granted, evict)()
	}
	if !p.endsAt.IsZero() {
		l.deadline = p.endsAt.Add(-p.margin / 2)
	}
	defer context.AfterFunc(p.wanted, func() {
		p.vacate(t.token)
		// One that gives no checkpoint would stay, and the pilot cannot.
		time.AfterFunc(time.Until(l.by(task.Saving.Grace))+min(copyTime, cmp.Or(p.margin/4, copyTime)), evict)
	})()
	return p.direct.attend(ctx, t, o, l)
}

// stow saves a staged task's outputs, which would else go with the node's directory.
func (p *pilotAgent) stow(ctx context.Context, t *attempt, task *wire.Task, r wire.Result) wire.Result {
	defer p.yard.clear(t.token)
	if r = p.yard.attempt(t.token).withHarvest(ctx, task, r); len(r.Harvest) > 0 {
		return r
	}
	// A pilot that must go cannot wait for room on the disk.
	patient, giveUp := context.WithCancel(ctx)
	defer giveUp()
	defer context.AfterFunc(p.granted, giveUp)()
	defer context.AfterFunc(p.wanted, giveUp)()
	h := hold{patient: patient, tell: func(note string) { p.amend(t, func(s *wire.Status) { s.Note = note }) }}
	keep := p.yard.keeper(task, p.site.current().CacheAge)
	switch err := h.do(func() error { return t.dir.packOutputs(ctx, p.yard.attempt(t.token), task, r, keep) }); {
	case err == nil:
	case errors.Is(context.Cause(ctx), errCancelled):
		r.Cancelled = true
	case patient.Err() != nil:
		return givenBack(r, p.reason())
	default: // as likely as not a file that the task has made unreadable, so the pilot stays
		r.Fault = job.NewFault(job.BlameSite, "cannot save the output", err)
	}
	return r
}

// judge returns a result as the daemon is to have it. What is the pilot's doing, or its
// node's, is not held against the task.
func (p *pilotAgent) judge(r wire.Result) wire.Result {
	switch ended := p.reason(); {
	case r.Vacated && p.wanted.Err() != nil:
		return givenBack(r, ended)
	case r.Cancelled, r.Move != nil:
		return r
	case r.Fault != nil && r.Fault.Blame == job.BlameLost:
		return givenBack(r, ended)
	case r.Fault != nil && r.Fault.Blame != job.BlameJob:
		// A broken node fails tasks in an instant, and would so attract them all. One that
		// lacks only a container runtime is of use to other tasks.
		f := farewell{pilot.Failed, r.Fault.Error()}
		if r.Fault.Cause != causeContainer {
			p.leave(f)
		}
		return givenBack(r, f)
	case r.Exit != nil && r.Exit.Code != 0 && p.evictedWith(*r.Exit):
		return givenBack(r, farewell{Cause: pilot.Killed})
	}
	return r
}

// evictedWith reports whether a task's failure is the batch system's doing. That signals
// all of a job's processes, and may get to the pilot last.
func (p *pilotAgent) evictedWith(exit job.Exit) bool {
	lag := evictionLag
	if signal := syscall.Signal(exit.Code - 128); signal == syscall.SIGTERM || signal == syscall.SIGKILL {
		lag = signalLag
	}
	select {
	case <-p.granted.Done():
		return true
	case <-time.After(lag):
		return false
	}
}
