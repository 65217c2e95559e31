package gwd

import (
	"errors"
	"net/http"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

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
		receipt.Warnings = append(receipt.Warnings, d.adviseOfPilots(&request, class)...)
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

// submit takes a valid request, unless one with its key was taken before.
func (d *daemon) submit(now time.Time, request job.Request, rows store.Rows) (*engine.Submission, error) {
	if earlier, err := d.repeated(now, request.Key); earlier != nil || err != nil {
		return earlier, err
	}
	if err := d.loadParents(request.After); err != nil {
		return nil, err
	}
	if err := d.store.Room(rows.Size()); err != nil {
		return nil, unavailable("%v", err)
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
