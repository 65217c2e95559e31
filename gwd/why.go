package gwd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// getWhy looks twice, so that a finished job's expressions are compiled outside the loop.
func (d *daemon) getWhy(r *http.Request) (client.Explanation, error) {
	need, err := ofJob(d, func(_ time.Time, v *engine.View, _ job.ID, t *engine.Task) scheduler.Need { return v.Need(t) })(r)
	if err != nil {
		return client.Explanation{}, err
	}
	class, _ := scheduler.NewClass(need) // explain does without
	defer runtime.KeepAlive(class)
	e, err := ofJob(d, d.explain)(r)
	if err == nil && e.Job.State.Finished() && !e.Job.Succeeded() {
		e.Stderr = d.lastWords(r.Context(), e.Job.ID)
	}
	return e, err
}

// How much of a job's standard error an explanation quotes, at most.
const (
	quotedLines = 5
	quotedBytes = 1 << 10
	// The explanation stands without them, and must not wait for a user's drivers that hang.
	quotingTime = 5 * time.Second
)

// lastWords returns the end of a finished job's standard error, if that can be read.
func (d *daemon) lastWords(ctx context.Context, id job.ID) []string {
	ctx, cancel := context.WithTimeout(ctx, quotingTime)
	defer cancel()
	s, err := d.findLog(ctx, id)
	if err != nil || s.query.Outcome == nil {
		return nil
	}
	var tail strings.Builder
	s.query.Stream, s.query.Tail = job.Stderr, quotedBytes+1
	if s.silent() || d.readLog(ctx, &tail, s) != nil {
		return nil
	}
	text := tail.String()
	if len(text) > quotedBytes {
		text = "..." + strings.ToValidUTF8(text[1:], "")
	}
	// A progress bar ends its lines with a carriage return.
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	return lines[max(0, len(lines)-quotedLines):]
}

// explain puts in words why a job stands where it does.
func (d *daemon) explain(now time.Time, v *engine.View, id job.ID, t *engine.Task) client.Explanation {
	j := describeJob(now, v, id, t)
	e := client.Explanation{Job: j, Summary: summarize(j), Queues: []client.Match{}}
	d.explainRow(&e, v.Submission, id)
	if t != nil {
		for i, a := range t.Attempts {
			moved := i > 0 && t.Attempts[i-1].Move != nil && t.Attempts[i-1].Move.To != nil && t.Attempts[i-1].Move.To.Place == a.Place
			line := recount(t.Dropped+i+1, a, moved, v.Request.Template.Rank != "")
			if summed := a == t.Lead() && (j.State == job.Done || j.State == job.Failed); !summed {
				line += ending(a)
			}
			e.Details = append(e.Details, line+".")
		}
	}
	if why := d.paused(); why != "" && !j.State.Finished() {
		e.Details = append(e.Details, "Work is paused: "+why+".")
	}
	if o := d.outages[v.Owner.User()]; d.tenants[v.Owner.User()] == nil && !j.State.Finished() {
		e.Details = append(e.Details, fmt.Sprintf("No drivers run for %s: %v.", v.Owner.Name, cmp.Or(o.cause, errNoAccount)))
	}
	if class, err := v.Class(t); err == nil {
		e.Queues = describeVerdicts(v.Explain(class))
	}
	if !j.State.Finished() && d.tenants[v.Owner.User()] != nil {
		e.Details = append(e.Details, expiries(now, d.engine.Grid(v.Owner.User()), j.Host, e.Queues)...)
	}
	if j.State == job.Pending {
		s := v.Standing(t)
		e.Standing = &client.Standing{
			Weights: client.JobScore(s.Weights), Own: client.JobScore(s.Own), Contested: client.JobScore(s.Contested),
			Urgent: s.Urgent, Rivals: s.Rivals, UserPriority: s.User.Terms.Priority, Share: s.User.Terms.Share, UsageSeconds: s.User.Used,
		}
	}
	return e
}

// expiries warns of the credential for the site that a job is at, or of those for the sites that it may go to.
func expiries(now time.Time, grid *scheduler.Grid, at string, queues []client.Match) (details []string) {
	for _, q := range queues {
		warning := grid.Described(q.Host).Credential.Warning(now)
		if line := "Note that " + warning + "."; warning != "" && (q.Host == at || at == "" && q.Match) && !slices.Contains(details, line) {
			details = append(details, line)
		}
	}
	return details
}

var errNoAccount = errors.New("the account has not been found")

func summarize(j client.Job) string {
	s := fmt.Sprintf("Job %d is %s", j.ID, j.State)
	switch j.State {
	case job.Done:
		if j.Attempts == 0 {
			return fmt.Sprintf("Job %d was up to date, and did not have to run.", j.ID)
		}
		if s = fmt.Sprintf("Job %d ran to its end", j.ID); !j.Succeeded() {
			s = fmt.Sprintf("Job %d failed", j.ID)
		}
	case job.Failed:
		s = fmt.Sprintf("Job %d failed", j.ID)
	case job.Killed:
		return fmt.Sprintf("Job %d was %s.", j.ID, j.Reason)
	default:
	}
	if j.Host != "" {
		s += " on " + j.Host
	}
	switch {
	case j.Succeeded():
		s += ": exit code 0"
	case j.Reason != "":
		s += ": " + j.Reason
	}
	return s + "."
}

// recount tells why the n-th attempt went where it did.
func recount(n int, a *engine.Attempt, moved, ranked bool) string {
	s := fmt.Sprintf("Attempt %d went to %s, queue %s, ", n, a.Site, a.Queue)
	if a.Pilot != "" {
		s = fmt.Sprintf("Attempt %d went to the pilot %s/%s, ", n, a.Site, a.Pilot)
	}
	switch {
	case a.Spare != "":
		s += "as a spare: " + a.Spare
	case moved:
		s += "where room was kept for its move"
	case a.Near:
		s += "which had most of its inputs"
	case a.Among <= 1:
		s += "the only match with room"
	case a.Next != "":
		s += fmt.Sprintf("the soonest to finish of %d matches with room", a.Among)
	case a.Weighed:
		s += fmt.Sprintf("whose score was the best of %d matches with room", a.Among)
	case ranked:
		s += fmt.Sprintf("whose rank of %s was the best of %d matches with room", strconv.FormatFloat(a.Rank, 'f', -1, 64), a.Among)
	default:
		s += fmt.Sprintf("the soonest to start of %d matches with room", a.Among)
	}
	if a.Handle != "" && a.Pilot == "" {
		s += ", as batch job " + a.Handle
	}
	if a.Forecast.Total() > 0 || a.Next != "" {
		s += "; " + expectation(a.Choice)
	}
	if !a.CheckpointAt.IsZero() {
		s += "; its last checkpoint came home at " + a.CheckpointAt.Local().Format(time.DateTime)
	}
	return s
}

// ending is the clause that tells how an attempt ended, if it has.
func ending(a *engine.Attempt) string {
	switch reason := a.Reason(); {
	case reason == "":
		return ""
	case reason == job.ReasonExit && a.Outcome.Exit != nil && a.Outcome.Fault == nil:
		return fmt.Sprintf("; it ended with exit code %d", a.Outcome.Exit.Code)
	case a.Outcome.Fault != nil, reason == job.ReasonKill:
		return "; " + detail(a)
	case reason == job.ReasonPilot:
		return "; it was given back, at the cost of no retry: " + detail(a)
	default:
		return fmt.Sprintf("; it ended for the reason %s: %s", reason, detail(a))
	}
}

// expectation gives the figures that a choice went by.
func expectation(c scheduler.Choice) string {
	f := c.Forecast
	wait := job.Roughly(f.Wait)
	if f.Assumed {
		wait += " by default"
	}
	s := "it was expected to wait " + wait
	if f.Run+f.Transfer > 0 {
		s = fmt.Sprintf("it was expected to take %s (wait %s", job.Roughly(f.Total()), wait)
		if f.Run > 0 {
			s += " + run " + job.Roughly(f.Run)
		}
		if f.Transfer > 0 {
			s += " + transfer " + job.Roughly(f.Transfer)
		}
		s += ")"
	}
	if c.Next != "" {
		s += fmt.Sprintf(", against %s at %s", job.Roughly(c.NextTotal), c.Next)
	}
	return s
}

// detail says in words how an attempt ended, or what it waits for.
func detail(a *engine.Attempt) string {
	switch reason := a.Reason(); {
	case reason == "":
		return a.Note
	case reason == job.ReasonKill && a.Overdrawn:
		return "it was killed, as its user's budget was used up"
	case reason == job.ReasonKill && a.Expired:
		return "it was killed at its deadline"
	case reason == job.ReasonKill:
		return "it was killed"
	case a.Outcome.Fault != nil:
		return engine.Complaint(a.Outcome)
	case reason == job.ReasonSpeculation:
		return "the job's other attempt came first"
	case reason == job.ReasonPilot && a.Outcome.Move != nil:
		return cmp.Or(a.Outcome.Move.Why, "its pilot ended")
	case a.Move != nil:
		return a.Move.Why
	case reason == job.ReasonTimeLimit:
		return "it saved its state before the queue's limit of " + a.Resources.Walltime.String()
	case reason == job.ReasonPerformance:
		return "its MONITOR asked for a move"
	case reason == job.ReasonSelf:
		return wishOf(a.Outcome.Move)
	}
	return ""
}

func wishOf(m *job.Move) string {
	s := "the job asked to move"
	if m.Requirements != "" {
		s += ", with REQUIREMENTS " + m.Requirements
	}
	if m.Rank != "" {
		s += ", with RANK " + m.Rank
	}
	return s
}
