package mad

import (
	"maps"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/vet"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// Of pilots the drivers keep only what their nodes are like. The scheduler has their books, and
// each session begins with news of them all, which makes up for any order that was dropped.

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
	s.noteNodes(n)
	s.set.Emit(Event{Site: s.name, Pilots: n})
}

func (s *site) noteNodes(n *pilot.News) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.nodes
	if n.Whole {
		s.nodes = map[job.PilotID]host.Attributes{}
	}
	for _, p := range n.Pilots {
		switch {
		case p.State == pilot.Ended:
			delete(s.nodes, p.ID)
		case len(p.Attributes) > 0:
			s.nodes[p.ID] = p.Attributes
		default: // a new relay has yet to hear from it
			s.nodes[p.ID] = known[p.ID]
		}
	}
}

// hostOf returns h as a task in that pilot finds it, and as the scheduler has matched it.
func (s *site) hostOf(id job.PilotID, h *host.Host) *host.Host {
	if id == "" {
		return h
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	node := s.nodes[id]
	if len(node) == 0 {
		return h
	}
	there := *h
	there.Attributes = make(host.Attributes, len(h.Attributes)+len(node))
	maps.Copy(there.Attributes, h.Attributes)
	maps.Copy(there.Attributes, node)
	return &there
}
