package tell

import (
	"cmp"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/report"
)

// Task gives a job's history as a report takes it.
func Task(line client.Timeline) report.Task {
	at := func(t *time.Time) time.Time { return *cmp.Or(t, &time.Time{}) }
	j := line.Job
	t := report.Task{Submitted: j.SubmittedAt, Ready: at(line.ReadyAt), Ended: at(j.EndedAt)}
	t.Blocked = line.ReadyAt == nil || j.State == client.Held && len(line.Attempts) == 0
	switch {
	case j.Succeeded():
		t.Result = report.Succeeded
	case j.State == client.Killed:
		t.Result = report.Killed
	case j.State.Finished():
		t.Result = report.Failed
	}
	for _, a := range line.Attempts {
		if a.Ahead {
			// Nothing tells its wait for a slot from its download, which is mostly the lesser.
			a.QueuedAt = cmp.Or(a.QueuedAt, &a.DispatchedAt)
		}
		t.Attempts = append(t.Attempts, report.Attempt{
			Site: a.Host, Reason: job.Reason(a.Reason), Beaten: a.Beaten, Saved: a.CheckpointAt != nil,
			Dispatched: a.DispatchedAt, Queued: at(a.QueuedAt), Started: at(a.StartedAt), Exited: at(a.ExitedAt), Ended: at(a.EndedAt),
		})
	}
	return t
}
