package agent

import (
	"path/filepath"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// All functions here but [relay.start] are called with the agent's lock held.

// An errand is what a relay keeps for a task in a pilot.
type errand struct {
	ward *ward
	// The strongest request to end the task, and the latest to suspend or resume it. They
	// are repeated on each connection.
	halt, pause wire.Request
}

func (e *errand) pass(r wire.Request) {
	switch {
	case r.Freeze != "" || r.Thaw != "":
		e.pause = r
	case r.Revoke == "" || e.halt.Token() == "":
		e.halt = r
	}
	e.ward.send(r)
}

var unstarted = wire.Result{Cancelled: true}

// enter makes an attempt of a ward's.
func (r *relay) enter(w *ward, token job.Token) *attempt {
	t := &attempt{
		token: token, dir: w.dir.own().attempt(token), errand: &errand{ward: w}, done: make(chan struct{}),
		status: wire.Status{Token: token, Phase: job.PhaseStageIn},
	}
	r.agent.attempts[token], w.errands[token] = t, t
	return t
}

func (r *relay) conclude(t *attempt, result wire.Result) {
	r.agent.revise(t, wire.Status{Token: t.token, Phase: job.PhaseStageOut, Handle: t.errand.ward.status.Handle, Result: &result})
}

// wardFor returns a pilot's ward, or one that is long gone.
func (r *relay) wardFor(id job.PilotID) *ward {
	if w := r.wards[id]; w != nil {
		return w
	}
	return &ward{dir: r.agent.pilot("gone"), settled: true, errands: map[job.Token]*attempt{}}
}

// start passes a task on to its pilot. If that takes none just now, the task goes back.
func (r *relay) start(task *wire.Task) {
	r.locked(func() {
		if r.agent.attempts[task.Token] != nil {
			return
		}
		w := r.wardFor(task.Pilot)
		t := r.enter(w, task.Token)
		switch t.ahead = task.Ahead; {
		case w.outbox != nil && task.Interactive && !w.consoles:
			r.conclude(t, wire.Result{Fault: &job.Fault{Blame: job.BlameJob, Cause: wire.CauseNoConsole, Detail: olderPilot + "; gw pilot stop makes way for a new one"}})
		case w.outbox != nil && w.status.State == pilot.Running:
			w.send(wire.Request{Start: w.ditto.Pack(task)})
		case w.status.Link != "" || w.settled:
			r.conclude(t, unstarted)
		default: // it may have had the task from an earlier relay, and its muster will tell
		}
	})
}

// trace answers at once if the pilot has said all that it has, and else when it does.
func (r *relay) trace(q wire.Trace) {
	if r.agent.attempts[q.Token] != nil || !filepath.IsLocal(string(q.Token)) {
		return
	}
	w := r.wardFor(q.Pilot)
	if t := r.enter(w, q.Token); w.outbox != nil || w.settled {
		r.conclude(t, unstarted)
	}
}

func (r *relay) steer(t *attempt, request wire.Request) {
	w := t.errand.ward
	if request.Forget == "" {
		t.cancelled = t.cancelled || request.Cancel != ""
		t.errand.pass(request)
		return
	}
	// A pilot that does not hear this lists the task in its next muster, and the daemon says it again.
	w.send(request)
	if !t.over() {
		close(t.done)
	}
	delete(r.agent.attempts, t.token)
	if delete(w.errands, t.token); w.settled {
		chans.Poke(w.wake)
	}
}

func (r *relay) hear(w *ward, s wire.Status) {
	if t := w.errands[s.Token]; t != nil {
		s.Handle = w.status.Handle
		r.agent.revise(t, s)
	}
}

// learn is hear for a task that the relay may not know.
func (r *relay) learn(w *ward, s wire.Status) {
	if r.agent.attempts[s.Token] == nil && filepath.IsLocal(string(s.Token)) {
		r.enter(w, s.Token).status.Phase = "" // so that whatever it is, it is news
	}
	r.hear(w, s)
}

// reconcile takes all that a pilot has. The rest of its errands never reached it.
func (r *relay) reconcile(w *ward, statuses []wire.Status) {
	listed := make(map[job.Token]bool, len(statuses))
	for _, s := range statuses {
		listed[s.Token] = true
		r.learn(w, s)
	}
	for token, t := range w.errands {
		switch {
		case t.over():
		case !listed[token]:
			r.conclude(t, unstarted)
		default:
			for _, request := range [...]wire.Request{t.errand.pause, t.errand.halt} {
				if request.Token() != "" {
					w.send(request)
				}
			}
		}
	}
}

// estate returns what became of the tasks of a pilot that has ended. It needs no lock.
func (d pilotDir) estate(f farewell) ([]wire.Status, error) {
	live, err := readJournal(d.own().ofNode("journal"))
	var statuses []wire.Status
	for token, e := range live {
		if e.Result == nil {
			e.Result = new(givenBack(wire.Result{Checkpoint: d.own().attempt(token).latestCheckpoint()}, f))
		}
		statuses = append(statuses, wire.Status{Token: token, Phase: job.PhaseStageOut, Result: e.Result})
	}
	return statuses, err
}

// settle ends all of a ward's errands, by its estate.
func (r *relay) settle(w *ward, estate []wire.Status, f farewell) {
	w.settled = true
	r.leaving(w, f)
	r.unlink(w)
	for _, s := range estate {
		r.learn(w, s)
	}
	for _, t := range w.errands {
		if t.status.Phase == job.PhaseRunning { // its node took the end of the journal with it
			r.conclude(t, givenBack(wire.Result{Checkpoint: t.status.Checkpoint}, f))
		} else {
			r.conclude(t, unstarted)
		}
	}
}
