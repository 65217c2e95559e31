package gwd

import (
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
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
	// barren counts the pilots sent since a program or the daemon started.
	barren int
}

type jobFacts struct {
	tries []*try
	// asked holds the number of the last control of each kind, and granted that of the
	// last which the daemon has said it made.
	asked, granted map[job.Action]int
	// forced is set once its user has released it from its dependencies.
	forced bool
	// history is its attempts as they were last seen on disk.
	history []*engine.Attempt
}

// A try is the truth about one attempt.
type try struct {
	token job.Token
	site  string
	pilot job.PilotID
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
	// orphaned is set if a crash came between the storing of the attempt's end and the
	// order to forget it. The next daemon looks only for those of attempts that it resumes.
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
	// A hold can come too late for an attempt that is at a site, and a stop leaves one
	// running that has no checkpoint.
	return j.granted[a] > undone && !slices.ContainsFunc(j.tries, func(t *try) bool {
		return t.forgottenAt >= j.granted[a] && (a == job.Hold && t.starts > 0 || a == job.Stop && t.stays)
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
	w.barren = 0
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
