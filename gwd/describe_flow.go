package gwd

import (
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/engine"
)

func describeFlow(p engine.FlowProgress) client.Flow {
	f := client.Flow{
		ID:          p.ID,
		Source:      p.Source,
		SubmittedAt: p.At.Local(),
		EndedAt:     instant(p.EndedAt),
		Tally:       client.Tally(p.Tally),
		UpToDate:    p.UpToDate,
		Problems:    slices.Clone(p.Problems),
	}
	if p.Owner.Shared {
		f.User = p.Owner.Name
	}
	switch {
	case p.EndedAt.IsZero():
		f.State = client.FlowRunning
	case p.Tally.Succeeded == p.Tally.Total && len(p.Problems) == 0:
		f.State = client.FlowSucceeded
	case p.Cancelled:
		f.State = client.FlowCancelled
	default:
		f.State = client.FlowFailed
	}
	return f
}

// countStep gives as much of a step as costs the same however large it is.
func countStep(v engine.StepView) client.FlowStep {
	return client.FlowStep{Names: v.Names, Tally: client.Tally(v.Tally), UpToDate: v.UpToDate, Growing: v.Growing()}
}

// detailStep adds the rest.
func (d *daemon) detailStep(now time.Time, v engine.StepView, s *client.FlowStep) error {
	const maxFailures = 10
	s.Digest, s.Selection = v.Step.Digest, v.Selection()
	for _, parent := range v.Parents {
		s.Parents = append(s.Parents, parent.Index)
	}
	for id, item := range v.Failures() {
		of, t, err := d.inspect(now, id)
		if err != nil {
			return err
		}
		reason := of.Reason(id, t)
		if of.Part.Role != engine.RoleJob {
			reason = "its " + string(of.Part.Role) + " script: " + reason
		}
		if s.Failures = append(s.Failures, client.FlowFailure{Job: id, Item: item, Reason: reason}); len(s.Failures) == maxFailures {
			break
		}
	}
	return nil
}
