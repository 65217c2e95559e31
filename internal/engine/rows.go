package engine

import (
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// The engine holds no array's rows. These are its part in a retry that changes some.

// Retries returns the jobs that a retry would set going, which must be in memory. A retry
// of a whole array also lets go those that its MAX_FAILURES holds.
func (e *Engine) Retries(now time.Time, c job.Control) map[job.ID]bool {
	ids := map[job.ID]bool{}
	for p := range e.picks(c.Selection) {
		g, i := p.group, p.index
		if e.allows(c, g, i) && e.refuse(now, c, g, i) == "" || !p.named && g.status(i) == halted {
			ids[g.id(i)] = true
		}
	}
	return ids
}

// DropCheckpoint has a job that waits for a site start from the beginning.
func (e *Engine) DropCheckpoint(id job.ID) {
	if t := e.tasks[id]; t != nil {
		t.Fresh = true
		e.save(t)
	}
}
