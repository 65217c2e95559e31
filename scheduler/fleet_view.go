package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
)

// A FleetView is a site's pilots as their user is shown them.
type FleetView struct {
	// Pilots has those that have not ended, oldest first, and then the last few that have.
	Pilots []PilotView
	// Trouble is the latest, until a pilot works. Until is when the pause after it
	// ends or has ended, and zero if it takes the user.
	Trouble string
	Until   time.Time
	// Command starts a pilot at the site by hand.
	Command []string
}

// A PilotView is one pilot. Its Age and Left are as of now.
type PilotView struct {
	pilot.Status
	// Tasks counts those that it holds, Used is what they take, and Done counts the
	// tasks that it has run to their end since the daemon started.
	Tasks, Done int
	Used        job.Resources
}

// A FleetSum counts a site's pilots, and the cores of those that take tasks.
type FleetSum struct{ Queued, Running, Slots, Free int }

// Fleet describes a site's pilots.
func (g *Grid) Fleet(now time.Time, name string) FleetView {
	s := g.site(name)
	f := &s.fleet
	v := FleetView{Trouble: s.pilotTrouble(), Command: f.command}
	if v.Trouble != "" && v.Trouble == f.troubleInFull() && !f.refused {
		v.Until = f.pausedUntil
	}
	for _, p := range slices.Concat(f.live, f.ended) {
		pv := PilotView{Status: p.Status, Tasks: p.usage.jobs(), Done: p.done}
		pv.Used = job.Resources{Cores: p.coresInUse(), GPUs: p.usage.gpus, Memory: p.usage.memory}
		if pv.Age, pv.Left = now.Sub(p.sentAt), 0; p.State != pilot.Ended {
			pv.Left = max(0, p.closesAt.Sub(now))
		}
		v.Pilots = append(v.Pilots, pv)
	}
	return v
}

func (s *site) pilotTrouble() string {
	switch f := &s.fleet; {
	case s.Pilots.Max == 0:
		return ""
	case f.unable != "":
		return f.unable
	case f.target == nil && s.link == linkUp && s.Pilots.Queue != "":
		return fmt.Sprintf("the site has no queue %q for its pilots", s.Pilots.Queue)
	default:
		return f.troubleInFull()
	}
}

// troubleInFull adds to a refusal what the queue's description shows of its cause.
func (f *fleet) troubleInFull() string {
	if !f.refused || !f.unfit {
		return f.trouble
	}
	key, cause, _ := strings.Cut(f.target.misfit(Need{Resources: f.shape}), ": the job ")
	if cause == "" {
		return f.trouble
	}
	return fmt.Sprintf("%s (a pilot %s; lower %s under pilots)", f.trouble, cause, strings.ToLower(key))
}

func (f *fleet) sum() (sum FleetSum) {
	for _, p := range f.live {
		switch {
		case p.State == pilot.Queued:
			sum.Queued++
		case p.queue != nil:
			sum.Running, sum.Slots, sum.Free = sum.Running+1, sum.Slots+p.Granted.Cores, sum.Free+max(0, p.idle())
		}
	}
	return sum
}

// outlook says how things stand for a job that waits for another pilot.
func (s *site) outlook(now time.Time) string {
	f, note := &s.fleet, ""
	sent, queued := f.sent, f.sum().Queued
	for _, p := range f.live {
		if p.State == pilot.Queued && note == "" && p.Note != "" {
			note = "; " + p.Note
		}
	}
	switch {
	case s.health(now) != Up:
		return s.view(now).Complaint(now)
	case f.refused, f.trouble != "" && queued == 0 && sent < s.Pilots.Max:
		return f.troubleInFull()
	case f.target.closed != "":
		return "the pilots' queue is " + f.target.closed
	case queued > 0:
		return fmt.Sprintf("%d of its pilots wait in the batch queue%s", queued, note)
	case sent >= s.Pilots.Max:
		return fmt.Sprintf("it has its max of %d pilots", s.Pilots.Max)
	case reached(s.jobs(), s.OwnJobs):
		return f.target.describe(now, tooManyOwn, f.shape)
	case reached(s.batchJobs(), s.MaxJobs):
		return f.target.describe(now, tooManyJobs, f.shape)
	case s.Pilots.Greedy && now.Before(f.nextRound):
		return fmt.Sprintf("the greedy rule sends more pilots in %s", job.Seconds(f.nextRound.Sub(now)/time.Second+1))
	}
	return "the job waits for a pilot to start"
}
