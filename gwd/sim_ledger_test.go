package gwd

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

// A ledger holds what users asked and what sites did. It takes nothing from the
// daemon's memory, and reads its disk only to hold that against the facts.
type ledger struct {
	jobs   map[job.ID]*jobFacts
	tries  map[job.Token]*try
	all    []*try
	places map[string]*siteFacts
	// promised holds the submissions that the daemon has acknowledged.
	promised []*simOrder
	// asks numbers the users' controls in the order in which the loop makes them.
	asks     int
	lastTurn time.Time
}

type jobFacts struct {
	tries []*try
	// asked holds the number of the last control of each kind, and granted that of the
	// last which the daemon has said it made.
	asked, granted map[job.Action]int
	// forced is set once its user has released it from its dependencies.
	forced bool
}

// A try is the truth about one attempt.
type try struct {
	token job.Token
	site  string
	order *simOrder
	id    job.ID
	ahead bool
	// forgottenAt is the number of the last control before the order to forget it.
	forgottenAt int

	starts  int
	alive   bool
	stays   bool
	exit    *job.Outcome // how its program ended
	outcome *job.Outcome // what the drivers made of that
	// fetched is set while its outputs lie at home under hidden names.
	fetched, published bool
	// orphaned is set if they outlived the drivers that fetched them. The next daemon
	// does not look for those of an attempt that ends without a second fetch.
	orphaned bool

	// excuse is why the job may have another attempt, if it may.
	excuse string
	// retried and killed tell what its user has since asked, and waived that they chose
	// not to wait for its site's word.
	retried, killed, waived bool
	// erased is set if the daemon has dropped it from the job's history.
	erased bool
	// wiped is set if its site has lost all record of it.
	wiped bool
}

type siteFacts struct {
	// down is set while the daemon has been told so, and absent is for how long.
	down     bool
	absent   time.Duration
	drained  bool
	drainAsk int
}

func newLedger() ledger {
	return ledger{jobs: map[job.ID]*jobFacts{}, tries: map[job.Token]*try{}, places: map[string]*siteFacts{}}
}

func (l *ledger) try(token job.Token) *try { return l.tries[token] }

func (l *ledger) job(id job.ID) *jobFacts {
	if l.jobs[id] == nil {
		l.jobs[id] = &jobFacts{asked: map[job.Action]int{}, granted: map[job.Action]int{}}
	}
	return l.jobs[id]
}

func (l *ledger) site(name string) *siteFacts {
	if l.places[name] == nil {
		l.places[name] = &siteFacts{}
	}
	return l.places[name]
}

// under reports whether a kill, hold or stop was granted, and nothing since can have undone it.
func (j *jobFacts) under(a job.Action) bool {
	undone := max(j.asked[undoes[a]], j.asked[job.Retry])
	if a == job.Hold && j.asked[job.Stop] > j.granted[a] { // the stop may have taken its place
		undone = max(undone, j.asked[job.Resume])
	}
	// A hold can come too late for an attempt that was sent ahead, and a stop leaves one
	// running that has no checkpoint.
	return j.granted[a] > undone && !slices.ContainsFunc(j.tries, func(t *try) bool {
		return t.forgottenAt >= j.granted[a] && (a == job.Hold && t.ahead && t.starts > 0 || a == job.Stop && t.stays)
	})
}

// What users ask and are told.

func (w *world) noteReceipt(o *simOrder, r client.Receipt) {
	if w.logf("answer: %s is job %d", o.Key, r.FirstID); o.receipt != nil {
		w.meet("submit repeated", o.Key)
		w.require(o.receipt.FirstID == r.FirstID, "%s made both job %d and job %d", o.Key, o.receipt.FirstID, r.FirstID)
	}
	o.receipt = &r
	w.promised = append(w.promised, o)
}

func (w *world) noteControl(c job.Control, ids []job.ID) (ask int) {
	w.asks++
	for _, id := range ids {
		j := w.job(id)
		j.asked[c.Action] = w.asks
		j.forced = j.forced || c.Action == job.Release && c.Force
		for _, t := range j.tries {
			if c.Action == job.Kill || c.Action == job.Retry {
				t.killed, t.retried = t.killed || c.Action == job.Kill, t.retried || c.Action == job.Retry
				t.waived = t.waived || c.Force || t.killed && w.site(t.site).down
			}
		}
	}
	return w.asks
}

func (w *world) noteEffect(c job.Control, ids []job.ID, ask int, e client.Effect) {
	if e.Changed > 0 {
		w.meet(string(c.Action), ids)
	}
	for _, id := range ids {
		if j := w.job(id); e.Changed == len(ids) || c.Action == job.Kill {
			j.granted[c.Action] = max(j.granted[c.Action], ask)
		}
	}
}

func (w *world) noteDrain(site string) (ask int) {
	w.asks++
	w.site(site).drained, w.site(site).drainAsk = false, w.asks
	return w.asks
}

func (w *world) noteDrained(site string, ask int, drained bool) {
	if s := w.site(site); drained && s.drainAsk == ask {
		w.meet("drain", site)
		s.drained = true
	}
}

// What sites and drivers do.

func (w *world) noteOutage(site string) {
	w.logf("%s is out of reach", site)
	w.site(site).down = true
	for _, t := range w.all {
		t.waived = t.waived || t.killed && t.site == site
	}
}

func (w *world) noteReturn(site string) {
	s := w.site(site)
	if s.down && w.tooLong(s) {
		w.meet("site back too late", site)
	} else if s.down {
		w.meet("site back in time", site)
	}
	s.down, s.absent = false, 0
}

func (w *world) tooLong(s *siteFacts) bool {
	return s.absent >= w.config.Migration.LostAfter && w.config.Migration.LostAfter > 0
}

func (w *world) noteStart(token job.Token) {
	w.logf("%s starts", token)
	t := w.try(token)
	w.require(!t.erased, "%s runs, and its job's history does not have it", token)
	w.require(t.starts == 0 || t.wiped, "%s runs twice", token)
	for _, other := range w.job(t.id).tries {
		w.require(!other.alive || !t.order.Template.InPlace() || other.waived || t.waived, "%s runs in place beside %s", token, other.token)
		if other.starts > 0 {
			w.met["run again"]++
		}
	}
	t.starts, t.alive, t.wiped = t.starts+1, true, false
}

func (w *world) noteExit(token job.Token, o job.Outcome) {
	w.logf("%s exits %v", token, shown{o})
	w.try(token).alive, w.try(token).exit = false, &o
}

func (w *world) noteReport(r job.Report) {
	t, o := w.try(r.Token), r.Outcome
	if t.stays = t.stays || r.Stays != ""; o == nil {
		return
	}
	switch t.outcome = o; {
	case o.Cancelled, o.Move != nil:
		t.excuse = "it was cut short"
	case o.Fault != nil && o.Fault.Blame != job.BlameJob:
		t.excuse = "its site failed it"
	case slices.Contains(t.order.Template.RetryOnExit, o.Exit.Code):
		t.excuse = "its template says so"
	}
}

func (w *world) publish(token job.Token) {
	t := w.try(token)
	w.require(t.fetched || t.published, "%s has won, and its outputs are gone", token)
	for _, other := range w.job(t.id).tries {
		w.require(other == t || !other.published || other.retried, "both %s and %s are published", other.token, token)
	}
	w.meet("published", token)
	t.fetched, t.published = false, true
}

// What the daemon does.

// stored returns a job's record on disk.
func (w *world) stored(id job.ID) *engine.Task {
	task, err := w.daemon.store.Task(id)
	if errors.Is(err, store.ErrNotFound) {
		return &engine.Task{}
	}
	w.check(err)
	return task
}

func attemptOf(task *engine.Task, token job.Token) *engine.Attempt {
	if i := slices.IndexFunc(task.Attempts, func(a *engine.Attempt) bool { return a.Token == token }); i >= 0 {
		return task.Attempts[i]
	}
	return nil
}

// checkOrder requires that the decision behind an order is on disk, and is a right one.
func (w *world) checkOrder(o job.Order) {
	t := w.try(o.Token)
	if t == nil && o.Verb == job.Run {
		t = &try{token: o.Token, site: o.Site, order: w.orders[o.Work.Template.Name], id: o.Work.Variables.JobID}
		t.ahead, t.forgottenAt = o.Work.Ahead, math.MaxInt
	}
	w.require(t != nil && t.site == o.Site, "%s was never sent to %s", o.Token, o.Site)
	task := w.stored(t.id)
	a := attemptOf(task, o.Token)
	over := a == nil || a.Phase == job.PhaseEnded
	switch o.Verb {
	case job.Forget:
		w.require(over, "%s is forgotten, and under way on disk", o.Token)
		w.noteEnd(t, a)
	case job.Run:
		w.require(a != nil, "%s is sent, and is not on disk", o.Token)
		w.require(w.try(o.Token) == nil || o.Work.Reached != "", "the token %s is used twice", o.Token)
		if w.try(o.Token) == nil {
			w.checkWork(t, o)
			w.checkPast(t, task, o.Work.Spare)
			w.admit(t, over)
		}
	case job.Publish:
		w.require(a != nil && a.Outcome != nil, "%s is to publish, and has not won on disk", o.Token)
	case job.Cancel:
		w.require(over || a.Killed, "%s is cancelled, and not killed on disk", o.Token)
	default:
	}
}

func (w *world) admit(t *try, over bool) {
	if over { // the step that made it ended it too, at its user's word
		t.excuse, t.waived = "it was withdrawn at once", true
	}
	j := w.job(t.id)
	w.tries[t.token], w.all, j.tries = t, append(w.all, t), append(j.tries, t)
}

func (w *world) noteEnd(t *try, a *engine.Attempt) {
	t.forgottenAt = w.asks
	if t.erased = a == nil; t.erased {
		w.require(t.starts == 0 || t.wiped, "%s has run, and its job's history does not have it", t.token)
		w.meet("turned away", t.token)
	} else {
		w.meet("ended by "+string(a.Reason()), t.token)
	}
}

// checkWork requires that a new attempt is the one that its user asked for, and may start.
func (w *world) checkWork(t *try, o job.Order) {
	j, index := w.job(t.id), o.Work.Variables.TaskID
	for _, a := range []job.Action{job.Kill, job.Hold, job.Stop} {
		w.require(!j.under(a), "%s is sent after its user's %s", t.token, a)
	}
	w.require(!t.order.Hold || j.asked[job.Release]+j.asked[job.Retry] > 0, "%s is sent, and was submitted held", t.token)
	w.require(!w.site(t.site).drained, "%s is sent to %s, which is drained", t.token, t.site)
	if array := t.order.Array; array != nil && array.Rows != nil {
		w.met["row"]++
		w.require(slices.Equal(o.Work.Variables.Row, array.Rows[index]), "%s has the row %q", t.token, o.Work.Variables.Row)
	}
	if o.Work.Ahead {
		w.met["ahead"]++
	}
	for _, d := range t.order.After {
		w.met["after "+string(d.Condition)]++
	}
	w.require(j.forced || w.allowed(t.order, index, w.result), "%s is sent before its parents allow", t.token)
}

// result returns the best exit that a job has brought home, outputs and all, or nil.
func (w *world) result(id job.ID) (exit *job.Exit) {
	for _, t := range w.job(id).tries {
		o := t.outcome
		home := t.published || len(t.order.Template.OutputFiles) == 0
		if home && o != nil && !o.Cancelled && o.Fault == nil && o.Move == nil && (exit == nil || o.Exit.Code == 0) {
			exit = o.Exit
		}
	}
	return exit
}

// allowed reports whether, by their results, the parents let the job at index start.
func (w *world) allowed(o *simOrder, index int, result func(job.ID) *job.Exit) bool {
	for i, d := range o.After {
		if o.orphaned && w.purged(o.parents[i]) {
			continue
		}
		ids := o.parents[i].ids()
		if d.Job != nil {
			ids = []job.ID{*d.Job}
		} else if d.Condition == job.AfterEach {
			ids = ids[index : index+1]
		}
		for _, id := range ids {
			if exit := result(id); exit == nil || exit.Code != 0 && d.Condition != job.AfterDone {
				return false
			}
		}
	}
	return true
}

// checkPast requires that each earlier attempt of a job was declared over, with good
// cause, unless the new one is a spare that races it.
func (w *world) checkPast(t *try, task *engine.Task, spare bool) {
	for _, past := range w.job(t.id).tries {
		if a := attemptOf(task, past.token); a != nil && a.Phase != job.PhaseEnded {
			w.require(spare && t.order.Template.Speculate, "%s is sent while %s is under way", t.token, past.token)
			w.meet("spare", t.token)
			past.excuse, t.excuse = "it raced", "it raced"
		}
		w.require(past.excuse != "" || past.retried, "%s is sent, and nothing was wrong with %s", t.token, past.token)
	}
}

// beginTurn excuses the staged attempts at sites that have been away for too long.
func (w *world) beginTurn() {
	for _, site := range w.sites {
		s := w.site(site.Name)
		if !s.down {
			continue
		}
		s.absent += max(0, w.now().Sub(w.lastTurn))
		for _, t := range w.all {
			if t.site == site.Name && w.tooLong(s) && !t.order.Template.InPlace() {
				t.excuse = "its site was out of reach"
			}
		}
	}
	w.lastTurn = w.now()
}

// endTurn requires that the drivers know of every kill and stop that was granted.
func (w *world) endTurn() {
	for _, l := range w.drivers.links {
		for _, a := range l.attempts {
			id := a.work.Variables.JobID
			w.require(!w.job(id).under(job.Kill) || a.halt == job.Cancel, "%s goes on after its user's kill", a.token)
			w.require(!w.job(id).under(job.Stop) || a.halt != "" || a.reported.Outcome != nil || a.mayPublish, "%s goes on after its user's stop", a.token)
			if l.down && w.daemon.engine.View(w.now(), id).State(id) == job.Held {
				w.met["stranded"]++
			}
		}
	}
}

// checkRecovery requires that a new daemon has every job that was acknowledged.
func (w *world) checkRecovery() {
	for _, o := range w.promised {
		if w.purged(o) {
			continue
		}
		stored, err := w.daemon.store.Submission(o.receipt.FirstID)
		w.require(err == nil && stored.Submission.Request.Key == o.Key, "%s was acknowledged as job %d, and is lost", o.Key, o.receipt.FirstID)
	}
	for _, t := range w.all {
		t.orphaned = t.fetched
	}
	for _, s := range w.sites {
		w.site(s.Name).down, w.site(s.Name).absent = false, 0
	}
}

// How it all ends.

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
	live, err := w.daemon.store.Live()
	w.check(err)
	w.require(len(live) == 0 && e.Unfinished() == 0, "jobs are still counted as unfinished")
	for i, s := range w.sites {
		books := e.Grid().Site(w.now(), s.Name)
		w.require(books.Waiting == 0 && books.Running == 0 && books.Cores == 0, "room is still taken at %s", s.Name)
		w.require(len(s.tasks) == 0 && len(w.drivers.links[i].attempts) == 0, "attempts are left at %s", s.Name)
	}
	for _, t := range w.all {
		w.require(!t.fetched || t.orphaned, "the hidden outputs of %s are left at home", t.token)
	}
	for _, o := range w.kept() {
		for _, id := range o.ids() {
			w.auditJob(o, id)
		}
	}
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
