package scheduler

import (
	"slices"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/pilot"
)

const (
	// The pause after a pilot's failure doubles with each in a row.
	firstSetback, longestSetback = 5 * time.Second, 10 * time.Minute
	// After so many, jobs stop waiting for pilots.
	hopelessStrikes = 3
	// busyPause follows a batch system's word that it holds too many of our jobs.
	busyPause = time.Minute
	// A pilot that has lasted so long has not died at its start.
	probation = 30 * time.Second
	// A node on which a pilot has failed is avoided for so long, unless as many more have.
	avoidFor, maxAvoided = time.Hour, 16
)

const tooShort = "a pilot started with too little time left for the work"

// setbacks are what has lately gone wrong with a site's pilots. A fresh set-up clears them.
type setbacks struct {
	// before is the serial of the last pilot that was sent until then.
	before  int
	trouble string
	// refused is set if the batch system takes none of their shape.
	refused     bool
	strikes     int
	struckAt    time.Time
	pausedUntil time.Time
	avoided     []avoidance
	// doubted is set from when a pilot has long been queued until one starts. A queue that
	// starts nothing may still report idle cores.
	doubted bool
	// surplusAt is since when more pilots are queued than the work can use, or zero.
	surplusAt time.Time
	// nextRound is the greedy rule's, and zero before its first.
	nextRound time.Time
}

type avoidance struct {
	node  string
	until time.Time
}

func (f *fleet) pardon() { f.setbacks = setbacks{before: f.serial} }

func (s *setbacks) hopeless() bool { return s.refused || s.strikes >= hopelessStrikes }

// learn takes what the cause of a pilot's end says about the next.
func (s *setbacks) learn(now time.Time, p *flyer) {
	s.review(now, p)
	switch {
	case !p.sent():
	case p.Cause == pilot.Refused && pilot.Serial(p.ID) > s.before:
		s.refused, s.trouble = true, "the batch system refuses its pilots: "+p.Note
	case p.Cause == pilot.Busy:
		s.pausedUntil, s.trouble = now.Add(busyPause), "the batch system takes no more pilots for now: "+p.Note
	case p.Cause == pilot.Failed:
		s.strike(now, p, "a pilot has failed")
	case p.Cause == pilot.Killed && !p.proven:
		s.strike(now, p, "a pilot was killed before it had done any work")
	case p.Cause == pilot.Time && !p.proven:
		s.strike(now, p, tooShort)
	case p.Cause == pilot.Idle:
		s.prove(p)
	}
}

func (s *setbacks) strike(now time.Time, p *flyer, what string) {
	s.trouble = strings.TrimSuffix(what+": "+p.Note, ": ")
	if p.Cause == pilot.Failed && p.Node != "" {
		s.avoided = append(s.avoided[max(0, len(s.avoided)+1-maxAvoided):], avoidance{p.Node, now.Add(avoidFor)})
	}
	// Pilots that were out together fail together; that is one failure, not many.
	if s.strikes == 0 || p.sentAt.After(s.struckAt) {
		s.pausedUntil = now.Add(min(firstSetback<<min(s.strikes, banDoubling), longestSetback))
		s.strikes, s.struckAt = s.strikes+1, now
	}
}

// review proves a pilot that has outlived its probation.
func (s *setbacks) review(now time.Time, p *flyer) {
	if !p.proven && p.Cause != pilot.Failed && !p.startedAt.IsZero() && now.Sub(p.startedAt) >= probation {
		s.prove(p)
	}
}

// prove notes that a pilot works. That clears the failures from before it was sent.
func (s *setbacks) prove(p *flyer) {
	if !p.proven && p.sentAt.After(s.struckAt) && !s.refused && s.strikes > 0 {
		s.strikes, s.trouble, s.pausedUntil = 0, "", time.Time{}
	}
	p.proven = true
}

func (s *setbacks) avoid(now time.Time) (nodes []string) {
	for _, a := range s.avoided {
		if now.Before(a.until) && !slices.Contains(nodes, a.node) {
			nodes = append(nodes, a.node)
		}
	}
	return nodes
}
