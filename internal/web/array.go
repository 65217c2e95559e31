package web

import (
	"context"
	"fmt"
	"net/http"

	"github.com/gridwright/gridwright/client"
)

type arrayView struct {
	client.Submission
	Controls controls
	Graph    *jobGraph
	List     jobList
}

// findArray returns the array in a request's path.
func (d *Dashboard) findArray(ctx context.Context, r *http.Request) (none client.Submission, err error) {
	id, err := parseID[client.ArrayID](r.PathValue("id"))
	if err != nil {
		return none, err
	}
	for s, err := range d.daemon.Submissions(ctx, client.Selection{Arrays: []client.ArrayID{id}}, -1) {
		return s, err
	}
	return none, &client.Error{Code: client.UnknownArray, Message: fmt.Sprintf("a%d has just been purged", id)}
}

// task is the view of the job that a command calls a0[5].
func (d *Dashboard) task(ctx context.Context, r *http.Request) (v jobView, err error) {
	s, err := d.findArray(ctx, r)
	if err != nil {
		return v, err
	}
	task, err := parseID[client.JobID](r.PathValue("task"))
	if err != nil || int(task) >= s.Tally.Total {
		return v, invalidf("the tasks of a%d are 0 to %d", *s.ArrayID, s.Tally.Total-1)
	}
	return d.explain(ctx, s.FirstID+task)
}

func (d *Dashboard) array(ctx context.Context, r *http.Request) (v arrayView, err error) {
	if v.Submission, err = d.findArray(ctx, r); err != nil {
		return v, err
	}
	sites, err := d.daemon.Hosts(ctx)
	if err != nil {
		return v, err
	}
	v.Controls = arrayControls(v.Submission, sites)
	if v.Graph, err = d.graph(ctx, []client.Submission{v.Submission}); err != nil {
		return v, err
	}
	v.List, err = d.list(ctx, r, fmt.Sprint("/arrays/", *v.ArrayID), client.Filter{Selection: client.Selection{Arrays: []client.ArrayID{*v.ArrayID}}})
	return v, err
}
