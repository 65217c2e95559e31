package binding

import (
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/gridwright/gridwright/drmaa"
)

const (
	allJobs = "DRMAA_JOB_IDS_SESSION_ALL"
	anyJob  = "DRMAA_JOB_IDS_SESSION_ANY"
	forever = -1
	// idSize is the room for an ID that is not known yet. It is asked for beforehand,
	// as a job whose ID could not be given would be lost to the caller.
	idSize = 16
)

func formatID(id drmaa.JobID) string { return strconv.FormatInt(int64(id), 10) }

func parseID(text string) (drmaa.JobID, error) {
	id, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, errorf(drmaa.ErrInvalidJob, "%.40q is not a job's ID", text)
	}
	return drmaa.JobID(id), nil
}

// within returns the context for a timeout in seconds.
func within(timeout int64) (context.Context, context.CancelFunc, error) {
	if timeout < forever {
		return nil, nil, errorf(drmaa.ErrInvalidArgument, "the timeout is %d; give seconds, or DRMAA_TIMEOUT_WAIT_FOREVER", timeout)
	}
	if timeout == forever || timeout > math.MaxInt64/int64(time.Second) {
		return context.Background(), func() {}, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(timeout)*time.Second)
	return ctx, cancel, nil
}

// submission returns the session and what it is to run.
func (l *Library) submission(h Handle) (*drmaa.Session, drmaa.JobTemplate, error) {
	s, err := l.session()
	if err != nil {
		return nil, drmaa.JobTemplate{}, err
	}
	t, err := l.templates.find(aTemplate, h)
	if err != nil {
		return nil, drmaa.JobTemplate{}, err
	}
	job, err := t.job(time.Now())
	return s, job, err
}

// Run submits a job.
func (l *Library) Run(out Buffer, h Handle) error {
	s, job, err := l.submission(h)
	if err != nil {
		return err
	}
	if err := out.holds(idSize); err != nil {
		return err
	}
	id, err := s.RunJob(context.Background(), job)
	if err != nil {
		return err
	}
	return out.putWhole(formatID(id))
}

// RunBulk submits a job for each index.
func (l *Library) RunBulk(out *Handle, h Handle, start, end, step int) error {
	if err := blank(out); err != nil {
		return err
	}
	s, job, err := l.submission(h)
	if err != nil {
		return err
	}
	ids, err := s.RunBulkJobs(context.Background(), job, start, end, step)
	if err != nil {
		return err
	}
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = formatID(id)
	}
	return l.newList(out, JobIDs, texts)
}

// sessionFor returns the session, for a call that is about a job.
func (l *Library) sessionFor(id *string) (*drmaa.Session, error) {
	s, err := l.session()
	if err == nil && id == nil {
		return nil, null("the job's ID")
	}
	return s, err
}

// Control applies an action to a job, or to all of the session's.
func (l *Library) Control(id *string, action int) error {
	s, err := l.sessionFor(id)
	if err != nil {
		return err
	}
	if *id == allJobs {
		return s.ControlAll(context.Background(), drmaa.Action(action))
	}
	job, err := parseID(*id)
	if err != nil {
		return err
	}
	return s.Control(context.Background(), job, drmaa.Action(action))
}

// JobPs gives a job's state.
func (l *Library) JobPs(id *string, out *int32) error {
	s, err := l.sessionFor(id)
	if err != nil {
		return err
	}
	job, err := parseID(*id)
	if err != nil {
		return err
	}
	state, err := s.JobPs(context.Background(), job)
	if err != nil {
		return err
	}
	return store(out, int32(state))
}

// Synchronize waits for jobs to end.
func (l *Library) Synchronize(ids []string, timeout int64, dispose bool) error {
	s, err := l.session()
	if err != nil {
		return err
	}
	if ids == nil {
		return null("the array of job IDs")
	}
	ctx, cancel, err := within(timeout)
	if err != nil {
		return err
	}
	defer cancel()
	named := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == allJobs })
	jobs := make([]drmaa.JobID, len(named))
	for i, id := range named {
		if jobs[i], err = parseID(id); err != nil {
			return err
		}
	}
	if len(named) < len(ids) {
		// Those that are named too may be another session's. None is reaped before all have ended.
		if err := s.Synchronize(ctx, jobs, false); err != nil {
			return err
		}
		if err := s.SynchronizeAll(ctx, dispose); err != nil {
			return err
		}
	}
	return s.Synchronize(ctx, jobs, dispose)
}

// Wait reaps a job, or any of the session's, and gives those results that are asked for.
func (l *Library) Wait(id *string, timeout int64, idOut Buffer, status *Status, usage *Handle) error {
	if usage != nil {
		*usage = 0
	}
	info, err := l.reap(id, timeout, idOut)
	if err != nil {
		return err
	}
	idOut.fill(formatID(info.ID))
	if status != nil {
		*status = statusOf(info)
	}
	if usage != nil {
		return l.newList(usage, Values, usageOf(info))
	}
	return nil
}

func (l *Library) reap(id *string, timeout int64, idOut Buffer) (info drmaa.JobInfo, err error) {
	s, err := l.sessionFor(id)
	if err != nil {
		return info, err
	}
	wait, size := s.WaitAny, idSize
	if *id != anyJob {
		job, err := parseID(*id)
		if err != nil {
			return info, err
		}
		wait, size = func(ctx context.Context) (drmaa.JobInfo, error) { return s.Wait(ctx, job) }, len(formatID(job))+1
	}
	if err := idOut.holds(size); idOut != nil && err != nil {
		return info, err
	}
	ctx, cancel, err := within(timeout)
	if err != nil {
		return info, err
	}
	defer cancel()
	return wait(ctx)
}
