package gwd

import (
	"time"

	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

// recover loads the unfinished submissions, and has the drivers take up their
// attempts.
func (d *daemon) recover(now time.Time) error {
	counters, err := d.store.Counters()
	if err != nil {
		return err
	}
	d.engine = engine.New(d.store.Instance(), counters)
	firsts, err := d.store.Live()
	if err != nil {
		return err
	}
	var recorded []job.ID
	for _, first := range firsts {
		ids, err := d.adopt(first)
		if err != nil {
			return err
		}
		recorded = append(recorded, ids...)
		// A parent is older than its child, so an unfinished one is loaded by now.
		if err := d.loadParents(d.engine.View(now, first).Request.After); err != nil {
			return err
		}
	}
	tasks, err := d.readTasks(recorded)
	if err != nil {
		return err
	}
	drained, err := d.store.Drained()
	if err != nil {
		return err
	}
	if err := d.engine.Resume(tasks, drained); err != nil {
		return err
	}
	_, err = d.advance(now)
	return err
}
