package scheduler

import (
	"math/bits"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// A History is what one queue has shown one user. It is part of the store's format.
type History struct {
	Site  string `json:"site"`
	Queue string `json:"queue"`
	// Waits holds the last few, oldest first.
	Waits []Wait `json:"waits,omitempty"`
	Speed Speed  `json:"speed,omitzero"`
	// Rate is the bytes a second at which files last moved to or from the site, or 0.
	Rate float64 `json:"rate,omitempty"`
}

// A Wait is the time that a job or a pilot has spent in a batch queue.
type Wait struct {
	// At is when it ended, in Unix seconds.
	At   int64         `json:"at"`
	For  time.Duration `json:"for"`
	Fate Fate          `json:"fate,omitempty"`
	// Idle is set if the queue showed the cores for it when it was sent.
	Idle bool `json:"idle,omitempty"`
	Size Size `json:"size,omitempty"`
	// Passed is set if it did not start, and a job that was sent no earlier did.
	Passed bool `json:"passed,omitempty"`
	// Excused is set if it is no fault of the queue that it did not start: it was no longer wanted
	// there, or stood behind the user's own work. It still shows that waits may be that long.
	Excused bool `json:"excused,omitempty"`
}

// A Size is shared by the jobs that ask a batch system for about as much.
type Size uint32

// SizeOf returns that of a job which takes r.
func SizeOf(r job.Resources) Size {
	const hour, gigabytes = 60 * 60, 4 << 10
	order := func(n int) Size { return Size(bits.Len(uint(max(0, n)))) }
	return order(r.Cores-1) | order(r.GPUs)<<8 | order(int(r.Walltime/hour))<<16 | order(int(r.Memory/gigabytes))<<24
}

// A Fate is how a wait has ended.
type Fate string

// The fates.
const (
	Started   Fate = ""
	Withdrawn Fate = "withdrawn" // we took it back, so it would have been longer
	Dropped   Fate = "dropped"   // the site lost it or failed it
	unended   Fate = "unended"   // it is never stored
)

// A Speed is the evidence of how fast a queue's cores are beside others'.
type Speed struct {
	// Log is the mean logarithm of the measurements, and Weight their worth as of At.
	Log    float64   `json:"log"`
	Weight float64   `json:"weight"`
	At     time.Time `json:"at"`
}

// A Recollection is how long a program took when it last ran. It is part of the store's format.
type Recollection struct {
	Program Program `json:"program"`
	// Work is the run time at a speed of 1.
	Work time.Duration `json:"work"`
}

// A Program is the hash of a command line as its template has it.
type Program uint64
