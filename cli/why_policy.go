package cli

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

// part gives a policy's part in a score. Adding 0 takes the sign off a negative zero.
func part(n float64) string { return strconv.FormatFloat(n+0, 'f', 3, 64) }

// printStanding shows each policy's part in the scores of a waiting job.
func (a *app) printStanding(j client.Job, s *client.Standing) {
	t := a.table(layout{}, "POLICY", "WEIGHT", "AMONG OWN", "AMONG USERS", "FROM")
	row := func(policy string, weight, own, contested float64, from string) {
		t.row(policy, fmt.Sprint(weight), part(own), part(contested), from)
	}
	deadline := "it has none"
	if j.Deadline > 0 {
		deadline = "it should start by " + tell.Moment(j.SubmittedAt.Add(j.Deadline.Duration()))
	}
	w, own, all := s.Weights, s.Own, s.Contested
	row("priority", w.Priority, own.Priority, all.Priority, fmt.Sprintf("the job's is %d, and its user's %d", j.Priority, s.UserPriority))
	row("share", w.Share, own.Share, all.Share, fmt.Sprintf("a share of %g, and %s of recent core-time; %s waiting",
		s.Share, tell.Span(tell.Duration(s.UsageSeconds)), tell.Plural(s.Rivals, "other user")))
	row("waiting", w.Waiting, own.Waiting, all.Waiting, "submitted "+tell.Moment(j.SubmittedAt))
	row("deadline", w.Deadline, own.Deadline, all.Deadline, deadline)
	verdict := "the highest goes first"
	if s.Urgent {
		verdict = "it is urgent, and goes before all that are not"
	}
	t.row("score", "", part(own.Priority+own.Share+own.Waiting+own.Deadline), part(all.Priority+all.Share+all.Waiting+all.Deadline), verdict)
	t.flush()
}

// printSiteScores shows each policy's part in the scores of the queues that match, if
// there is a choice between them.
func (a *app) printSiteScores(queues []client.Match) {
	queues = slices.DeleteFunc(slices.Clone(queues), func(m client.Match) bool { return m.Score == nil })
	if len(queues) < 2 {
		return
	}
	a.printf("\n")
	t := a.table(layout{}, "HOST", "QUEUE", "PRIORITY", "RANK", "USAGE", "FAILURES", "SCORE")
	for _, m := range queues {
		s := m.Score
		t.row(m.Host, queueOf(m), part(s.Priority), part(s.Rank), part(s.Usage), part(s.Failures), part(s.Priority+s.Rank+s.Usage+s.Failures))
	}
	t.flush()
}
