package agent

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/tether"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A relay is the part of a login node's agent that stands between the daemon and pilots.
// It decides nothing, and all that it knows is in the pilots' directories or their memories,
// so an agent on any login node can carry on from it.
type relay struct {
	agent *agent
	life  context.Context

	doorMu sync.Mutex
	door   *tether.Door
	listen string

	// Guarded by the agent's mutex.
	wards  map[job.PilotID]*ward
	serial int
	// session ends with the daemon's latest, and so do the tries at the site's set-up.
	session context.Context
	// briefing is nil until the site has been set up.
	briefing *wire.Briefing
	// launched is closed once the latest launch has been answered.
	launched chan struct{}
	// refusals counts the launches that the batch system has turned down.
	refusals int
}

// A ward is a pilot as its relay knows it, from its launch until nothing of it is left.
type ward struct {
	dir pilotDir
	// charter is zero for a pilot that its user has started.
	charter charter
	wake    chan struct{}

	// Guarded by the agent's mutex.
	status pilot.Status
	// closesAt is when its tasks must have ended, or zero.
	closesAt time.Time
	// conn and outbox are nil while it is out of touch.
	conn    tether.Conn
	outbox  *wire.Outbox
	ditto   wire.Ditto
	errands map[job.Token]*attempt
	// discharge is set once it is to leave.
	discharge *job.PilotOrder
	// launching is set until the batch system has answered, and settled once no task of its
	// can run any more.
	launching, settled bool
	// consoles is [wire.Muster.Consoles].
	consoles bool
	// stuck is set if its directory could not be removed.
	stuck bool
}

func (w *ward) sent() bool { return pilot.Serial(w.dir.id()) > 0 }

// needsAgent reports whether a pilot might be left in a queue, at work or on the disk if the
// agent left now.
func (w *ward) needsAgent() bool {
	switch {
	case w.status.State == pilot.Ended:
		return len(w.errands) == 0 && !w.stuck
	case w.discharge == nil:
		return w.launching
	}
	// One that is in touch has heard, and may take hours to finish its tasks.
	return !w.discharge.Gently || w.sent() && w.outbox == nil
}

func (w *ward) send(r wire.Request) {
	if w.outbox != nil {
		wire.Send(w.outbox, r)
	}
}

func (w *ward) current() pilot.Status {
	s := w.status
	if s.Age = max(0, time.Since(w.charter.SentAt)); !w.closesAt.IsZero() {
		s.Left = max(0, time.Until(w.closesAt))
	}
	return s
}

func newRelay(life context.Context, a *agent) *relay {
	return &relay{agent: a, life: life, wards: map[job.PilotID]*ward{}}
}

// resume begins a session. An agent on another login node may have had the last.
func (r *relay) resume(session context.Context, s wire.Settings) {
	r.locked(func() { r.session = session })
	if s.Remote() {
		return
	}
	if err := r.agent.postTerms(s); err != nil {
		slog.Warn("write the pilots' terms", "error", err)
	}
	serial, _ := load[int](r.agent.pilotSerial()) // absent until the first launch
	r.locked(func() { r.serial = max(r.serial, serial) })
	r.closeStaleDoor()
	r.muster()
}

// muster takes up the pilots that other agents have sent, or the user has started.
func (r *relay) muster() {
	entries, _ := os.ReadDir(r.agent.pilots()) // a site that can have none has no directory
	for _, e := range entries {
		if id := job.PilotID(e.Name()); pilot.Valid(id) {
			r.enrol(id)
		}
	}
	if r.any(func(w *ward) bool { return !w.settled }) {
		if err := r.openDoor(); err != nil {
			slog.Error("open a door for pilots", "error", err)
		}
	}
}

// enrol returns the ward that has a directory, or nil if there is none.
func (r *relay) enrol(id job.PilotID) (w *ward) {
	if r.locked(func() { w = r.wards[id] }); w != nil {
		return w
	}
	dir := r.agent.pilot(id)
	info, err := os.Stat(string(dir))
	if err != nil {
		return nil
	}
	c, err := load[charter](dir.charter())
	if err != nil {
		c.SentAt = info.ModTime()
	}
	handle, _ := load[batch.Handle](dir.batchJob().handle()) // absent if the submit's answer was lost
	r.locked(func() {
		if w = r.wards[id]; w != nil {
			return
		}
		w = r.add(dir, c)
		if w.status.Handle = string(handle); !w.sent() {
			w.status.State = pilot.Silent
		}
		r.tell(w)
		go r.watch(w, vigil{trail: trail{handle: handle}})
	})
	return w
}

// add is called with the lock held.
func (r *relay) add(dir pilotDir, c charter) *ward {
	w := &ward{dir: dir, charter: c, wake: make(chan struct{}, 1), errands: map[job.Token]*attempt{}}
	w.status = pilot.Status{ID: dir.id(), State: pilot.Queued, Queue: c.Queue, Asked: c.Asked}
	r.wards[dir.id()], r.serial = w, max(r.serial, pilot.Serial(dir.id()))
	return w
}

func (r *relay) locked(f func()) {
	r.agent.mu.Lock()
	defer r.agent.mu.Unlock()
	f()
}

func (r *relay) any(pass func(*ward) bool) bool {
	r.agent.mu.Lock()
	defer r.agent.mu.Unlock()
	for _, w := range r.wards {
		if pass(w) {
			return true
		}
	}
	return false
}

// tell sends the daemon a ward's status. It is called with the lock held.
func (r *relay) tell(w *ward) {
	if r.agent.outbox != nil {
		wire.Send(r.agent.outbox, wire.News{Pilots: &pilot.News{Pilots: []pilot.Status{w.current()}}})
	}
}

// roll returns the news that opens a session. It is called with the lock held.
func (r *relay) roll() *pilot.News {
	news := &pilot.News{Whole: true, Serial: r.serial, Command: []string{r.agent.program, "pilot", "run", "--dir", r.agent.root}}
	for _, w := range r.wards {
		news.Pilots = append(news.Pilots, w.current())
	}
	slices.SortFunc(news.Pilots, func(a, b pilot.Status) int { return cmp.Compare(b.Age, a.Age) })
	return news
}

// obey carries out a request if it is about a pilot or a task in one, and reports whether it is.
func (r *relay) obey(request wire.Request) bool {
	r.agent.mu.Lock()
	defer r.agent.mu.Unlock()
	switch t := r.agent.attempts[request.Token()]; {
	case t != nil && t.errand != nil:
		r.steer(t, request)
	case request.Trace != nil:
		r.trace(*request.Trace)
	case request.Launch != nil:
		r.launch(*request.Launch)
	case request.Discharge != nil:
		r.discharge(*request.Discharge)
	default:
		return false
	}
	return true
}

// discharge is called with the lock held.
func (r *relay) discharge(o job.PilotOrder) {
	if w := r.wards[o.ID]; w != nil {
		r.dischargeWard(w, o.Gently)
	} else if o.ID == "" {
		for _, w := range r.wards {
			r.dischargeWard(w, o.Gently)
		}
	}
}

// dischargeWard is called with the lock held.
func (r *relay) dischargeWard(w *ward, gently bool) {
	if w.settled || w.discharge != nil && !w.discharge.Gently {
		return
	}
	w.discharge = &job.PilotOrder{ID: w.dir.id(), Gently: gently}
	w.send(wire.Request{Discharge: w.discharge})
	r.leaving(w, farewell{Cause: pilot.Stopped})
	chans.Poke(w.wake)
}

// leaving notes why a ward takes no more tasks, unless that is known. It is called with the
// lock held.
func (r *relay) leaving(w *ward, f farewell) {
	if w.status.Cause == "" {
		w.status.State, w.status.Cause, w.status.Note = pilot.Leaving, f.Cause, f.Note
		r.tell(w)
	}
}
