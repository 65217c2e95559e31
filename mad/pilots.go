package mad

import (
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/vet"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// The drivers keep nothing about pilots. The scheduler has their books, and each session
// begins with news of them all, which makes up for any order that was dropped.

// request passes an order about a pilot on, if the site is connected.
func (s *site) request(r wire.Request) {
	if session := s.currentLink().session; session != nil {
		session.send(r)
	}
}

func (s *site) hearPilots(n *pilot.News) {
	if err := vet.Pilots(n); err != nil {
		s.set.Log.Warn("bad news of pilots", "site", s.name, "error", err)
		return
	}
	s.set.Emit(Event{Site: s.name, Pilots: n})
}
