package scheduler

import (
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
)

// PilotTerms say which pilots a site is sent. With a Max of 0 it is sent none.
type PilotTerms struct {
	Max int
	// Queue is empty for the first that takes the shape.
	Queue string
	// Shape has 0 for Cores and Walltime that are to suit the queue, and for Memory that
	// the batch system chooses.
	Shape job.Resources
	// Greedy selects the published rule in place of our own.
	Greedy bool
}

// A FleetView is a site's pilots as their user is shown them.
type FleetView struct {
	// Pilots has those that have not ended, oldest first, and then the last few that have.
	Pilots []PilotView
	// Trouble says why no pilots are being sent, if something keeps them. Until is when
	// the next is tried, or zero if that takes the user.
	Trouble string
	Until   time.Time
	// Command starts a pilot at the site by hand.
	Command []string
}

// A PilotView is one pilot. Its Age and Left are as of now.
type PilotView struct {
	pilot.Status
	// Scope is what expressions read in it.
	Scope host.Attributes
	// Tasks counts those that it holds, Used is what they take, and Done counts the
	// tasks that it has run to their end since the daemon started.
	Tasks, Done int
	Used        job.Resources
}

// Fleet describes a site's pilots.
func (g *Grid) Fleet(now time.Time, site string) FleetView { return FleetView{} }
