package web

import (
	"context"
	"fmt"
	"html/template"
	"net/http"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

// stepsShown bounds the table of a run, and one with more has no Picture or Graph. A DAG may
// have 100,000 nodes.
const stepsShown = 200

type flowView struct {
	client.Flow
	Picture  template.HTML
	Graph    *jobGraph
	Controls controls
	List     jobList
}

func (d *Dashboard) flow(ctx context.Context, r *http.Request) (v flowView, err error) {
	id, err := parseID[client.FlowID](r.PathValue("id"))
	if err != nil {
		return v, err
	}
	if v.Flow, err = d.daemon.FlowHead(ctx, id, stepsShown); err != nil {
		return v, err
	}
	v.Controls = flowControls(v.Flow)
	if v.List, err = d.list(ctx, r, fmt.Sprint("/flows/", id), client.Filter{Flow: &id}); err != nil {
		return v, err
	}
	if len(v.Steps) > stepsShown { // from an older daemon
		v.Steps, v.MoreSteps = v.Steps[:stepsShown], len(v.Steps)-stepsShown
	}
	if v.MoreSteps > 0 {
		return v, nil
	}
	// One that is too tangled to lay out still has its table.
	if svg, err := tell.FlowGraph("The steps of "+tell.FlowName(id), v.Flow).SVG(); err == nil {
		v.Picture = template.HTML(svg) // drawing escapes its labels
	}
	v.Graph, err = d.graphOfSteps(ctx, v.Steps)
	return v, err
}

func (d *Dashboard) graphOfSteps(ctx context.Context, steps []client.FlowStep) (*jobGraph, error) {
	all := jobsOf(steps)
	if all.Empty() {
		return nil, nil
	}
	// Splits may have made an array for each of thousands of items.
	all.Jobs, all.Arrays = spread(all.Jobs, graphRows), spread(all.Arrays, graphRows)
	submissions, err := take(2*graphRows, d.daemon.Submissions(ctx, all, -1))
	if err != nil {
		return nil, err
	}
	return d.graph(ctx, submissions)
}

func jobsOf(steps []client.FlowStep) (all client.Selection) {
	for _, s := range steps {
		all.Jobs, all.Arrays = append(all.Jobs, s.Jobs...), append(all.Arrays, s.Arrays...)
	}
	return all
}

// spread returns at most so many of the values, evenly spaced.
func spread[T any](values []T, most int) (some []T) {
	for i := 0; i < len(values); i += stride(len(values), most) {
		some = append(some, values[i])
	}
	return some
}
