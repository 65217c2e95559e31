package gwd

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

// distinct puts a request's selection in order, with each ID once. Or else a few bytes more
// would have the loop go through a whole array again.
func distinct(s job.Selection) job.Selection {
	slices.Sort(s.Jobs)
	slices.Sort(s.Arrays)
	return job.Selection{Jobs: slices.Compact(s.Jobs), Arrays: slices.Compact(s.Arrays)}
}

// findPurged returns those of some ordered jobs that were purged. It fails as
// [daemon.findJob] does for any other cause, and takes the loop a page at a time.
func (d *daemon) findPurged(ctx context.Context, ids []job.ID) (purged []job.ID, err error) {
	for len(ids) > 0 && err == nil {
		err = d.between(ctx, func() error {
			for budget := pageBudget; budget > 0 && len(ids) > 0; budget-- {
				if !d.engine.HasJob(ids[0]) {
					budget -= readCost
				}
				end, err := d.findJob(ids[0])
				n, _ := slices.BinarySearch(ids, end)
				if isPurged(err) {
					purged = append(purged, ids[:n]...)
				} else if err != nil {
					return err
				}
				ids = ids[n:]
			}
			return nil
		})
	}
	return purged, err
}

// spans returns the jobs of an ordered selection, or all jobs.
func (d *daemon) spans(r *http.Request, s job.Selection) ([]engine.Span, error) {
	purged, err := d.findPurged(r.Context(), s.Jobs)
	if err != nil {
		return nil, err
	}
	spans := spansOf(s.Jobs)
	return read(r.Context(), d, func(now time.Time) ([]engine.Span, error) {
		switch {
		case s.Empty():
			return []engine.Span{{To: d.engine.Counters().Job}}, nil
		case len(purged) > 0:
			return nil, d.loadJob(purged[0])
		}
		for _, id := range s.Arrays {
			first, err := d.loadArray(id)
			if err != nil {
				return nil, err
			}
			spans = append(spans, engine.Span{From: first, To: d.engine.View(now, first).End()})
		}
		return merge(spans), nil
	})
}
