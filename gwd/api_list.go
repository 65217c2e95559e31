package gwd

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

// A list is made a page at a time, between steps, so that neither a long one nor
// a stalled reader holds up the loop. A page ends when its budget is spent: a job
// that is passed over costs 1, and anything that may read the store costs more.
const (
	pageBudget = 200_000
	readCost   = 400
)

// sendPages streams the items that next returns, until it says that there are no more.
func sendPages[T any](d *daemon, w *response, r *http.Request, next func(now time.Time) (items []T, more bool, err error)) error {
	w.Header().Set("Content-Type", "application/jsonl")
	for more := true; more; {
		items, err := read(r.Context(), d, func(now time.Time) (items []T, err error) {
			items, more, err = next(now)
			return items, err
		})
		if err != nil {
			return err
		}
		for _, item := range items {
			if err := send(w, item); err != nil {
				return err
			}
		}
	}
	return nil
}

// A span is the job IDs from one up to another.
type span struct{ from, to job.ID }

// spans returns the selected jobs in order and once each, or all jobs.
func (d *daemon) spans(r *http.Request, s job.Selection) ([]span, error) {
	return read(r.Context(), d, func(now time.Time) ([]span, error) {
		if s.Empty() {
			return []span{{0, d.engine.Counters().Job}}, nil
		}
		var spans []span
		for _, id := range s.Jobs {
			if err := d.checkJob(id); err != nil {
				return nil, err
			}
			spans = append(spans, span{id, id + 1})
		}
		for _, id := range s.Arrays {
			first, err := d.loadArray(id)
			if err != nil {
				return nil, err
			}
			spans = append(spans, span{first, d.engine.View(now, first).End()})
		}
		slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
		merged := spans[:1]
		for _, s := range spans[1:] {
			if last := &merged[len(merged)-1]; s.from <= last.to {
				last.to = max(last.to, s.to)
			} else {
				merged = append(merged, s)
			}
		}
		return merged, nil
	})
}

func (d *daemon) getJobs(w *response, r *http.Request) error {
	q, selection, err := query(r)
	if err != nil {
		return err
	}
	states, undismissed := q["state"], q.Get("undismissed") == "true"
	for _, s := range states {
		if !slices.Contains(job.States[:], job.State(s)) {
			return invalid(fmt.Errorf("there is no state %q; the states are %v", s, job.States))
		}
	}
	spans, err := d.spans(r, selection)
	if err != nil {
		return err
	}
	return sendPages(d, w, r, func(now time.Time) (jobs []client.Job, more bool, err error) {
		var v *engine.View
		for budget := pageBudget; budget > 0 && len(spans) > 0; budget-- {
			id := spans[0].from
			if spans[0].from++; id >= spans[0].to {
				spans = spans[1:]
				continue
			}
			if v == nil || id >= v.End() {
				budget -= readCost
				if v, err = d.view(now, id); err != nil {
					return nil, false, err
				}
			}
			if undismissed && v.Dismissed(id) || len(states) > 0 && !slices.Contains(states, string(v.State(id))) {
				continue
			}
			budget -= readCost
			t, err := d.task(v, id)
			if err != nil {
				return nil, false, err
			}
			jobs = append(jobs, describeJob(now, v, id, t))
		}
		return jobs, len(spans) > 0, nil
	})
}

func (d *daemon) getSubmissions(w *response, r *http.Request) error {
	q, selection, err := query(r)
	if err != nil {
		return err
	}
	// finished is how many more finished submissions to list. Below 0, all.
	finished := -1
	if q.Has("recent") {
		if finished, err = parseNumber[int]("recent", q.Get("recent")); err != nil {
			return err
		}
	}
	spans, err := d.spans(r, selection)
	if err != nil {
		return err
	}
	return sendPages(d, w, r, func(now time.Time) (list []client.Submission, more bool, err error) {
		for budget := pageBudget; budget > 0 && len(spans) > 0; budget -= 2 * readCost {
			last := &spans[len(spans)-1]
			id, ok := last.to-1, true
			if finished == 0 {
				if id, ok, err = d.store.LiveAtOrBelow(id); err != nil {
					return nil, false, err
				}
			}
			var v *engine.View
			if ok && last.to > last.from {
				if v, err = d.view(now, id); err != nil {
					return nil, false, err
				}
			}
			if v == nil || v.End() <= last.from {
				spans = spans[:len(spans)-1]
				continue
			}
			s, err := d.describeSubmission(now, v)
			if err != nil {
				return nil, false, err
			}
			if list = append(list, s); s.EndedAt != nil {
				finished--
			}
			spans = below(spans, v.First)
		}
		return list, len(spans) > 0, nil
	})
}

// below cuts ordered spans down to the IDs below limit.
func below(spans []span, limit job.ID) []span {
	for len(spans) > 0 && spans[len(spans)-1].from >= limit {
		spans = spans[:len(spans)-1]
	}
	if n := len(spans); n > 0 {
		spans[n-1].to = min(spans[n-1].to, limit)
	}
	return spans
}

// ofJob makes a handler of a function that describes the job in the path.
func ofJob[T any](d *daemon, describe func(time.Time, *engine.View, job.ID, *engine.Task) T) handler {
	return value(func(r *http.Request) (none T, err error) {
		id, err := parseNumber[job.ID]("job", r.PathValue("id"))
		if err != nil {
			return none, err
		}
		return read(r.Context(), d, func(now time.Time) (T, error) {
			v, t, err := d.inspect(now, id)
			if err != nil {
				return none, err
			}
			return describe(now, v, id, t), nil
		})
	})
}
