package web

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

// controls are the buttons for a job, an array or a run. Each keeps its place while it
// does not apply, so that none can slide under a click that was meant for another.
type controls struct {
	// Kind and ID are the form's field that names the subject.
	Kind subjectKind
	ID   int64
	// Subject is it in words.
	Subject string
	Buttons []button
	// Sites are where it could migrate to.
	Sites []string
}

type subjectKind string

const (
	ofJob   subjectKind = "job"
	ofArray subjectKind = "array"
	ofFlow  subjectKind = "flow"
)

type button struct {
	Action  client.Action
	Applies bool
}

// offered are the actions that the dashboard takes.
var offered = []client.Action{client.Hold, client.Release, client.Retry, client.Kill, client.Migrate}

// jobControls follows the daemon's rules, as far as a client can know them.
func jobControls(j client.Job, attempts []client.Attempt, queues []client.Match) controls {
	c := controls{Kind: ofJob, ID: int64(j.ID), Subject: fmt.Sprint("job ", j.ID)}
	for _, m := range queues {
		if m.Match && m.Host != j.Host && !slices.Contains(c.Sites, m.Host) {
			c.Sites = append(c.Sites, m.Host)
		}
	}
	slices.Sort(c.Sites) // their ranks may change while the list is open
	heldBy := func(holders ...client.Holder) bool {
		return j.State == client.Held && slices.Contains(holders, j.HeldBy)
	}
	unstarted := j.State == client.Staging || j.State == client.Queued
	ahead := unstarted && len(attempts) > 0 && attempts[len(attempts)-1].Ahead && attempts[len(attempts)-1].StartedAt == nil
	c.Buttons = []button{
		{client.Hold, j.State == client.Pending || ahead || heldBy(client.HeldByDependency, client.HeldByTime, client.HeldByFailures)},
		{client.Release, heldBy(client.HeldByUser, client.HeldByFailures)},
		{client.Retry, j.State.Finished() && !j.Succeeded()},
		{client.Kill, !j.State.Finished()},
		{client.Migrate, (unstarted || j.State == client.Running) && !j.Suspended && len(c.Sites) > 0},
	}
	return c
}

// arrayControls offers what may apply to some task. A tally does not tell who holds one.
func arrayControls(s client.Submission, sites []client.Host) controls {
	c := controls{Kind: ofArray, ID: int64(*s.ArrayID), Subject: unfinishedOf(s.Tally, fmt.Sprint("a", *s.ArrayID))}
	for _, h := range sites {
		if h.State == client.HostUp || h.State == client.HostFull {
			c.Sites = append(c.Sites, h.Name)
		}
	}
	t := s.Tally
	c.Buttons = []button{
		{client.Hold, t.Pending+t.Held+t.Staging+t.Queued > 0},
		{client.Release, t.Held > 0},
		{client.Retry, t.Failed+t.Killed > 0},
		{client.Kill, t.Finished() < t.Total},
		{client.Migrate, t.Staging+t.Queued+t.Running > 0 && len(sites) > 1 && len(c.Sites) > 0},
	}
	return c
}

func flowControls(f client.Flow) controls {
	return controls{
		Kind: ofFlow, ID: int64(f.ID), Subject: unfinishedOf(f.Tally, tell.FlowName(f.ID)),
		Buttons: []button{
			{client.Retry, f.State != client.FlowCancelled && f.Tally.Failed+f.Tally.Killed > 0},
			{client.Kill, f.State == client.FlowRunning || f.Tally.Blocked > 0},
		},
	}
}

func unfinishedOf(t client.Tally, name string) string {
	return fmt.Sprintf("%s of %s", tell.Plural(t.Total-t.Finished(), "unfinished task"), name)
}

// maxForm is far more than a form of controls has.
const maxForm = 4 << 10

// control takes a form of [controls], and answers in words.
func (d *Dashboard) control(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	ctl := client.Control{Action: client.Action(r.PostFormValue("action"))}
	if ctl.Action == client.Migrate {
		ctl.To = r.PostFormValue("to")
	}
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	effect, err := d.apply(ctx, ctl, subjectKind(r.PostFormValue("kind")), r.PostFormValue("id"))
	if err != nil {
		refuse(w, err)
		return
	}
	status, words := http.StatusConflict, fmt.Sprintf("There is no job here to %s. A job's own page says where it stands.", ctl.Action)
	switch {
	case effect.Changed > 0 && ctl.Action == client.Migrate:
		status, words = http.StatusOK, tell.Moving(effect.Changed, ctl.To)
	case effect.Changed > 0, len(effect.Warnings) > 0 && ctl.Action == client.Hold: // a warning tells of jobs whose sites have yet to answer
		status, words = http.StatusOK, tell.Done(ctl.Action, effect.Changed)
	case len(effect.Refusals) > 0:
		words = tell.Refusal(ctl.Action, effect.Refusals[0])
	case ctl.Action == client.Migrate:
		words = "No task can move there. Migrate one from its own page to see why."
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	fmt.Fprintln(w, strings.Join(append([]string{words}, effect.Warnings...), "\n"))
}

func (d *Dashboard) apply(ctx context.Context, ctl client.Control, kind subjectKind, number string) (client.Effect, error) {
	id, err := parseID[int64](number)
	switch {
	case err != nil:
		return client.Effect{}, err
	case kind == ofFlow && ctl.Action == client.Kill:
		return d.daemon.CancelFlow(ctx, client.FlowID(id))
	case kind == ofFlow && ctl.Action == client.Retry:
		run, err := d.daemon.Flow(ctx, client.FlowID(id))
		if err != nil {
			return client.Effect{}, err
		}
		ctl.Selection = jobsOf(slices.DeleteFunc(run.Steps, func(s client.FlowStep) bool { return s.Tally.Failed+s.Tally.Killed == 0 }))
		if ctl.Empty() {
			return client.Effect{}, nil
		}
	case kind == ofJob:
		ctl.Jobs = []client.JobID{client.JobID(id)}
	case kind == ofArray:
		ctl.Arrays = []client.ArrayID{client.ArrayID(id)}
	}
	if ctl.Empty() || !slices.Contains(offered, ctl.Action) {
		return client.Effect{}, invalidf("the dashboard cannot %q a %q", ctl.Action, kind)
	}
	return d.daemon.Control(ctx, ctl)
}
