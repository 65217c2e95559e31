package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/gridwright/gridwright/client"
)

// How much the overview lists. Its cost so does not grow with the jobs.
const (
	unfinishedShown = 30
	finishedShown   = 10
	flowsShown      = 5
	sitesShown      = 10
)

type overviewView struct {
	Sites       []client.Host
	AllSites    int
	Flows       []client.Flow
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
	v.AllSites, v.Sites = len(v.Sites), foremost(v.Sites)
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
	if len(unfinished) == 0 {
		unfinished = finished[:min(1, len(finished))]
	}
	v.Graph, err = d.graph(ctx, unfinished)
	return v, err
}

// foremost returns the sites to show of many: those with the most of our jobs, and then
// as they are listed, which has the configured before the discovered.
func foremost(sites []client.Host) []client.Host {
	if len(sites) <= sitesShown {
		return sites // in an order that holds still
	}
	slices.SortStableFunc(sites, func(a, b client.Host) int { return cmp.Compare(b.Running+b.Waiting, a.Running+a.Waiting) })
	return sites[:sitesShown]
}
