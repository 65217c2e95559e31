package mad

import (
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A sight is how an attempt and its site stand at one instant.
type sight struct {
	link
	status     *wire.Status
	mayPublish bool
	saved      saved
	// halt is the strongest request to end the attempt, or the zero request.
	halt wire.Request
	// pause is the request to suspend or resume it, or the zero request.
	pause wire.Request
}

func (a *attempt) look() sight {
	a.site.mu.Lock()
	defer a.site.mu.Unlock()
	now := sight{link: a.site.link, status: a.status, mayPublish: a.mayPublish, saved: a.saved}
	switch {
	case a.cancelled(), a.expired:
		now.halt.Cancel = a.token
	case a.vacating:
		now.halt.Vacate = a.token
	case a.welcome.Err() != nil:
		now.halt.Revoke = a.token
	}
	// The end of its life ends the other contexts too, and must leave the job alone. It
	// shows first, so it is read last.
	if a.life.Err() != nil {
		now.halt = wire.Request{}
	}
	switch a.wish {
	case job.Freeze:
		now.pause.Freeze = a.token
	case job.Thaw:
		now.pause.Thaw = a.token
	default:
	}
	return now
}

// sleep waits until there may be something new to see.
func (a *attempt) sleep() error {
	select {
	case <-a.wake:
		return nil
	case <-a.life.Done():
		return a.life.Err()
	}
}

// suspension returns what has come of a Freeze.
func (s sight) suspension() wire.Suspension {
	if s.pause.Freeze != "" && s.session != nil && !s.session.freezes {
		return wire.Suspension{Refusal: olderAgent}
	}
	return s.status.Suspension
}

// A said is the last request of one kind, and the session that it was sent in.
type said struct {
	session *session
	request wire.Request
}

// say sends a request once in each session.
func (last *said) say(s *session, r wire.Request) {
	if now := (said{s, r}); s != nil && r != (wire.Request{}) && now != *last {
		*last = now
		s.send(r)
	}
}
