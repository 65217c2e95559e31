package gwd

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// warningPatience is enough for a site that is well to answer.
const warningPatience = 2 * time.Second

// readRequest also compiles the request's expressions, which the loop is spared for as
// long as the class is kept.
func readRequest(r *http.Request) (request job.Request, class *scheduler.Class, err error) {
	if request, err = body[job.Request](r); err != nil {
		return request, nil, err
	}
	if err = request.Validate(); err == nil {
		class, err = scheduler.NewClass(scheduler.NeedOf(&request.Template))
	}
	if err != nil {
		return request, nil, invalid(err)
	}
	c := callerOf(r.Context())
	request.Key = c.scope(request.Key)
	return request, class, c.permitPriority(request.Priority)
}

func (d *daemon) postJobs(r *http.Request) (client.Receipt, error) {
	request, class, err := readRequest(r)
	if err != nil {
		return client.Receipt{}, err
	}
	var rows store.Rows
	if request.Array != nil {
		rows = store.PackRows(request.Array.Rows)
	}
	var receipt client.Receipt
	var sure bool
	warn := func(now time.Time) (sure, matched bool) {
		receipt.Warnings, sure, matched = d.warnOf(now, class)
		return sure, matched
	}
	err = d.change(r.Context(), func(now time.Time) (err error) {
		s, err := d.submit(now, request, rows)
		if err != nil {
			return err
		}
		receipt = client.Receipt{ArrayID: arrayID(s), FirstID: s.First, Count: s.Request.Count()}
		sure, _ = warn(now)
		return nil
	})
	if err != nil {
		return receipt, err
	}
	trailOf(r.Context()).submitted(receipt, &request)
	if !sure {
		err = d.awaitWarnings(r.Context(), warn)
	}
	return receipt, err
}

// warnOf tells of what may keep a class's jobs from running. sure is set if no site's
// first answer could change that, and matched if some site can take them.
func (d *daemon) warnOf(now time.Time, class *scheduler.Class) (warnings []string, sure, matched bool) {
	grid := d.grid()
	matched = grid.Matches(class)
	return grid.Warnings(now, class), grid.Settled(now) || matched && !class.ReadsAttributes(), matched
}

// awaitWarnings calls warn until it is sure. What to warn of shows only once the sites have
// answered, but jobs that some site can take do not wait long for the slowest.
func (d *daemon) awaitWarnings(ctx context.Context, warn func(now time.Time) (sure, matched bool)) error {
	until := func(ctx context.Context, content bool) error {
		return d.watch(ctx, func(now time.Time, _ []job.ID) (bool, error) {
			sure, matched := warn(now)
			return sure || content && matched, nil
		})
	}
	soon, cancel := context.WithTimeout(ctx, warningPatience)
	defer cancel()
	if err := until(soon, false); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return until(ctx, true)
}

// submit takes a valid request, unless one with its key was taken before.
func (d *daemon) submit(now time.Time, request job.Request, rows store.Rows) (*engine.Submission, error) {
	if earlier, err := d.repeated(now, request.Key); earlier != nil || err != nil {
		return earlier, err
	}
	if err := d.loadParents(request.After); err != nil {
		return nil, err
	}
	if err := d.store.Room(rows.Size()); err != nil {
		return nil, &client.Error{Code: client.Unavailable, Message: err.Error()}
	}
	s, err := d.engine.Submit(now, d.caller.owner, request)
	if err != nil {
		return nil, invalid(err)
	}
	d.newRows[s.First], d.newKeys[request.Key] = rows, s.First
	return s, nil
}

// repeated returns the submission that was taken with a key, or nil.
func (d *daemon) repeated(now time.Time, key string) (_ *engine.Submission, err error) {
	if key == "" {
		return nil, nil
	}
	first, ok := d.newKeys[key]
	if !ok {
		first, err = d.store.FirstOfRequest(key)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	v, err := d.view(now, first)
	if err != nil {
		return nil, err
	}
	return v.Submission, nil
}

func (d *daemon) postPreview(r *http.Request) (client.Preview, error) {
	request, class, err := readRequest(r)
	if err == nil {
		err = d.awaitFirstAnswers(r.Context())
	}
	if err != nil {
		return client.Preview{}, err
	}
	preview, err := read(r.Context(), d, func(now time.Time) (client.Preview, error) {
		if err := d.loadParents(request.After); err != nil {
			return client.Preview{}, err
		}
		if err := d.engine.Check(now, d.caller.owner, &request); err != nil {
			return client.Preview{}, invalid(err)
		}
		grid := d.grid()
		return client.Preview{Queues: describeVerdicts(grid.Explain(now, class, 0)), Warnings: grid.Warnings(now, class)}, nil
	})
	if err == nil {
		d.addScripts(r.Context(), &preview, request)
	}
	return preview, err
}

// addScripts asks each matching site what its batch system would be sent.
func (d *daemon) addScripts(ctx context.Context, p *client.Preview, request job.Request) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	c := callerOf(ctx)
	t, err := d.lodge(ctx, c)
	if err != nil {
		p.Warnings = append(p.Warnings, err.Error())
		return
	}
	s := engine.Submission{Owner: c.owner, Request: request}
	for _, m := range p.Queues {
		if !m.Match || m.Pilots {
			continue
		}
		a := &engine.Attempt{Resources: request.Template.Resources()}
		a.Queue = m.Queue
		text, err := t.drivers.Script(ctx, m.Host, "TOKEN", s.Work(0, a))
		if err != nil {
			p.Warnings = append(p.Warnings, "cannot ask "+m.Host+" for its batch script: "+err.Error())
		} else if text != "" {
			p.Scripts = append(p.Scripts, client.Script{Host: m.Host, Queue: m.Queue, Text: text})
		}
	}
}
