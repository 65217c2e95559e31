// Package migration owns the decision whether an attempt should move, where to,
// and why. Each rule is a pure function of an [Attempt] and the [Offer]s that it
// has; the engine gathers those and carries the decision out.
//
// The rules are [Suspension], [Discovery], [Performance], [Straggler], [User] and [Drain].
// docs/migration.md says what users see of them.
//
// It is a part of the daemon, not an API.
package migration

import (
	"cmp"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// An Attempt is what the rules know of one try of a job.
type Attempt struct {
	Template    *job.Template
	Site, Queue string
	// Rank is the job's rank of the queue that it is in, and Priority that of the site.
	Rank     float64
	Priority int
	// Waited is the time spent in a batch queue by an attempt that is still there,
	// and Pace is that queue's.
	Waited  time.Duration
	Pace    Pace
	Outlook Outlook
	// Running is set once the program has started, Ran ago.
	Running bool
	Ran     time.Duration
	// Transfer is the time that the attempt's staging took.
	Transfer time.Duration
	// Typical is the mean run time of the array's finished tasks, or 0.
	Typical time.Duration
	Starved bool
	// Left holds the places that the job's earlier attempts were moved from.
	Left []Departure
}

// An Outlook is what history says of an attempt that waits. What it does not say is 0.
type Outlook struct {
	// Timeout is the best one for the queue, and Rest how much longer the attempt should wait.
	Timeout, Rest time.Duration
	// Run is how long it would then take.
	Run time.Duration
	// Worth is the least saving for which a move is worth its trouble.
	Worth time.Duration
	// Stuck is set if its place in line is worth nothing.
	Stuck bool
}

// A Departure is a job's move away from a queue.
type Departure struct {
	Site, Queue string
	Reason      job.Reason
	Ago         time.Duration
	// Waited is how long it had stood in the queue.
	Waited time.Duration
}

// An Offer is a queue that matches the job and has room for it.
type Offer struct {
	Site, Queue string
	// Pilot is set if the room is in a pilot, which has left the queue's line behind.
	Pilot    job.PilotID
	Rank     float64
	Priority int
	// Wait is how long a job sent there now is likely to wait, and Run how long it would
	// then take, or 0.
	Wait, Run time.Duration
	// Full is set on a batch queue that has room only in its line. Unless its Wait is
	// Learned, that is then too weak a guess to give up much for.
	Full, Learned bool
}

// startsWithin reports whether a job sent to o would surely start within d.
func (o Offer) startsWithin(d time.Duration) bool { return !o.Full && o.Wait <= d }

// A Decision is a move to make.
type Decision struct {
	Reason job.Reason
	To     Offer
	// Why gives the figures behind it, in words.
	Why string
}

// How long a job keeps away from a place that it has left.
const (
	awayFromQueue = 10 * time.Minute
	awayFromSite  = time.Hour
)

// shuns reports whether going to o would be a step back. A job never returns to a
// site for its rank: ranks that read the load would have it go back and forth.
func (a Attempt) shuns(o Offer, reason job.Reason) bool {
	return slices.ContainsFunc(a.Left, func(d Departure) bool {
		switch {
		case d.Site != o.Site:
			return false
		case d.Reason == job.ReasonSuspension:
			return d.Queue == o.Queue && o.Pilot == "" && d.Ago < awayFromQueue
		case d.Reason == job.ReasonTimeLimit, d.Reason == job.ReasonStop:
			return false
		}
		return reason == job.ReasonDiscovery || d.Ago < awayFromSite
	})
}

// best returns the first offer in the given order among those that pass. Equal
// ones keep the order that they came in.
func best(offers []Offer, order func(a, b Offer) int, pass func(Offer) bool) (first Offer, found bool) {
	for _, o := range offers {
		if pass(o) && (!found || order(o, first) < 0) {
			first, found = o, true
		}
	}
	return first, found
}

func byRank(a, b Offer) int {
	return cmp.Or(cmp.Compare(b.Rank, a.Rank), cmp.Compare(a.Wait+a.Run, b.Wait+b.Run))
}
func byWait(a, b Offer) int { return cmp.Or(cmp.Compare(a.Wait, b.Wait), cmp.Compare(b.Rank, a.Rank)) }

// seconds rounds d for a sentence.
func seconds(d time.Duration) job.Seconds { return job.Seconds(d.Round(time.Second) / time.Second) }
