package gwd

import (
	"context"
	"errors"
	"time"

	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// warningPatience is enough for a site that is well to answer.
const warningPatience = 2 * time.Second

// warnOf tells of what may keep a class's jobs from running. sure is set if no site's
// first answer could change that, and matched if some site can take them.
func (d *daemon) warnOf(now time.Time, class *scheduler.Class) (warnings []string, sure, matched bool) {
	grid := d.grid()
	matched = grid.Matches(class)
	return grid.Warnings(now, class), grid.Settled(now) || matched && !class.ReadsAttributes(), matched
}

// maxFlowWarnings is enough to show what is wrong.
const maxFlowWarnings = 5

// warnOfFlow is [daemon.warnOf] for the classes of a workflow.
func (d *daemon) warnOfFlow(now time.Time, classes []engine.Class) (warnings []string, sure, matched bool) {
	// A DAG may have a class for each node, and the first few will tell.
	const examined = 200
	sure, matched = true, true
	for _, c := range classes[:min(len(classes), examined)] {
		more, sureOfThis, matchesThis := d.warnOf(now, c.Class)
		sure, matched = sure && sureOfThis, matched && matchesThis
		for _, w := range more {
			warnings = append(warnings, c.Name+": "+w)
		}
	}
	return warnings[:min(len(warnings), maxFlowWarnings)], sure, matched
}

// awaitWarnings calls warn until it is sure. What to warn of shows only once the sites have
// answered, but jobs that some site can take do not wait long for the slowest.
func (d *daemon) awaitWarnings(ctx context.Context, warn func(now time.Time) (sure, matched bool)) error {
	until := func(ctx context.Context, content bool) error {
		return d.watch(ctx, func(now time.Time, _ []job.ID) (bool, error) {
			sure, matched := warn(now)
			return sure || content && matched, nil
		})
	}
	soon, cancel := context.WithTimeout(ctx, warningPatience)
	defer cancel()
	if err := until(soon, false); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return until(ctx, true)
}
