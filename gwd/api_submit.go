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

func readRequest(r *http.Request) (job.Request, error) {
	request, err := body[job.Request](r)
	if err != nil {
		return request, err
	}
	if err := request.Validate(); err != nil {
		return request, invalid(err)
	}
	return request, nil
}

func (d *daemon) postJobs(r *http.Request) (client.Receipt, error) {
	request, err := readRequest(r)
	if err != nil {
		return client.Receipt{}, err
	}
	var rows store.Rows
	if request.Array != nil {
		rows = store.PackRows(request.Array.Rows)
	}
	var receipt client.Receipt
	var class *scheduler.Class
	var sure bool
	warn := func(now time.Time) bool {
		grid := d.engine.Grid()
		receipt.Warnings = grid.Warnings(now, class)
		return grid.Settled(now) || grid.Matches(class) && !class.ReadsAttributes()
	}
	err = d.change(r.Context(), func(now time.Time) (err error) {
		if class, err = d.check(&request); err != nil {
			return err
		}
		s, err := d.submit(now, request, rows)
		if err != nil {
			return err
		}
		receipt = client.Receipt{ArrayID: arrayID(s), FirstID: s.First, Count: s.Request.Count()}
		sure = warn(now)
		return nil
	})
	if err != nil {
		return receipt, err
	}
	d.log.Info("submitted", "job", receipt.FirstID, "count", receipt.Count, "name", request.Template.Name)
	if !sure {
		// The job is safe. What to warn of shows only once the sites have answered.
		// One that some site can take does not wait long for the slowest.
		soon, cancel := context.WithTimeout(r.Context(), warningPatience)
		defer cancel()
		err = d.watch(soon, func(now time.Time, _ []job.ID) (bool, error) { return warn(now), nil })
		if errors.Is(err, context.DeadlineExceeded) {
			err = d.watch(r.Context(), func(now time.Time, _ []job.ID) (bool, error) {
				return warn(now) || d.engine.Grid().Matches(class), nil
			})
		}
	}
	return receipt, err
}

// check returns the class of a request's jobs, or why it is refused.
func (d *daemon) check(request *job.Request) (*scheduler.Class, error) {
	if err := d.loadParents(request.After); err != nil {
		return nil, err
	}
	class, err := d.engine.Check(request)
	if err != nil {
		return nil, invalid(err)
	}
	return class, nil
}

// submit takes a checked request, unless one with its key was taken before.
func (d *daemon) submit(now time.Time, request job.Request, rows store.Rows) (*engine.Submission, error) {
	switch first, err := d.firstOfRequest(request.Key); {
	case err == nil:
		v, err := d.view(now, first)
		if err != nil {
			return nil, err
		}
		return v.Submission, nil
	case !errors.Is(err, store.ErrNotFound):
		return nil, err
	}
	if err := d.store.Room(rows.Size()); err != nil {
		return nil, &client.Error{Code: client.Unavailable, Message: err.Error()}
	}
	s, err := d.engine.Submit(now, d.owner, request)
	if err != nil {
		return nil, invalid(err)
	}
	d.newRows[s.First], d.newKeys[request.Key] = rows, s.First
	return s, nil
}

func (d *daemon) firstOfRequest(key string) (job.ID, error) {
	if key == "" {
		return 0, store.ErrNotFound
	}
	if first, ok := d.newKeys[key]; ok {
		return first, nil
	}
	return d.store.FirstOfRequest(key)
}

func (d *daemon) postPreview(r *http.Request) (client.Preview, error) {
	request, err := readRequest(r)
	if err == nil {
		err = d.awaitFirstAnswers(r.Context())
	}
	if err != nil {
		return client.Preview{}, err
	}
	preview, err := read(r.Context(), d, func(now time.Time) (client.Preview, error) {
		class, err := d.check(&request)
		if err != nil {
			return client.Preview{}, err
		}
		grid := d.engine.Grid()
		return client.Preview{Queues: describeVerdicts(grid.Explain(now, class)), Warnings: grid.Warnings(now, class)}, nil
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
	s := engine.Submission{Owner: d.owner, Request: request}
	for _, m := range p.Queues {
		if !m.Match {
			continue
		}
		a := &engine.Attempt{Resources: request.Template.Resources()}
		a.Queue = m.Queue
		text, err := d.drivers.Script(ctx, m.Host, "TOKEN", s.Work(0, a))
		if err != nil {
			p.Warnings = append(p.Warnings, "cannot ask "+m.Host+" for its batch script: "+err.Error())
		} else if text != "" {
			p.Scripts = append(p.Scripts, client.Script{Host: m.Host, Queue: m.Queue, Text: text})
		}
	}
}
