package gwd

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/workflow"
)

const (
	// bytesPerStep is a generous guess at what a step takes in the store, with its jobs.
	bytesPerStep = 2 << 10
	// maxReportedSteps bounds the work of a report on a workflow's progress.
	maxReportedSteps = 100
	flowPage         = 256
)

func readPlan(r *http.Request) (job.Plan, error) {
	sent, err := body[struct {
		job.Plan
		Steps sentSteps `json:"steps"`
	}](r)
	sent.Plan.Steps = make([]job.Step, len(sent.Steps))
	for i, s := range sent.Steps {
		sent.Plan.Steps[i] = *s
	}
	return sent.Plan, err
}

// sentSteps are pointers since steps are large, and a slice of them would be copied again
// and again as it grew.
type sentSteps []*job.Step

// UnmarshalJSON stops at the limit: three bytes of a request make a whole step.
func (steps *sentSteps) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if first, err := decoder.Token(); err != nil || first != nil && first != json.Delim('[') {
		return cmp.Or(err, errors.New("steps must be a list"))
	}
	for decoder.More() {
		var step *job.Step
		switch err := decoder.Decode(&step); {
		case err != nil:
			return err
		case step == nil:
			return errors.New("a step is null")
		case len(*steps) == workflow.MaxSteps:
			return fmt.Errorf("there are more steps than the limit of %d", workflow.MaxSteps)
		}
		*steps = append(*steps, step)
	}
	return nil
}

func (d *daemon) postFlows(r *http.Request) (flow client.Flow, err error) {
	plan, err := readPlan(r)
	if err != nil {
		return flow, err
	}
	prepared, err := engine.Prepare(&plan)
	if err != nil {
		return flow, invalid(err)
	}
	c := callerOf(r.Context())
	if err := c.permitPriority(plan.Priority); err != nil {
		return flow, err
	}
	plan.Key = c.scope(plan.Key)
	var id job.FlowID
	err = d.change(r.Context(), func(now time.Time) (err error) {
		id, err = d.startFlow(now, &plan, prepared, int(max(0, r.ContentLength)))
		return err
	})
	if err != nil {
		return flow, err
	}
	trailOf(r.Context()).started(id, &plan)
	var warnings []string
	err = d.awaitWarnings(r.Context(), func(now time.Time) (sure, matched bool) {
		warnings, sure, matched = d.warnOfFlow(now, prepared.Classes)
		return sure, matched
	})
	if err != nil {
		return flow, err
	}
	progress, err := read(r.Context(), d, func(time.Time) (engine.FlowProgress, error) { return d.flowSummary(id) })
	flow = describeFlow(progress)
	flow.Warnings = warnings
	return flow, err
}

// startFlow takes a plan of so many bytes, unless one with its key was taken before.
func (d *daemon) startFlow(now time.Time, plan *job.Plan, p *engine.Prepared, size int) (job.FlowID, error) {
	switch earlier, err := d.repeated(now, plan.Key); {
	case err != nil:
		return 0, err
	case earlier != nil && earlier.Part == nil:
		return 0, invalid(fmt.Errorf("the key is that of job %d, which is no workflow's", earlier.First))
	case earlier != nil:
		return earlier.Part.Flow, nil
	}
	if err := d.store.Room(2*size + bytesPerStep*len(plan.Steps)); err != nil {
		return 0, unavailable("%v", err)
	}
	first := d.engine.Counters().Job
	id, err := d.engine.StartFlow(now, d.caller.owner, p)
	if err != nil {
		return 0, invalid(err)
	}
	d.newKeys[plan.Key] = first
	return id, nil
}

func (d *daemon) getFlows(w *response, r *http.Request) error {
	source, below := r.URL.Query().Get("source"), job.FlowID(-1)
	return sendPages(d, w, r, func(now time.Time) (flows []client.Flow, more bool, err error) {
		if below < 0 {
			below = d.engine.Counters().Flow
		}
		page, err := d.store.FlowsBelow(below, flowPage)
		for _, p := range page {
			if below = p.ID; d.engine.HasFlow(p.ID) {
				p = d.engine.FlowView(p.ID).FlowProgress
			}
			if source == "" && d.caller.controls(p.Owner) || source == p.Source && d.caller.owns(p.Owner) {
				flow := describeFlow(p)
				if flow.State == client.FlowRunning && d.engine.HasFlow(p.ID) {
					d.estimateFlow(now, d.engine.FlowView(p.ID), &flow)
				}
				flows = append(flows, flow)
			}
		}
		return flows, len(page) == flowPage, err
	})
}

func (d *daemon) getFlow(w *response, r *http.Request) error {
	id, err := parseNumber[job.FlowID]("run", r.PathValue("id"))
	if err != nil {
		return err
	}
	most, err := limit(r.URL.Query(), "steps")
	if err != nil {
		return err
	}
	waits, seen := r.URL.Query().Get("wait") == "true", -1
	return sendProgress(d, w, r, func(now time.Time, _ []job.ID) (flow client.Flow, news, over bool, err error) {
		if err := d.loadFlow(id); err != nil {
			return flow, false, false, err
		}
		v := d.engine.FlowView(id)
		if v.Changes == seen {
			return flow, false, false, nil
		}
		seen, flow = v.Changes, describeFlow(v.FlowProgress)
		over = !waits || flow.State != client.FlowRunning
		flow.MoreSteps = max(0, v.Steps-most)
		for i := 0; i < min(v.Steps, most) && err == nil && (over || v.Steps <= maxReportedSteps); i++ {
			if flow.Steps = append(flow.Steps, countStep(v.Step(i))); over {
				err = d.detailStep(now, v.Step(i), &flow.Steps[i])
			}
		}
		if err == nil {
			d.estimateFlow(now, v, &flow)
		}
		return flow, true, over, err
	})
}

func (d *daemon) postCancelFlow(r *http.Request) (effect client.Effect, err error) {
	id, err := parseNumber[job.FlowID]("run", r.PathValue("id"))
	if err != nil {
		return effect, err
	}
	err = d.change(r.Context(), func(now time.Time) error {
		err := d.loadFlow(id)
		if err == nil {
			effect.Changed = d.engine.CancelFlow(now, id)
			trailOf(r.Context()).cancelled(d.engine.FlowView(id), effect.Changed)
		}
		return err
	})
	return effect, err
}
