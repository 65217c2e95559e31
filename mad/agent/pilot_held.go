package agent

import (
	"context"
	"errors"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
)

// Held describes a pilot that its user starts, in an allocation of their own.
type Held struct {
	// Dir is that of the site's agent.
	Dir string
	// Cores, Memory and Walltime, if not zero, replace what was granted. So does GPUs, unless it is nil.
	Cores    int
	Memory   job.Megabytes
	Walltime job.Seconds
	GPUs     *int
	// IdleTimeout is how long it stays with no task. With 0 it stays while a daemon does.
	IdleTimeout time.Duration
	// Scratch, if set, replaces the site's.
	Scratch string
	// Tell is called at its start, and whenever its state changes.
	Tell func(pilot.Status)
}

// Hold is the life of such a pilot. Ending ctx has it give its tasks back. The error is nil
// if it was idle, out of time or told to stop.
func Hold(ctx context.Context, h Held) error { return errors.ErrUnsupported }
