package scheduler

import (
	"fmt"
	"math"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// An obstacle is what keeps a job that fits a queue from going there now.
type obstacle int

const (
	none obstacle = iota
	unhealthy
	closed
	refused
	probing
	tooManyJobs
	tooManyWaiting
	tooManyOwn
	tooManyOwnWaiting
	windowFull
	noTime
	pilotsFull
	noCores // from here on, the end of one of our jobs may be all that it takes
	noMemory
	noGPUs
	kept // there is room, but it is reserved
)

func (q *queue) obstacle(now time.Time, r job.Resources) obstacle {
	barrier, shortfall := q.barrier(now), q.shortfall(now, r)
	if barrier == none || barrier != unhealthy && shortfall == refused {
		return shortfall
	}
	return barrier
}

// barrier returns the obstacle that stands before any job.
func (q *queue) barrier(now time.Time) obstacle {
	if q.crew != nil {
		return q.crewBarrier(now)
	}
	switch s := q.site; {
	case s.health(now) != Up:
		return unhealthy
	case q.closed != "":
		return closed
	case s.strikes > 0 && s.usage.waiting > 0:
		return probing
	case reached(s.batchJobs(), s.MaxJobs):
		return tooManyJobs
	case reached(s.jobs(), s.OwnJobs):
		return tooManyOwn
	case !s.Batch:
	case reached(s.usage.waiting, s.OwnQueued):
		return tooManyOwnWaiting
	// Others' jobs may wait for their own accounts' sake, and must not bar idle cores.
	case reached(s.all.waiting, s.MaxQueued) && (s.usage.waiting > 0 || q.idle == 0):
		return tooManyWaiting
	}
	return none
}

// crewBarrier leaves out the batch system's limits, which do not bind its pilots' tasks.
func (q *queue) crewBarrier(now time.Time) obstacle {
	switch s := q.site; {
	case !s.relays(now):
		return unhealthy
	case q.vacant():
		return closed
	case s.strikes > 0 && s.fleet.usage.waiting > 0:
		return probing
	case reached(s.jobs(), s.OwnJobs):
		return tooManyOwn
	}
	return none
}

func reached(n, limit int) bool { return limit > 0 && n >= limit }

// shortfall returns the obstacle that depends on what a job takes.
func (q *queue) shortfall(now time.Time, r job.Resources) obstacle {
	s := q.site
	if q.crew != nil {
		return none // that is each pilot's own
	}
	if len(s.refusals) > 0 {
		if _, ok := s.refused(now, q.name, r); ok {
			return refused
		}
	}
	switch {
	case s.Batch && !q.hasIdle(r.Cores) && q.load.waiting >= q.window(now):
		return windowFull
	case s.Batch:
		return none
	}
	short := lack(q.shape, q.load.all.usage, usage{}, r)
	if short == none && lack(q.shape, q.load.all.usage, q.spare(), r) != none {
		return kept
	}
	return short
}

// window returns how many of the user's jobs may wait in a batch queue that shows no idle cores.
// One whose waits are known need not earn that start by start.
func (q *queue) window(now time.Time) int {
	switch policy, known := &q.grid.pool.policy, &q.lore.full; {
	case policy.Eager:
		return math.MaxInt
	case policy.Learning && !q.load.doubted && known.trusted(now) && known.Never() < 1:
		return max(q.load.window, q.site.MaxQueued)
	}
	return q.load.window
}

// inOrder reports whether the queue lacks nothing but room to take r.
func (q *queue) inOrder(now time.Time, r job.Resources) bool {
	o := q.obstacle(now, r)
	return o != unhealthy && o != closed && o != refused || q.site.health(now) == Full
}

// lack returns what a machine or a pilot is short of, if it is to take r and still have
// spare left.
func lack(s shape, used, spare usage, r job.Resources) obstacle {
	switch {
	case r.GPUs > 0 && used.gpus+spare.gpus+r.GPUs > s.nodeGPUs:
		return noGPUs
	case r.Memory > 0 && s.nodeMemory > 0 && used.memory+spare.memory+r.Memory > s.nodeMemory:
		return noMemory
	case used.cores+spare.cores+r.Cores > s.cores:
		return noCores
	}
	return none
}

// describe puts an obstacle of the queue in words.
func (q *queue) describe(now time.Time, o obstacle, r job.Resources) string {
	s := q.site
	switch o {
	case unhealthy:
		return s.view(now).Complaint(now)
	case closed:
		return "the queue is " + q.closed
	case refused:
		words, _ := s.refused(now, q.name, r)
		return "the queue refuses such jobs: " + words
	case probing:
		return "the site gets one job at a time until one succeeds; its last failure was " + s.trouble
	case tooManyJobs:
		return fmt.Sprintf("the site holds max_jobs (%d) of our jobs", s.MaxJobs)
	case tooManyWaiting:
		return fmt.Sprintf("max_queued (%d) of our jobs wait there", s.MaxQueued)
	case tooManyOwn:
		return fmt.Sprintf("the site holds this user's max_jobs (%d)", s.OwnJobs)
	case tooManyOwnWaiting:
		return fmt.Sprintf("this user's max_queued (%d) jobs wait there", s.OwnQueued)
	case windowFull:
		return fmt.Sprintf("it shows too few idle cores, and %d of our jobs wait there", q.load.waiting)
	case noTime:
		return "its pilots have too little time left"
	case pilotsFull:
		return fmt.Sprintf("no pilot has room; %d of their %d cores are in use", q.coresInUse(), q.shape.cores)
	case noCores:
		return fmt.Sprintf("%d of its %d cores are in use", q.coresInUse(), q.shape.cores)
	case noMemory:
		return fmt.Sprintf("%s of its %s of memory are spoken for", q.load.all.memory, q.shape.nodeMemory)
	case noGPUs:
		return fmt.Sprintf("%d of its %d GPUs are in use", q.load.all.gpus, q.shape.nodeGPUs)
	case kept:
		return "what is free there is kept for a job that is ahead in line"
	case none:
	}
	return ""
}
