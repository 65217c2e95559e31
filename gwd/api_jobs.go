package gwd

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

func (d *daemon) getJobs(w *response, r *http.Request) error {
	f, spans, err := d.jobQuery(r)
	switch {
	case err != nil:
		return err
	case r.URL.Query().Get("follow") == "true":
		return d.followJobs(w, r, f, spans)
	}
	return d.listJobs(w, r, f, spans)
}

// jobQuery returns a request's filter, and the spans of its selection.
func (d *daemon) jobQuery(r *http.Request) (f client.Filter, spans []engine.Span, err error) {
	q, selection, err := query(r)
	if err != nil {
		return f, nil, err
	}
	f = client.Filter{Selection: selection, Session: q.Get("session"), User: q.Get("user")}
	f.Failed, f.Undismissed = q.Get("failed") == "true", q.Get("undismissed") == "true"
	if f.FirstID, err = parseNumber[job.ID]("first_id", cmp.Or(q.Get("first_id"), "0")); err != nil {
		return f, nil, err
	}
	if err := callerOf(r.Context()).permitUser(f.User); err != nil {
		return f, nil, err
	}
	for _, s := range q["state"] {
		if f.States = append(f.States, job.State(s)); !slices.Contains(job.States[:], job.State(s)) {
			return f, nil, invalid(fmt.Errorf("there is no state %q; the states are %v", s, job.States))
		}
	}
	if err := job.CheckSession(f.Session); err != nil {
		return f, nil, invalid(err)
	}
	if q.Has("flow") {
		id, err := parseNumber[job.FlowID]("flow", q.Get("flow"))
		if f.Flow = &id; err != nil {
			return f, nil, err
		}
	}
	if f.From, err = parseBound(q, "from"); err != nil {
		return f, nil, invalid(err)
	}
	spans, err = d.spans(r, selection)
	return f, spans, err
}

// listJobs sends the jobs that pass f, whose selection is spans.
func (d *daemon) listJobs(w *response, r *http.Request, f client.Filter, spans []engine.Span) (err error) {
	if spans, err = d.narrow(r.Context(), f, spans); err != nil {
		return err
	}
	return d.sendJobs(w, r, f, spans)
}

// narrow returns fewer spans than those of f's selection, if the store has an index for f.
func (d *daemon) narrow(ctx context.Context, f client.Filter, spans []engine.Span) ([]engine.Span, error) {
	switch {
	case !f.Empty():
	case f.Flow != nil:
		return d.flowJobs(ctx, *f.Flow)
	case f.Session != "":
		return d.store.Session(f.Session)
	}
	return spans, nil
}

func (d *daemon) sendJobs(w *response, r *http.Request, f client.Filter, spans []engine.Span) error {
	return sendPages(d, w, r, func(now time.Time) (jobs []client.Job, more bool, err error) {
		spans, err = d.pageOfJobs(now, f, spans, func(v *engine.View, id job.ID, t *engine.Task, _ *int) (bool, error) {
			jobs = append(jobs, describeJob(now, v, id, t))
			return true, nil
		})
		return jobs, len(spans) > 0, err
	})
}

// A jobTaker adds a job to a page, and charges the budget for what else it reads. A job that
// it has not taken begins the next page.
type jobTaker func(v *engine.View, id job.ID, t *engine.Task, budget *int) (taken bool, err error)

// pageOfJobs offers take the first jobs of spans that pass f, and returns the rest.
func (d *daemon) pageOfJobs(now time.Time, f client.Filter, spans []engine.Span, take jobTaker) (rest []engine.Span, err error) {
	var v *engine.View
	spans = above(spans, f.FirstID)
	for budget := pageBudget; budget > 0 && len(spans) > 0; budget-- {
		id := spans[0].From
		if spans[0].From++; id >= spans[0].To {
			spans = spans[1:]
			continue
		}
		if v == nil || id >= v.End() {
			budget -= readCost
			if v, err = d.view(now, id); isHidden(err) {
				id, err = d.index().AtOrAbove(id)
				spans = above(spans, id)
			}
			if err != nil {
				return nil, err
			}
			if v == nil {
				continue
			}
			if !d.passesWhole(f, v) {
				spans = above(spans, v.End())
				continue
			}
		}
		if !passesTask(&f, v, id) {
			continue
		}
		budget -= readCost
		t, err := d.task(v, id)
		if err != nil {
			return nil, err
		}
		if taken, err := take(v, id, t, &budget); !taken {
			spans[0].From = id
			return spans, err
		}
	}
	return spans, nil
}

// passesWhole reports whether a submission passes f, its selection aside.
func (d *daemon) passesWhole(f client.Filter, v *engine.View) bool {
	return d.caller.lists(f.User, v.Owner) && !v.At.Before(f.From) &&
		(f.Session == "" || f.Session == v.Request.Session && d.caller.owns(v.Owner)) &&
		(f.Flow == nil || v.Part != nil && v.Part.Flow == *f.Flow)
}

// passesTask reports whether one of its jobs passes the rest. It is asked of each of a
// million, for which a copy of the filter would cost more than the answer.
func passesTask(f *client.Filter, v *engine.View, id job.ID) bool {
	return (len(f.States) == 0 || slices.Contains(f.States, v.State(id))) &&
		(!f.Failed || v.Failed(id)) && (!f.Undismissed || !v.Dismissed(id))
}

// followJobs sends the list, and then the jobs that change. Only their IDs wait for a
// slow reader, as spans, so it costs neither the loop's time nor memory without bound.
func (d *daemon) followJobs(w *response, r *http.Request, f client.Filter, spans []engine.Span) error {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	selected := slices.Clone(spans)
	if f.Empty() {
		selected = []engine.Span{{To: math.MaxInt64}}
	}
	begun, backlog, ended := make(chan job.ID, 1), make(chan []engine.Span, 1), make(chan error, 1)
	go func() {
		ended <- d.inbox.do(ctx, &call{eachStep: true, watch: func(now time.Time, touched []job.ID) (bool, error) {
			if touched == nil {
				begun <- d.engine.Counters().Job
			} else if changed := d.changedJobs(now, f, selected); len(changed) > 0 {
				select {
				case earlier := <-backlog:
					changed = append(earlier, changed...)
				default:
				}
				backlog <- merge(changed)
			}
			return false, nil
		}})
	}()
	var err error
	select {
	case err = <-ended:
	case end := <-begun: // from here on no change is missed
		if f.Empty() {
			spans = []engine.Span{{To: end}}
		}
		err = d.listJobs(w, r, f, spans)
	}
	for err == nil {
		if err = w.flush(); err != nil {
			break
		}
		select {
		case err = <-ended:
		case changed := <-backlog:
			err = d.sendJobs(w, r, f, changed)
		}
	}
	return err
}

// changedJobs returns the jobs that the last step changed, and that now pass f. For a caller
// who has had their part of the loop it looks at no single task, and leaves that to the pages.
func (d *daemon) changedJobs(now time.Time, f client.Filter, selected []engine.Span) (changed []engine.Span) {
	var v *engine.View
	hurried := d.caller.guest.owes(time.Now()) > 0
	for _, s := range d.changed {
		for ; s.From < s.To; s.From = v.End() {
			if v == nil || s.From < v.First || s.From >= v.End() {
				v = d.engine.View(now, s.From)
			}
			if !d.passesWhole(f, v) {
				continue
			}
			for part := range within(selected, engine.Span{From: s.From, To: min(s.To, v.End())}) {
				if hurried {
					changed = append(changed, part)
					continue
				}
				for id := part.From; id < part.To; id++ {
					if passesTask(&f, v, id) {
						changed = extend(changed, id)
					}
				}
			}
		}
	}
	return changed
}
