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
	SVG template.HTML
	sample
}

// graph draws the jobs of the submissions. It returns nil if there is nothing to see.
func (d *Dashboard) graph(ctx context.Context, submissions []client.Submission) (*jobGraph, error) {
	s := sampleOf(submissions, graphRows)
	if len(s.ids) == 0 {
		return nil, nil
	}
	page := report.NewPage(time.Now())
	for line, err := range d.daemon.Timelines(ctx, client.Filter{Selection: client.Selection{Jobs: s.ids}}) {
		if err != nil {
			return nil, err
		}
		page.Add(tell.Task(line), tell.Standing(line.Job))
	}
	bars := page.JobGraph()
	if bars == nil {
		return nil, nil
	}
	bars.Title, bars.Height, bars.PerRow, bars.Pixels = "", bars.Height*s.Every, s.Every, graphHeight
	return &jobGraph{template.HTML(bars.SVG()), s}, nil // drawing escapes its labels
}

// A sample is one in every so many of the jobs that are within reach, by rising ID.
type sample struct {
	ids                 []client.JobID
	Every, Reach, Total int
}

// sampleOf takes at most so many jobs. Tasks start in order, so it reaches only a little
// past as many as have started: the rest of a large array would be one grey slab.
func sampleOf(submissions []client.Submission, most int) (s sample) {
	reach := func(t client.Tally) int {
		if t.Total <= most {
			return t.Total
		}
		started := t.Total - t.Pending - t.Held - t.Killed
		return min(t.Total, max(started+started/4, most/4))
	}
	for _, sub := range submissions {
		s.Reach, s.Total = s.Reach+reach(sub.Tally), s.Total+sub.Tally.Total
	}
	s.Every = stride(s.Reach, most)
	byID := func(a, b client.Submission) int { return cmp.Compare(a.FirstID, b.FirstID) }
	next := 0
	for _, sub := range slices.SortedFunc(slices.Values(submissions), byID) {
		for ; next < reach(sub.Tally); next += s.Every {
			s.ids = append(s.ids, sub.FirstID+client.JobID(next))
		}
		next -= reach(sub.Tally)
	}
	return s
}

// stride returns the least step that crosses n things in at most so many steps.
func stride(n, most int) int { return max(1, (n+most-1)/most) }
