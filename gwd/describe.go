package gwd

import (
	"cmp"
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

// The functions here turn the engine's records into the API's types. What they
// return shares nothing that the engine may change.

// instant returns t in the local zone, or nil if it is zero.
func instant(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.Local())
}

func arrayID(s *engine.Submission) *job.ArrayID {
	if s.Array == engine.NoArray {
		return nil
	}
	return new(s.Array)
}

func flowID(s *engine.Submission) *job.FlowID {
	if s.Part == nil {
		return nil
	}
	return new(s.Part.Flow)
}

func exitOf(a *engine.Attempt) (code *int, signal string) {
	if a.Outcome == nil || a.Outcome.Exit == nil {
		return nil, ""
	}
	return new(a.Outcome.Exit.Code), a.Outcome.Exit.Signal
}

func describeJob(now time.Time, v *engine.View, id job.ID, t *engine.Task) client.Job {
	template := &v.Request.Template
	j := client.Job{
		ID:          id,
		ArrayID:     arrayID(v.Submission),
		Name:        template.Title(),
		User:        v.Owner.Name,
		State:       v.State(id),
		Reason:      v.Reason(id, t),
		Trouble:     v.Trouble(id, t),
		Priority:    v.Priority(t),
		Type:        cmp.Or(template.Type, job.Single),
		NP:          max(1, template.NP),
		Deadline:    template.Deadline,
		FlowID:      flowID(v.Submission),
		HeldBy:      v.Holder(id),
		Session:     v.Request.Session,
		Dismissed:   v.Dismissed(id),
		SubmittedAt: v.At.Local(),
	}
	if j.ArrayID != nil {
		j.TaskID = new(int(id - v.First))
	}
	if t != nil {
		j.Attempts = t.Dropped + len(t.Attempts)
		for _, a := range t.Attempts {
			queued, ran, transfer := a.Times(now)
			j.ExecSeconds += (queued + ran).Seconds()
			j.TransferSeconds += transfer.Seconds()
		}
	}
	a := t.Lead()
	switch {
	case j.State == job.Done && a == nil: // up to date
		j.ExitCode, j.EndedAt = new(0), instant(v.At)
	case j.State == job.Killed && (a == nil || !a.Killed):
		j.EndedAt = instant(cmp.Or(v.Progress().KilledAt, v.Request.NotAfter)) // killed while it waited here
	case a != nil && (a.Phase != job.PhaseEnded || j.State.Finished()):
		j.Host, j.Queue, j.Phase, j.Pilot = a.Site, a.Queue, a.Phase, a.Pilot
		j.Stays = a.Stays != "" && a.Phase != job.PhaseEnded
		j.Suspended = a.Suspended && j.State == job.Running
		j.StartedAt, j.EndedAt = instant(a.StartedAt), instant(a.EndedAt)
		if o := a.Outcome; j.State.Finished() && o.Exit != nil {
			j.ExitCode, j.Signal = exitOf(a)
			j.CoreDumped = o.Exit.Core
			j.Usage = &client.Usage{WallSeconds: o.Ran.Seconds(), UserSeconds: o.Usage.User.Seconds(), SystemSeconds: o.Usage.System.Seconds(), MaxRSSBytes: o.Usage.MaxRSS}
		}
	}
	return j
}

func describeHistory(_ time.Time, _ *engine.View, _ job.ID, t *engine.Task) []client.Attempt {
	history := []client.Attempt{}
	if t == nil {
		return history
	}
	for _, a := range t.Attempts {
		described := client.Attempt{
			Host:         a.Site,
			Queue:        a.Queue,
			Pilot:        a.Pilot,
			Handle:       a.Handle,
			Phase:        a.Phase,
			Cores:        a.Resources.Cores,
			GPUs:         a.Resources.GPUs,
			Reason:       string(a.Reason()),
			Ahead:        a.Ahead,
			Beaten:       a.Beaten,
			Detail:       detail(a),
			CheckpointAt: instant(a.CheckpointAt),
			DispatchedAt: a.DispatchedAt.Local(),
			QueuedAt:     instant(a.QueuedAt),
			StartedAt:    instant(a.StartedAt),
			ExitedAt:     instant(a.ExitedAt),
			EndedAt:      instant(a.EndedAt),
		}
		described.ExitCode, described.Signal = exitOf(a)
		history = append(history, described)
	}
	return history
}

// describeWhole leaves out a single job's own description.
func describeWhole(v *engine.View) client.Submission {
	template, progress := &v.Request.Template, v.Progress()
	s := client.Submission{
		ArrayID:     arrayID(v.Submission),
		FirstID:     v.First,
		Name:        template.Title(),
		User:        v.Owner.Name,
		SubmittedAt: v.At.Local(),
		EndedAt:     instant(progress.EndedAt),
		FlowID:      flowID(v.Submission),
		Columns:     columnsOf(v.Submission),
		Tally:       client.Tally(v.Tally()),
	}
	for _, f := range progress.Failures {
		s.Failures = append(s.Failures, client.Failure(f))
	}
	slices.SortStableFunc(s.Failures, func(a, b client.Failure) int { return cmp.Compare(b.Count, a.Count) })
	return s
}

func (d *daemon) describeSubmission(now time.Time, v *engine.View) (client.Submission, error) {
	s := describeWhole(v)
	s.ExpectedFinish = instant(d.outlooks.finish(now, v.First, v.Tally(), v.Rest).Round(time.Second))
	if s.ArrayID != nil {
		return s, nil
	}
	t, err := d.task(v, v.First)
	if err == nil {
		s.Job = new(describeJob(now, v, v.First, t))
	}
	return s, err
}
