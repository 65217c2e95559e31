package web

import (
	"context"
	"net/http"

	"github.com/gridwright/gridwright/client"
)

// queuesShown bounds the queues whose verdicts a job's page lists. A grid has thousands.
const queuesShown = 50

type jobView struct {
	client.Explanation
	MoreQueues int
	Controls   controls
	Attempts   []client.Attempt
	Logs       []excerpt
}

func (d *Dashboard) job(ctx context.Context, r *http.Request) (v jobView, err error) {
	id, err := parseID[client.JobID](r.PathValue("id"))
	if err != nil {
		return v, err
	}
	return d.explain(ctx, id)
}

func (d *Dashboard) explain(ctx context.Context, id client.JobID) (v jobView, err error) {
	if v.Explanation, err = d.daemon.Why(ctx, id); err != nil {
		return v, err
	}
	if v.Attempts, err = d.daemon.History(ctx, id); err != nil {
		return v, err
	}
	v.Controls = jobControls(v.Job, v.Attempts, v.Queues)
	if v.Job.State.Finished() {
		v.Queues = nil
	} else if len(v.Queues) > queuesShown {
		v.Queues, v.MoreQueues = v.Queues[:queuesShown], len(v.Queues)-queuesShown
	}
	if len(v.Attempts) == 0 {
		return v, nil
	}
	for _, stream := range []client.Stream{client.Stdout, client.Stderr} {
		v.Logs = append(v.Logs, d.tails.read(logKey{id, v.Job.Attempts, v.Job.State.Finished(), stream}))
	}
	return v, nil
}
