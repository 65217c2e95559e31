package gwd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

// flowSummary returns as much of a run as takes no loading.
func (d *daemon) flowSummary(id job.FlowID) (p engine.FlowProgress, err error) {
	if id >= d.engine.Counters().Flow {
		return p, &client.Error{Code: client.UnknownFlow, Message: fmt.Sprintf("there is no run w%d of a workflow", id)}
	}
	if d.engine.HasFlow(id) {
		p = d.engine.FlowView(id).FlowProgress
	} else if p, err = d.store.FlowProgress(id); errors.Is(err, store.ErrNotFound) {
		return p, d.purged(client.UnknownFlow, "the workflow's run", int64(id))
	}
	return p, cmp.Or(err, d.caller.permit(p.Owner, "the workflow's run w", int64(id)))
}

// loadFlow fetches a run, with all of its submissions.
func (d *daemon) loadFlow(id job.FlowID) error {
	if _, err := d.flowSummary(id); err != nil || d.engine.HasFlow(id) {
		return err
	}
	absent := func(first job.ID) bool { return !d.engine.HasJob(first) }
	flow, err := d.store.Flow(id, absent, func(stored engine.Stored) error {
		_, err := d.engine.Adopt(stored)
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		return d.purged(client.UnknownFlow, "the workflow's run", int64(id))
	}
	if err != nil {
		return fmt.Errorf("read run w%d of a workflow: %w", id, err)
	}
	records, err := d.readTasks(d.engine.FlowRecords(flow))
	if err != nil {
		return err
	}
	return d.engine.AdoptFlow(flow, records)
}

// loadFlowsOf fetches the runs that a retry of some jobs would set going.
func (d *daemon) loadFlowsOf(s job.Selection) error {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(d.engine.FlowsOf(s)))) {
		if err := d.loadFlow(id); isPurged(err) {
			return invalid(fmt.Errorf("%w in part; run the workflow again instead", err))
		} else if err != nil {
			return err
		}
		if err := d.checkLatest(id); err != nil {
			return err
		}
	}
	return nil
}

// checkLatest refuses a run, which is in memory, if its source has had another since. It
// would write the same files, with commands and inputs that may be out of date.
func (d *daemon) checkLatest(id job.FlowID) error {
	run := d.engine.FlowView(id)
	for later := d.engine.Counters().Flow - 1; later > id; later-- {
		switch f, err := d.flowSummary(later); {
		case err != nil && !isHidden(err):
			return err
		case err == nil && f.Source == run.Source && f.Owner.User() == run.Owner.User():
			return invalid(fmt.Errorf("run w%d of %s has been replaced by w%d; retry the jobs of that, or run the file again", id, run.Source, later))
		}
	}
	return nil
}

// flowJobs returns the jobs that a run has so far.
func (d *daemon) flowJobs(ctx context.Context, id job.FlowID) ([]engine.Span, error) {
	// What is left of a run that was purged in part is still listed.
	if _, err := read(ctx, d, func(time.Time) (engine.FlowProgress, error) { return d.flowSummary(id) }); err != nil && !isPurged(err) {
		return nil, err
	}
	return d.store.FlowJobs(id)
}
