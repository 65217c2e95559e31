package gwd

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

// progressEvery bounds how often a waiting client hears of progress. The end is
// told at once.
const progressEvery = 100 * time.Millisecond

// A wait keeps count of a selection's jobs. After its first look, it looks only
// at the submissions that a step has touched.
type wait struct {
	client.Wait
	parts    map[job.ID]*waitPart // by the submission's first ID
	total    engine.Tally
	progress client.Progress
}

// A waitPart is the selected jobs of one submission.
type waitPart struct {
	whole bool
	ids   []job.ID
	tally engine.Tally
	// unrivalled is set if it has all of the submission's unsettled jobs.
	unrivalled bool
}

func (d *daemon) postWait(w *response, r *http.Request) error {
	request, err := body[client.Wait](r)
	if err != nil {
		return err
	}
	if request.Empty() {
		return invalid(errors.New("no job or array is named"))
	}
	request.Selection = distinct(request.Selection)
	wait := &wait{Wait: request}
	return sendProgress(d, w, r, func(now time.Time, touched []job.ID) (_ client.Progress, news, over bool, err error) {
		news, err = wait.update(d, now, touched)
		return wait.progress, news, wait.progress.Over, err
	})
}

// sendProgress runs look as a watcher, and sends the news that it gives until that is over.
func sendProgress[T any](d *daemon, w *response, r *http.Request, look func(now time.Time, touched []job.ID) (report T, news, over bool, err error)) error {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	var last T
	latest, ended := make(chan T, 1), make(chan error, 1)
	go func() {
		ended <- d.watch(ctx, func(now time.Time, touched []job.ID) (bool, error) {
			report, news, over, err := look(now, touched)
			if over {
				last = report
			} else if news && err == nil {
				replace(latest, report)
			}
			return over, err
		})
	}()

	w.Header().Set("Content-Type", "application/jsonl")
	news, rested := latest, (<-chan time.Time)(nil)
	for {
		select {
		case err := <-ended:
			if err != nil {
				return err
			}
			return send(w, last)
		case report := <-news:
			if err := errors.Join(send(w, report), w.flush()); err != nil {
				return err
			}
			news, rested = nil, time.After(progressEvery)
		case <-rested:
			news = latest
		}
	}
}

// replace puts v in a channel with room for one, in place of what is there. The
// caller is the only sender.
func replace[T any](c chan T, v T) {
	select {
	case <-c:
	default:
	}
	c <- v
}

func (w *wait) update(d *daemon, now time.Time, touched []job.ID) (changed bool, err error) {
	if touched == nil {
		if err := w.begin(d, now); err != nil {
			return false, err
		}
		touched = slices.Sorted(maps.Keys(w.parts))
	}
	for _, first := range touched {
		if part := w.parts[first]; part != nil {
			v, err := d.view(now, first)
			if err != nil {
				return false, err
			}
			w.recount(part, v)
			changed = true
		}
	}
	w.progress.Tally = client.Tally(w.total)
	w.progress.Over = w.total.Settled() == w.total.Total || w.progress.Job != nil
	if changed && !w.Any {
		w.progress.RemainingSeconds = w.remaining(d, now)
	}
	return changed, nil
}

// remaining has nothing to go by for a part of what is left of a submission.
func (w *wait) remaining(d *daemon, now time.Time) float64 {
	if len(w.parts) > maxEstimated {
		return 0
	}
	var open []job.ID
	for first, part := range w.parts {
		if unsettled(part.tally) == 0 {
			continue
		}
		if !part.unrivalled {
			return 0
		}
		open = append(open, first)
	}
	return d.remaining(now, open)
}

func (w *wait) begin(d *daemon, now time.Time) error {
	if err := d.loadSelection(w.Selection); err != nil {
		return err
	}
	w.parts = map[job.ID]*waitPart{}
	for _, id := range w.Arrays {
		first, _ := d.engine.FirstOf(id)
		w.parts[first] = &waitPart{whole: true}
	}
	for _, id := range w.Jobs {
		first := d.engine.View(now, id).First
		if w.parts[first] == nil {
			w.parts[first] = new(waitPart)
		}
		w.parts[first].ids = append(w.parts[first].ids, id)
	}
	return nil
}

func (w *wait) recount(part *waitPart, v *engine.View) {
	before, all := part.tally, v.Tally()
	if part.tally = all; !part.whole {
		part.tally = v.TallyOf(part.ids)
	}
	part.unrivalled = unsettled(part.tally) == unsettled(all)
	w.total = w.total.Plus(-1, before).Plus(+1, part.tally)
	if !w.Any || w.progress.Job != nil || part.tally.Settled() == before.Settled() {
		return
	}
	if i := slices.IndexFunc(part.ids, v.Settled); i >= 0 {
		w.progress.Job = &part.ids[i]
	} else if id, ok := v.FirstSettled(); ok && part.whole {
		w.progress.Job = &id
	}
}
