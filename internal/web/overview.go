package web

import (
	"context"
	"net/http"
	"slices"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

// How much the overview lists. Its cost so does not grow with the jobs.
const (
	unfinishedShown = 30
	finishedShown   = 10
	flowsShown      = 5
	sitesShown      = 10
)

type overviewView struct {
	Sites    []client.Host
	AllSites int
	// Unfinished counts only the jobs that the user may see.
	Unfinished int
	Flows      []client.Flow
	// Submissions leaves out the steps of those.
	Submissions []client.Submission
	// Crowded is set if there may be more unfinished submissions.
	Crowded bool
	// Graph is of the unfinished submissions, or else of the latest.
	Graph *jobGraph
}

func (d *Dashboard) overview(ctx context.Context, _ *http.Request) (v overviewView, err error) {
	if v.Sites, err = d.daemon.Hosts(ctx); err != nil {
		return v, err
	}
	// A few keep their order, so that they hold still.
	if v.AllSites = len(v.Sites); v.AllSites > sitesShown {
		v.Sites = tell.ByInterest(v.Sites)[:sitesShown]
	}
	users, err := d.daemon.Users(ctx)
	if err != nil {
		return v, err
	}
	v.Unfinished = tell.Unfinished(users).Total
	if v.Flows, err = take(flowsShown, d.daemon.Flows(ctx, "")); err != nil {
		return v, err
	}
	if v.Submissions, err = take(unfinishedShown+finishedShown, d.daemon.Overview(ctx, unfinishedShown, finishedShown)); err != nil {
		return v, err
	}
	var unfinished, finished []client.Submission
	for _, s := range v.Submissions {
		if s.EndedAt == nil {
			unfinished = append(unfinished, s)
		} else {
			finished = append(finished, s)
		}
	}
	v.Submissions, v.Crowded = slices.Concat(unfinished, finished), len(unfinished) == unfinishedShown
	v.Submissions = slices.DeleteFunc(v.Submissions, func(s client.Submission) bool {
		return s.FlowID != nil && slices.ContainsFunc(v.Flows, func(f client.Flow) bool { return f.ID == *s.FlowID })
	})
	if len(unfinished) == 0 {
		unfinished = finished[:min(1, len(finished))]
	}
	v.Graph, err = d.graph(ctx, unfinished)
	return v, err
}
