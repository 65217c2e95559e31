package migration

import (
	"fmt"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

const (
	// assumedSpeedup is what a better rank is taken to mean where ranks are not both
	// positive, and so have no ratio.
	assumedSpeedup = 1.5
	// moveOverhead is what any move costs beyond its transfers and its wait.
	moveOverhead = 2 * time.Second
)

// Discovers reports whether the attempt still looks for a better queue.
func (a Attempt) Discovers() bool {
	until := a.Template.DiscoverUntil()
	return a.Running && a.Template.DiscoverEvery() > 0 && (until == 0 || a.Ran < until.Duration())
}

// Discovery moves a running attempt to a better-ranked host, if the time saved
// there is more than the work lost, the transfer and the wait. Rank is taken as
// speed, which is what it mostly stands for.
func Discovery(a Attempt, offers []Offer) (Decision, bool) {
	if !a.Discovers() {
		return Decision{}, false
	}
	to, ok := best(offers, byRank, func(o Offer) bool {
		return o.Site != a.Site && !o.Full && o.Rank > a.Rank && !a.shuns(o, job.ReasonDiscovery) && a.gain(o) > a.cost(o)
	})
	if !ok {
		return Decision{}, false
	}
	why := fmt.Sprintf("%s ranks %g against %g, which should save %s and cost %s", to.Site, to.Rank, a.Rank, seconds(a.gain(to)), seconds(a.cost(to)))
	return Decision{job.ReasonDiscovery, to, why}, true
}

// gain is the time that the rest of the job would save at o.
func (a Attempt) gain(o Offer) time.Duration {
	speedup := assumedSpeedup
	if a.Rank > 0 {
		speedup = o.Rank / a.Rank
	}
	return time.Duration(float64(a.remaining()) * (1 - 1/speedup))
}

// remaining guesses how much longer the attempt would run where it is: by its
// array's other tasks, else by its WALLTIME. With neither, a job that sets a
// threshold for moving early is taken to be a few times longer than that.
func (a Attempt) remaining() time.Duration {
	total := max(2*a.Ran, 4*a.Template.DiscoverUntil().Duration())
	if limit := a.Template.Resources().Walltime; a.Typical > 0 {
		total = a.Typical
	} else if limit > 0 {
		total = limit.Duration()
	}
	return max(0, total-a.Ran)
}

func (a Attempt) cost(o Offer) time.Duration {
	// The checkpoint goes home and out again, with the inputs.
	return a.workLost() + 2*a.Transfer + o.Wait + moveOverhead
}

// workLost is what a move makes the job do again. One that is told of the move
// saves all; one that is not has saved at some time within its interval.
func (a Attempt) workLost() time.Duration {
	t := a.Template
	switch {
	case !t.Checkpoints():
		return a.Ran
	case t.CheckpointSignal != "":
		return 0
	case t.CheckpointEvery() > 0:
		return min(a.Ran, t.CheckpointEvery().Duration())
	}
	return a.Ran / 2
}
