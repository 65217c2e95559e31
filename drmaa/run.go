package drmaa

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/submit"
)

// RunJob submits a job. Once it returns, the job is on disk.
func (s *Session) RunJob(ctx context.Context, t JobTemplate) (JobID, error) {
	ids, err := s.run(ctx, &t, nil)
	if err != nil {
		return 0, err
	}
	return ids[0], nil
}

// RunBulkJobs submits a job for each index from start to end, in steps of step, and
// returns their IDs in that order. A job finds its index in place of [Index], and in
// the variable GW_PARAM. To gw, the jobs are one array.
func (s *Session) RunBulkJobs(ctx context.Context, t JobTemplate, start, end, step int) ([]JobID, error) {
	switch {
	case start < 0 || end < start || step < 1:
		return nil, ErrInvalidArgument.errorf("the indices from %d to %d by %d: they must start at 0 or above, and rise", start, end, step)
	case (end-start)/step >= job.MaxTasks:
		return nil, ErrInvalidArgument.errorf("the indices from %d to %d by %d are more than the limit of %d jobs", start, end, step, job.MaxTasks)
	}
	return s.run(ctx, &t, &client.Array{Count: (end-start)/step + 1, Start: int64(start), Step: int64(step)})
}

func (s *Session) run(ctx context.Context, t *JobTemplate, array *client.Array) (ids []JobID, err error) {
	err = s.change(ctx, func(ctx context.Context) error {
		flags, err := s.flags(ctx, t)
		if err != nil {
			return err
		}
		r := client.Request{Key: rand.Text(), Session: s.contact.session, Array: array}
		if err := t.describe(&r, flags, os.Environ()); err != nil {
			return err
		}
		ids, err = s.submit(ctx, r)
		return err
	})
	return ids, err
}

// flags returns those of the template's category, and then of its native specification.
func (s *Session) flags(ctx context.Context, t *JobTemplate) ([]string, error) {
	flags, err := submit.Split(indexed(t.NativeSpecification))
	if err != nil {
		return nil, ErrInvalidAttributeFormat.errorf("the native specification: %w", err)
	}
	if category := strings.TrimSpace(t.JobCategory); category != "" {
		flags = slices.Insert(flags, 0, "--preset="+category)
	}
	flags, err = submit.Expand(ctx, presets{s.daemon}, flags)
	if _, unanswered := errors.AsType[*Error](err); err != nil && !unanswered {
		return nil, ErrInvalidAttributeValue.errorf("the job category or native specification, which take the flags of gw submit: %w", err)
	}
	return flags, err
}

// presets gives the daemon's failures a code, which tells them from a mistake in the flags.
type presets struct{ daemon *client.Client }

func (p presets) Presets(ctx context.Context) ([]client.Preset, error) {
	all, err := ask(ctx, p.daemon.Presets)
	return all, coded(err)
}

func (s *Session) submit(ctx context.Context, r client.Request) (ids []JobID, err error) {
	admit := s.jobs.expect()
	defer func() { admit(ids) }()
	receipt, err := ask(ctx, func(ctx context.Context) (client.Receipt, error) { return s.daemon.Submit(ctx, r) })
	switch {
	case errors.Is(err, client.Invalid):
		return nil, &Error{ErrInvalidAttributeValue, err}
	case unknown(err), errors.Is(err, client.UnknownArray): // a dependency
		return nil, &Error{ErrDeniedByDRM, err}
	case err != nil:
		return nil, err
	}
	ids = make([]JobID, receipt.Count)
	for i := range ids {
		ids[i] = receipt.FirstID + JobID(i)
	}
	return ids, nil
}
