package web

import (
	"cmp"
	"context"
	"html/template"
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/report"
	"github.com/gridwright/gridwright/internal/tell"
)

// The most bars of a job graph, and the height of their plot in pixels.
const (
	graphRows   = 100
	graphHeight = 300
)

// A jobGraph has a bar for one job in every so many. A report reads them all, which takes
// seconds for a million; a sample costs the same at any size, and so can be live.
type jobGraph struct {
	SVG   template.HTML
	Every int
}

// graph draws the jobs of the submissions. It returns nil if there is nothing to see.
func (d *Dashboard) graph(ctx context.Context, submissions []client.Submission) (*jobGraph, error) {
	ids, every := sample(submissions, graphRows)
	if len(ids) == 0 {
		return nil, nil
	}
	page := report.NewPage(time.Now())
	for line, err := range d.daemon.Timelines(ctx, client.Filter{Selection: client.Selection{Jobs: ids}}) {
		if err != nil {
			return nil, err
		}
		page.Add(tell.Task(line), tell.Standing(line.Job))
	}
	bars := page.JobGraph()
	if bars == nil {
		return nil, nil
	}
	bars.Title, bars.Height, bars.PerRow, bars.Pixels = "", bars.Height*every, every, graphHeight
	return &jobGraph{template.HTML(bars.SVG()), every}, nil // drawing escapes its labels
}

// sample returns at most so many of the submissions' jobs, one in every so many by rising ID.
func sample(submissions []client.Submission, most int) (ids []client.JobID, every int) {
	total := 0
	for _, s := range submissions {
		total += s.Tally.Total
	}
	every = stride(total, most)
	byID := func(a, b client.Submission) int { return cmp.Compare(a.FirstID, b.FirstID) }
	next := 0
	for _, s := range slices.SortedFunc(slices.Values(submissions), byID) {
		for ; next < s.Tally.Total; next += every {
			ids = append(ids, s.FirstID+client.JobID(next))
		}
		next -= s.Tally.Total
	}
	return ids, every
}

// stride returns the least step that crosses n things in at most so many steps.
func stride(n, most int) int { return max(1, (n+most-1)/most) }
