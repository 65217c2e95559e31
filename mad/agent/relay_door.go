package agent

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/tether"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// openDoor lets pilots in, unless it has. An agent that has none listens to nobody.
func (r *relay) openDoor() (err error) {
	r.doorMu.Lock()
	defer r.doorMu.Unlock()
	if r.door != nil {
		return nil
	}
	r.listen = r.agent.site.current().Pilots.Listen
	door, err := tether.Open(r.life, r.agent.pilots(), r.listen)
	if err != nil {
		return err
	}
	if r.door = door; door.Trouble() != nil {
		slog.Warn("pilots must use the file system", "error", door.Trouble())
	}
	go func() {
		for conn, err := door.Accept(); err == nil; conn, err = door.Accept() {
			go r.converse(conn)
		}
	}()
	return nil
}

// inCharge reports whether a pilot that lives would come to this relay, and a daemon hear of it.
func (r *relay) inCharge() (yes bool) {
	r.locked(func() { yes = r.agent.outbox != nil })
	r.doorMu.Lock()
	defer r.doorMu.Unlock()
	return yes && r.door != nil && r.door.Current()
}

func (r *relay) close() {
	r.doorMu.Lock()
	defer r.doorMu.Unlock()
	if r.door != nil {
		_ = r.door.Close() // the agent is leaving in any case
	}
}

// briefing waits for the site's first set-up.
func (r *relay) briefing() wire.Request {
	ready, _ := r.agent.site.await(r.life) // which never ends
	return wire.Request{Brief: &wire.Briefing{Settings: r.agent.site.current(), Login: ready.env.login, SetUp: ready.env.setUp}}
}

// brief tells the pilots of a new set-up.
func (r *relay) brief() {
	briefing := r.briefing()
	r.locked(func() {
		for _, w := range r.wards {
			w.send(briefing)
		}
	})
}

// converse takes one pilot's news until its connection ends.
func (r *relay) converse(conn tether.Conn) {
	defer conn.Close()
	impatient := time.AfterFunc(greeting, func() { _ = conn.Close() })
	news := codec.NewReader(conn)
	m, err := codec.Next[wire.Muster](news)
	if impatient.Stop(); err != nil || !pilot.Valid(m.Pilot.ID) {
		return
	}
	w, briefing := r.enrol(m.Pilot.ID), r.briefing()
	outbox := wire.NewOutbox(conn)
	defer outbox.Close()
	var admitted bool
	r.locked(func() {
		if admitted = w != nil && !w.settled && m.Version == wire.Version; admitted {
			wire.Send(outbox, briefing)
			r.link(w, conn, outbox, m)
		}
	})
	if !admitted { // its tasks have gone to others, or it cannot be understood
		wire.Send(outbox, wire.Request{Discharge: &job.PilotOrder{ID: m.Pilot.ID}})
		<-outbox.Close()
		return
	}
	for err == nil {
		var n wire.News
		n, err = codec.Next[wire.News](news)
		r.locked(func() {
			switch {
			case w.outbox != outbox: // a later connection's muster says all
			case err != nil:
				r.unlink(w)
			case n.Status != nil:
				r.hear(w, *n.Status)
			case n.Pilots != nil && len(n.Pilots.Pilots) == 1:
				r.leaving(w, farewell{n.Pilots.Pilots[0].Cause, n.Pilots.Pilots[0].Note})
			}
		})
	}
}

// link takes a pilot's muster. It is called with the lock held.
func (r *relay) link(w *ward, conn tether.Conn, outbox *wire.Outbox, m wire.Muster) {
	if w.conn != nil {
		go w.conn.Close() //nolint:errcheck // the pilot has given it up
	}
	w.conn, w.outbox = conn, outbox
	s, own := &w.status, m.Pilot
	s.Handle, s.Queue = cmp.Or(s.Handle, own.Handle), cmp.Or(s.Queue, own.Queue)
	s.Node, s.Link, s.Granted, s.Attributes = own.Node, conn.Link(), own.Granted, own.Attributes
	for name := range overrides(r.agent.site.current(), "") { // the configuration wins
		delete(s.Attributes, name)
	}
	if own.Granted.Walltime > 0 {
		w.closesAt = time.Now().Add(own.Left)
	}
	if s.Cause == "" {
		s.State, s.Cause, s.Note = own.State, own.Cause, own.Note
	}
	r.tell(w)
	r.reconcile(w, m.Attempts)
	if w.discharge != nil {
		w.send(wire.Request{Discharge: w.discharge})
	}
	poke(w.wake)
}

// unlink is called with the lock held.
func (r *relay) unlink(w *ward) {
	if w.conn == nil {
		return
	}
	go w.conn.Close() //nolint:errcheck // nothing more is expected of it
	if w.conn, w.outbox = nil, nil; w.status.State == pilot.Running {
		w.status.State = pilot.Silent
		r.tell(w)
	}
	poke(w.wake)
}
