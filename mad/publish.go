package mad

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// putInPlace publishes the files of an attempt that has won.
func (a *attempt) putInPlace(o job.Outcome) (*job.Outcome, error) {
	err := a.persist(a.life, job.PhasePublish, "outputs", func() error {
		a.plan().Expect(o.Passed)
		return a.delivery.Publish(a.life)
	})
	if len(o.Passed) > 0 && a.life.Err() == nil {
		a.record(o.Passed, err == nil)
	}
	switch unshipped := a.shipOutputs(o); {
	case a.life.Err() != nil:
		return nil, a.life.Err()
	case err != nil:
		a.discard()
		o.Fault = a.undelivered("cannot write an output", err)
	case errors.Is(unshipped, context.Canceled):
		o.Cancelled, o.Fault = true, nil
	case unshipped != nil:
		o.Fault = a.undelivered("cannot upload an output", unshipped)
	}
	if o.Fault == nil && len(o.Passed) == len(a.work.Stages) {
		for _, p := range o.Passed {
			o.Made = append(o.Made, p.Made...)
		}
	}
	o.Passed = nil
	return &o, nil
}

// record enters the stages that passed in their workflow's ledger. If their products could
// not all be published, it takes the earlier entries for those out of force.
func (a *attempt) record(passed []job.Passed, published bool) {
	files := a.site.set.files
	err := a.persist(a.life, job.PhasePublish, "record of the steps", func() error {
		if !published {
			return files.Revoke(&a.work)
		}
		return files.Record(&a.work, a.site.name, passed)
	})
	if err != nil && a.life.Err() == nil { // the results stand, and only a later run has more to do
		a.site.set.Log.Warn("write a workflow's ledger", "token", a.token, "error", err)
	}
}

// undelivered has the site keep files that could not be put in place here.
func (a *attempt) undelivered(cause string, err error) *job.Fault {
	fault := job.NewFault(job.BlameJob, cause, err)
	if s := a.look().session; s != nil {
		if path, err := s.ask(a.life, http.MethodPost, wire.RouteKeep+string(a.token), nil); err == nil {
			fault.Detail += fmt.Sprintf("; the job's files stay for a week on %s, in %s", a.site.name, path)
		}
	}
	return fault
}
