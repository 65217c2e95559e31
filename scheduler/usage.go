package scheduler

import "github.com/gridwright/gridwright/internal/job"

// A standing is what an attempt's phase means for the books.
type standing int

const (
	absent standing = iota
	waiting
	running
)

func standingOf(p job.Phase) standing {
	switch p {
	case job.PhaseStageIn, job.PhaseQueued:
		return waiting
	case job.PhaseRunning:
		return running
	default:
		return absent
	}
}

// usage is what our jobs take at a site or in one of its queues.
type usage struct {
	waiting, running int
	cores, gpus      int
	memory           job.Megabytes
}

func (u *usage) jobs() int { return u.waiting + u.running }

func (u *usage) add(s standing, r job.Resources, sign int) {
	switch s {
	case absent:
		return
	case waiting:
		u.waiting += sign
	case running:
		u.running += sign
	}
	u.cores += sign * r.Cores
	u.gpus += sign * r.GPUs
	u.memory += job.Megabytes(sign) * r.Memory
}

// move takes a job that takes r from one standing to another.
func (u *usage) move(r job.Resources, was, is standing) {
	u.add(was, r, -1)
	u.add(is, r, +1)
}

// join adds another's figures, or takes them away.
func (u *usage) join(other usage, sign int) {
	u.waiting, u.running = u.waiting+sign*other.waiting, u.running+sign*other.running
	u.cores, u.gpus, u.memory = u.cores+sign*other.cores, u.gpus+sign*other.gpus, u.memory+job.Megabytes(sign)*other.memory
}

// firstWindow is how many jobs may at first wait in a queue that shows no idle
// cores. A busy cluster never shows any, so the only way in is to stand in
// line; the window grows as those jobs start.
const firstWindow = 2

// A load is one user's jobs in a queue.
type load struct {
	usage
	all    *crowd
	window int
	// doubted is set from when a job is taken back until one starts. A queue that
	// starts nothing may still report idle cores.
	doubted bool
	pace    pace
}
