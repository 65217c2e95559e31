package gwd

import (
	"errors"
	"net/http"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
)

func (d *daemon) postPurge(r *http.Request) (client.Purged, error) {
	request, err := body[client.Purge](r)
	switch {
	case err != nil:
		return client.Purged{}, err
	case request.OlderThan < 0 || request.OlderThan > job.MaxDuration:
		return client.Purged{}, invalid(errors.New("older_than must be from 0 up to ten years"))
	case request.All && !request.Empty(), !request.All && request.Empty() && request.OlderThan == 0:
		return client.Purged{}, invalid(errors.New("give either jobs and arrays, or all, or older_than"))
	case request.AllUsers && callerOf(r.Context()).confined():
		return client.Purged{}, denied("only an administrator may purge the jobs of all users")
	}
	request.Selection = distinct(request.Selection)
	result, err := d.purge(r.Context(), &purge{Purge: request})
	trailOf(r.Context()).purged(request, result)
	if err != nil || request.DryRun || callerOf(r.Context()).confined() { // the store shrinks at its next upkeep
		return result, err
	}
	if err := d.reclaim(r.Context()); err != nil {
		result.Warnings = append(result.Warnings, "the store has not shrunk yet: "+err.Error())
	}
	return result, nil
}

func (d *daemon) getGone(r *http.Request) (gone job.Selection, err error) {
	_, asked, err := query(r)
	if err != nil {
		return gone, err
	}
	gone.Jobs, err = d.findPurged(r.Context(), asked.Jobs)
	return gone, err
}
