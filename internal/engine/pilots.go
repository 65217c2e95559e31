package engine

import (
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
)

// HearPilots takes news of a user's pilots at a site. It returns what has gone wrong with
// them, if that is news too.
func (e *Engine) HearPilots(now time.Time, id job.UID, site string, news pilot.News) (trouble string) {
	return ""
}

// StopPilot has one of a user's pilots leave: gently, or giving its tasks back. It fails if
// the site has no such pilot, or is out of reach.
func (e *Engine) StopPilot(id job.UID, site string, p job.PilotID, gently bool) error { return nil }
