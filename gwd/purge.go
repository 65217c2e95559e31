package gwd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

// A purge is one request's way through the store, a page at a time. Pages run between
// steps, as reads do, so they see only what is stored, and work on a full disk too.
type purge struct {
	client.Purge
	result client.Purged
	// patient has the purge leave what a session has not seen.
	patient bool
	// by is the latest end of a submission that may go.
	by time.Time
	// from is where a purge that selects nothing goes on.
	from job.ID
	// named holds what is left of a selection's jobs, in order.
	named []engine.Span
	page  []*engine.Submission
}

func (d *daemon) purge(ctx context.Context, p *purge) (_ client.Purged, err error) {
	if p.by = time.Now().Add(-p.OlderThan.Duration()); p.OlderThan == 0 {
		p.by = p.by.Add(job.MaxDuration.Duration()) // whatever the clock has done
	}
	turn := p.turnAll
	if !p.Empty() {
		turn = p.turnNamed
		if p.named, err = d.unpurged(ctx, p.Selection); err != nil {
			return p.result, err
		}
	}
	left := unswept{}
	for more := true; more; {
		graves, err := read(ctx, d, func(now time.Time) (_ []store.Grave, err error) {
			p.page = p.page[:0]
			if more, err = turn(d, now); err != nil || p.DryRun {
				return nil, err
			}
			for _, sub := range p.page {
				trailOf(ctx).touches(sub.Owner)
			}
			return d.store.Purge(p.page)
		})
		if err == nil && len(graves) > 0 {
			d.log.Info("purged", "first", graves[0].First, "submissions", len(graves))
			err = d.sweep(ctx, graves, left)
		}
		if err != nil {
			return p.result, err
		}
	}
	return p.result, left.err()
}

// unpurged returns the spans of a selection, less the arrays that are purged already.
func (d *daemon) unpurged(ctx context.Context, s job.Selection) ([]engine.Span, error) {
	if callerOf(ctx).confined() { // an admin may name even what cannot be read
		if _, err := d.findPurged(ctx, s.Jobs); err != nil {
			return nil, err
		}
	}
	spans := spansOf(s.Jobs)
	return read(ctx, d, func(now time.Time) ([]engine.Span, error) {
		for _, id := range s.Jobs {
			if err := d.checkJob(id); err != nil {
				return nil, err
			}
		}
		for _, id := range s.Arrays {
			switch sub, err := d.arrayHead(now, id); {
			case err == nil:
				spans = append(spans, engine.Span{From: sub.First, To: sub.End()})
			case !isPurged(err):
				return nil, err
			}
		}
		return merge(spans), nil
	})
}

// arrayHead reads no states, so that an array whose states are damaged can be purged.
func (d *daemon) arrayHead(now time.Time, id job.ArrayID) (*engine.Submission, error) {
	first, err := d.firstOfArray(id)
	if err != nil {
		return nil, err
	}
	if d.engine.HasJob(first) {
		return d.engine.View(now, first).Submission, nil
	}
	return d.store.Head(first)
}

func (p *purge) turnAll(d *daemon, now time.Time) (more bool, err error) {
	var firsts []job.ID
	if firsts, p.from, more, err = d.store.Ended(p.from, p.by); err != nil {
		return false, err
	}
	for _, first := range firsts {
		sub, err := d.store.Head(first)
		if err != nil {
			return false, fmt.Errorf("read job %d: %w", first, err)
		}
		if !p.AllUsers && !d.caller.owns(sub.Owner) {
			continue
		}
		if p.patient && sub.Request.Session != "" {
			v, err := d.view(now, first)
			if err != nil {
				return false, err
			}
			if v.Unseen() {
				continue
			}
		}
		p.take(d, now, sub)
	}
	return more, nil
}

func (p *purge) turnNamed(d *daemon, now time.Time) (more bool, err error) {
	for n := 0; n < store.PurgePage && len(p.named) > 0; n++ {
		next := p.named[0]
		sub, err := d.store.Head(next.From)
		var end job.ID
		switch {
		case errors.Is(err, store.ErrNotFound):
			end, err = d.store.All().AtOrAbove(next.From)
		case err == nil:
			end, err = sub.End(), p.judge(d, now, sub, next)
		}
		if err != nil {
			return false, fmt.Errorf("read job %d: %w", next.From, err)
		}
		p.named = above(p.named, end)
	}
	return len(p.named) > 0, nil
}

// judge takes or refuses a submission, of which some jobs are named.
func (p *purge) judge(d *daemon, now time.Time, sub *engine.Submission, named engine.Span) error {
	progress, err := d.store.Progress(sub.First)
	if err != nil {
		return err
	}
	refusal := client.Refusal{Job: named.From}
	why, subject := "", "it"
	if _, named := slices.BinarySearch(p.Arrays, sub.Array); named {
		refusal.ArrayID = new(sub.Array)
	} else if sub.Array != engine.NoArray {
		subject = fmt.Sprintf("its array, a%d,", sub.Array)
	}
	switch {
	case named.From > sub.First || named.To < sub.End():
		why = subject + " can only be purged as a whole"
	case progress.EndedAt.IsZero():
		why = subject + " has not ended"
	case progress.EndedAt.After(p.by):
	case !p.take(d, now, sub):
		why = subject + " is a parent of jobs that have not ended"
	}
	if refusal.Reason = why; why != "" {
		p.result.Refusals = append(p.result.Refusals, refusal)
	}
	return nil
}

// take adds a finished submission to the page, unless unfinished ones depend on it.
func (p *purge) take(d *daemon, now time.Time, sub *engine.Submission) bool {
	if d.engine.HasJob(sub.First) && d.engine.View(now, sub.First).Dependants() > 0 {
		p.result.Kept += sub.Request.Count()
		return false
	}
	p.page = append(p.page, sub)
	if p.result.Changed += sub.Request.Count(); sub.Array == engine.NoArray {
		p.result.Jobs = append(p.result.Jobs, sub.First)
	} else {
		p.result.Arrays = append(p.result.Arrays, sub.Array)
	}
	return true
}
