package gwd

import (
	"context"
	"errors"
	"slices"

	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

// purged reports whether a submission has gone at its user's word.
func (w *world) purged(o *simOrder) bool {
	if !o.doomed {
		return false
	}
	_, err := w.daemon.store.Submission(o.receipt.FirstID)
	return errors.Is(err, store.ErrNotFound)
}

func (w *world) kept() []*simOrder { return slices.DeleteFunc(slices.Clone(w.taken), w.purged) }

// onDisk returns a job's state on disk.
func (w *world) onDisk(id job.ID) job.State {
	stored, err := w.daemon.store.Submission(id)
	w.check(err)
	e := engine.New("", engine.Counters{})
	_, err = e.Adopt(stored)
	w.check(err)
	return e.View(w.now(), id).State(id)
}

// remedy returns what a job's user can do for it now that nothing happens by itself.
// Every job must have ended by then, or be held for a reason.
func (w *world) remedy(o *simOrder, id job.ID) job.Action {
	j := w.job(id)
	mayBe := func(a job.Action) bool { return j.asked[a] > j.granted[undoes[a]] }
	storedResult := func(id job.ID) *job.Exit {
		if w.onDisk(id) != job.Done {
			return nil
		}
		return w.stored(id).Lead().Outcome.Exit
	}
	switch state := w.onDisk(id); {
	case state.Finished():
		return ""
	case state == job.Stopped && mayBe(job.Stop):
		return job.Resume
	case state != job.Held:
		w.require(false, "job %d is %s for ever", id, state)
	case !w.allowed(o, int(id-o.receipt.FirstID), storedResult):
		w.meet("blocked for good", id)
		return job.Kill
	}
	w.require(mayBe(job.Hold) || o.Hold && j.granted[job.Release] == 0 || o.Template.MaxFailures > 0, "job %d is held for no reason", id)
	return job.Release
}

// audit requires that the store tells the truth about every job, and that nothing is left over.
func (w *world) audit() {
	e, count := w.daemon.engine, 0
	for _, o := range w.taken {
		count += o.Count()
		w.require(!e.HasJob(o.receipt.FirstID), "%s is still in memory", o.Key)
	}
	w.require(len(w.taken) == len(w.orders) && e.Counters().Job == job.ID(count), "users asked for %d jobs, and got %d", count, e.Counters().Job)
	live := 0
	w.check(w.daemon.store.Unfinished(func(engine.Stored) error { live++; return nil }))
	w.require(live == 0 && e.Unfinished() == 0, "jobs are still counted as unfinished")
	for i, s := range w.sites {
		books := e.Grid(job.Self).Site(w.now(), s.Name)
		w.require(books.Waiting == 0 && books.Running == 0 && books.Cores == 0, "room is still taken at %s", s.Name)
		w.require(len(s.tasks) == 0 && len(w.drivers.links[i].attempts) == 0, "attempts are left at %s", s.Name)
		w.auditPilots(s)
	}
	for _, t := range w.all {
		w.require(!t.fetched || t.orphaned, "the hidden outputs of %s are left at home", t.token)
	}
	for _, o := range w.kept() {
		for _, id := range o.ids() {
			w.auditJob(o, id)
		}
	}
	w.checkAccounts()
	snapshot := w.daemon.store.Snapshot()
	defer snapshot.Close()
	report, err := snapshot.Check(context.Background())
	w.require(err == nil && len(report.Problems) == 0, "the store fails its check: %v %v", err, report.Problems)
}

func (w *world) auditJob(o *simOrder, id job.ID) {
	v, err := w.daemon.view(w.now(), id)
	w.check(err)
	left, _ := v.Task(id)
	w.require(left == nil, "the record of job %d is still in memory", id)
	switch v.State(id) {
	case job.Killed:
		w.require(w.job(id).asked[job.Kill] > 0, "job %d is killed, and nobody asked for that", id)
	case job.Done:
		a := w.stored(id).Lead()
		t := w.try(a.Token)
		w.require(t.exit != nil && t.exit.Exit != nil && *t.exit.Exit == *a.Outcome.Exit, "job %d is done, and %s did not end so", id, a.Token)
		w.require(t.published || len(o.Template.OutputFiles) == 0, "job %d is done, and its outputs are not at home", id)
	default:
		fault := w.stored(id).Lead().Outcome.Fault
		w.require(fault != nil && w.try(w.stored(id).Lead().Token).blamed(), "job %d has failed, and nothing was wrong", id)
	}
}

func (t *try) blamed() bool { return t.excuse != "" || t.outcome != nil && t.outcome.Fault != nil }
