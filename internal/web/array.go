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

func (d *Dashboard) array(ctx context.Context, r *http.Request) (v arrayView, err error) {
	id, err := parseID[client.ArrayID](r.PathValue("id"))
	if err != nil {
		return v, err
	}
	selection := client.Selection{Arrays: []client.ArrayID{id}}
	found, err := take(1, d.daemon.Submissions(ctx, selection, -1))
	if err != nil {
		return v, err
	}
	if len(found) == 0 {
		return v, &client.Error{Code: client.UnknownArray, Message: fmt.Sprintf("array %d has just been purged", id)}
	}
	v.Submission = found[0]
	sites, err := d.daemon.Hosts(ctx)
	if err != nil {
		return v, err
	}
	v.Controls = arrayControls(v.Submission, sites)
	if v.Graph, err = d.graph(ctx, found); err != nil {
		return v, err
	}
	v.List, err = d.list(ctx, r, fmt.Sprint("/arrays/", id), client.Filter{Selection: selection})
	return v, err
}
