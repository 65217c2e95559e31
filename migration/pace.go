package migration

import "time"

const (
	// promptStart is the delay of a batch queue that has idle cores.
	promptStart = 2 * time.Second
	// untriedDelay stands for the delay of a queue that has started no job of ours.
	untriedDelay = 5 * time.Second
	// unknownWait is the wait at a queue that is full, and has started no job of ours.
	unknownWait = 1000 * time.Hour
)

// A Pace is what our own jobs have shown of how soon a batch queue starts one.
// A queue's word on its idle cores is no substitute: one that starts nothing may
// report them all. The zero value is a queue that has shown nothing.
type Pace struct {
	// Delay is the recent time from submit to start, if Measured.
	Delay    time.Duration
	Measured bool
	// Stall is the longest wait, since the last start, of a job that was taken back.
	Stall time.Duration
	// Oldest is the wait so far of our oldest job that is still there.
	Oldest time.Duration
}

// Started returns p after a job has started that waited for delay.
func (p Pace) Started(delay time.Duration) Pace {
	if p.Measured {
		delay = (3*p.Delay + delay) / 4
	}
	return Pace{Delay: delay, Measured: true, Oldest: p.Oldest}
}

// Abandoned returns p after a job has been taken back that had waited for so long.
func (p Pace) Abandoned(waited time.Duration) Pace {
	p.Stall = max(p.Stall, waited)
	return p
}

// Wait returns how long one more job is likely to wait. idle is set if the queue
// reports cores for it.
func (p Pace) Wait(idle bool) time.Duration {
	usual := unknownWait
	switch {
	case idle:
		usual = promptStart
	case p.Measured:
		usual = p.Delay
	}
	return max(usual, p.Stall, p.Oldest)
}

// grace is how long a job waits before it is worth asking whether it is stuck.
func (p Pace) grace() time.Duration {
	if !p.Measured {
		return 2 * untriedDelay
	}
	return 2 * max(p.Delay, promptStart/2)
}
