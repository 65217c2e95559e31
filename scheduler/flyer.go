package scheduler

import (
	"cmp"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
)

// A flyer is the books of one pilot.
type flyer struct {
	pilot.Status
	// closesAt, unless it is zero, is when its tasks must have ended.
	sentAt, startedAt, closesAt time.Time
	// queue is its crew's, while it takes tasks.
	queue *queue
	usage usage
	pace  pace
	done  int
	// listed is set while the fleet has it among the living.
	listed bool
	// proven is set once its end would say nothing against the next.
	proven    bool
	restUntil time.Time
	// reserved is kept free for the length of one cycle.
	reserved usage
	// watch is its site's as it was sent, until its wait is counted. prompt is set if it was
	// expected to start at once.
	watch  int
	prompt bool
}

func (p *flyer) sent() bool { return pilot.Serial(p.ID) > 0 }

// coming reports whether the pilot is about to take tasks, as far as anybody knows.
func (p *flyer) coming() bool {
	return p.sent() && (p.State == pilot.Queued || p.State == pilot.Silent)
}

// idle returns the pilot's free cores. It is negative if tasks wait there.
func (p *flyer) idle() int { return p.Granted.Cores - p.usage.cores }

// coresInUse leaves out those of the tasks that wait, if the pilot has said what it has.
func (p *flyer) coresInUse() int { return min(p.usage.cores, cmp.Or(p.Granted.Cores, p.usage.cores)) }

// lasts reports whether the pilot has the time for a task. One whose span is not known gets
// none of the last tenth of its life.
func (p *flyer) lasts(now time.Time, span time.Duration) bool {
	if p.closesAt.IsZero() {
		return true
	}
	return p.closesAt.Sub(now)-closingSlack >= cmp.Or(span, min(p.Granted.Walltime.Duration()/10, 5*time.Minute))
}

func (p *flyer) lack(r job.Resources) obstacle {
	return lack(shape{cores: p.Granted.Cores, nodeGPUs: p.Granted.GPUs, nodeMemory: p.Granted.Memory}, p.usage, p.reserved, r)
}

// shortOf sums the parts of the pilot's cores, GPUs and memory that must yet come free for r.
func (p *flyer) shortOf(r job.Resources) float64 {
	part := func(asked, taken, granted int) float64 {
		if asked == 0 {
			return 0
		}
		return fraction(float64(max(0, asked+taken-granted)), float64(granted))
	}
	taken := p.usage
	taken.join(p.reserved, +1)
	return part(r.Cores, taken.cores, p.Granted.Cores) + part(r.GPUs, taken.gpus, p.Granted.GPUs) +
		part(int(r.Memory), int(taken.memory), int(p.Granted.Memory))
}
