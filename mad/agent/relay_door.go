package agent

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/tether"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// noPulse is how long a pilot may say nothing before its connection is cut.
const noPulse = 45 * time.Second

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

// closeStaleDoor makes way for a new door if pilots would not find this one, or the site is
// to listen elsewhere. Only word from the daemon calls for it, or two relays would vie.
func (r *relay) closeStaleDoor() {
	r.doorMu.Lock()
	defer r.doorMu.Unlock()
	if r.door != nil && (r.listen != r.agent.site.current().Pilots.Listen || !r.door.Current()) {
		_ = r.door.Close() // its pilots come to the next
		r.door = nil
	}
}

// inCharge reports whether a pilot that lives would come to this relay.
func (r *relay) inCharge() bool {
	r.doorMu.Lock()
	defer r.doorMu.Unlock()
	return r.door != nil && r.door.Current()
}

// close hangs up once the daemon's last orders are out.
func (r *relay) close() {
	var sent []<-chan struct{}
	r.locked(func() {
		for _, w := range r.wards {
			if w.outbox != nil {
				sent = append(sent, w.outbox.Close())
			}
		}
	})
	patience, cancel := context.WithTimeout(r.life, lastWords)
	defer cancel()
	for _, done := range sent {
		select {
		case <-done:
		case <-patience.Done():
		}
	}
	r.doorMu.Lock()
	defer r.doorMu.Unlock()
	if r.door != nil {
		_ = r.door.Close() // the agent is leaving in any case
	}
}

// brief tells the pilots of a new set-up.
func (r *relay) brief() {
	ready, _ := r.agent.site.await(r.life) // which has just ended
	r.locked(func() {
		r.briefing = &wire.Briefing{Settings: r.agent.site.current(), Login: ready.env.login, SetUp: ready.env.setUp}
		for _, w := range r.wards {
			w.send(wire.Request{Brief: r.briefing})
		}
	})
}

// converse takes one pilot's news until its connection ends.
func (r *relay) converse(conn tether.Conn) {
	defer conn.Close()
	impatient := time.AfterFunc(noPulse, func() { _ = conn.Close() })
	defer impatient.Stop()
	news := codec.NewReader(conn)
	m, err := codec.Next[wire.Muster](news)
	if err != nil || !pilot.Valid(m.Pilot.ID) {
		return
	}
	w := r.enrol(m.Pilot.ID)
	outbox := wire.NewOutbox(conn)
	defer outbox.Close()
	var admitted bool
	r.locked(func() {
		if admitted = w != nil && !w.settled && m.Version == wire.Version; admitted {
			r.link(w, conn, outbox, m)
		}
	})
	if !admitted { // its tasks have gone to others, or it cannot be understood
		wire.Send(outbox, wire.Request{Discharge: &job.PilotOrder{ID: m.Pilot.ID}})
		<-outbox.Close()
		return
	}
	for err == nil {
		impatient.Reset(noPulse)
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
	// A set-up that fails or hangs must not keep out the pilots that have tasks already.
	if w.conn, w.outbox, w.ditto = conn, outbox, (wire.Ditto{}); r.briefing != nil {
		w.send(wire.Request{Brief: r.briefing})
	}
	w.consoles = m.Consoles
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
	chans.Poke(w.wake)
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
	chans.Poke(w.wake)
}
