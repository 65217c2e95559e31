package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
)

// A jobKind is the jobs that a command applies to.
type jobKind struct {
	states []client.State
	// only, if set, narrows those that are done or running.
	only func(client.Job) bool
	// count says how many of a tally's jobs may be of the kind.
	count func(client.Tally) int
}

var (
	anyJobs        = inStates(job.States[:]...)
	heldJobs       = inStates(client.Held)
	waitingJobs    = inStates(client.Pending, client.Held, client.Stopped)
	unstartedJobs  = inStates(client.Pending, client.Staging, client.Queued)
	placedJobs     = inStates(client.Staging, client.Queued, client.Running)
	runningJobs    = inStates(client.Running)
	stoppableJobs  = inStates(append([]client.State{client.Pending}, atSite...)...)
	unfinishedJobs = inStates(slices.Concat(waitingJobs.states, atSite)...)
	finishedJobs   = inStates(client.Done, client.Failed, client.Killed)
	failedJobs     = jobKind{
		states: finishedJobs.states,
		only:   func(j client.Job) bool { return !j.Succeeded() },
		count:  func(t client.Tally) int { return t.Failed + t.Killed },
	}
	pausedJobs = jobKind{
		states: []client.State{client.Stopped, client.Running},
		only:   func(j client.Job) bool { return j.State == client.Stopped || j.Suspended },
		count:  func(t client.Tally) int { return t.Stopped + t.Running }, // a tally has the suspended among the running
	}
)

func inStates(states ...client.State) jobKind {
	return jobKind{states: states, count: func(t client.Tally) (n int) {
		for _, state := range states {
			n += map[client.State]int{
				client.Pending: t.Pending, client.Held: t.Held, client.Staging: t.Staging, client.Queued: t.Queued, client.Running: t.Running,
				client.Migrating: t.Migrating, client.Stopped: t.Stopped, client.Done: t.Succeeded, client.Failed: t.Failed, client.Killed: t.Killed,
			}[state]
		}
		return n
	}}
}

func (k jobKind) has(j client.Job) bool {
	return slices.Contains(k.states, j.State) && (k.only == nil || k.only(j))
}

// submissions returns the latest that hold jobs of the kind. Their cost does not grow with
// the number of jobs, as that of a list of jobs would.
func (k jobKind) submissions(ctx context.Context, daemon *client.Client) (list []client.Submission) {
	finished := 0
	if slices.ContainsFunc(k.states, client.State.Finished) {
		finished = maxOffers
	}
	for s, err := range daemon.Overview(ctx, maxOffers, finished) {
		if err == nil && k.count(s.Tally) > 0 && (s.Job == nil || k.has(*s.Job)) {
			list = append(list, s)
		}
	}
	return list
}

// ids offers what gw ps would list, and once a digit is typed the tasks of arrays too.
func (k jobKind) ids(ctx context.Context, daemon *client.Client, typed string) []offer {
	if typed != "" && typed[0] != 'a' {
		return k.jobs(ctx, daemon, typed)
	}
	return offersOf(k.submissions(ctx, daemon), offerSubmission)
}

func (k jobKind) arrays(ctx context.Context, daemon *client.Client, _ string) []offer {
	arrays := slices.DeleteFunc(k.submissions(ctx, daemon), func(s client.Submission) bool { return s.ArrayID == nil })
	return offersOf(arrays, offerSubmission)
}

func arrayNumber(ctx context.Context, daemon *client.Client, typed string) []offer {
	return offersOf(anyJobs.arrays(ctx, daemon, typed), func(o offer) offer { return offer{strings.TrimPrefix(o.word, "a"), o.about} })
}

// jobs offers single jobs and tasks.
func (k jobKind) jobs(ctx context.Context, daemon *client.Client, typed string) (offers []offer) {
	if _, isNumber := submit.ParseNumber(typed); !isNumber && typed != "" {
		return nil
	}
	tasks, room := client.Filter{States: k.states}, maxOffers
	for _, s := range k.submissions(ctx, daemon) {
		if s.Job != nil {
			offers = append(offers, offerJob(*s.Job))
			continue
		}
		ids := idsBeginning(typed, s.FirstID, s.FirstID+client.JobID(s.Tally.Total-1), room/2)
		switch n := inStates(k.states...).count(s.Tally); {
		case len(ids) == 0:
		case n <= room: // wherever they lie, the daemon finds them quickly by their state
			tasks.Arrays, room = append(tasks.Arrays, *s.ArrayID), room-n
		default:
			for _, f := range s.Failures {
				ids = append(ids, f.Example)
			}
			tasks.Jobs, room = append(tasks.Jobs, ids...), room-len(ids)
		}
	}
	if tasks.Empty() {
		return offers
	}
	for j, err := range daemon.Jobs(ctx, tasks) {
		if err == nil && k.has(j) {
			offers = append(offers, offerJob(j))
		}
	}
	return offers
}

// idsBeginning returns up to so many of the IDs from first to last that begin with some
// digits. Of more, it takes the lowest ones and the very highest: a shell types whatever all offers
// have in common, which must be no more than all the IDs have.
func idsBeginning(digits string, first, last client.JobID, most int) (ids []client.JobID) {
	type stretch struct{ from, to client.JobID }
	stretches := []stretch{{first, last}}
	if n, ok := submit.ParseNumber(digits); ok {
		stretches = nil
		for from, width := client.JobID(n), client.JobID(1); from <= last && fmt.Sprint(n) == digits; from, width = from*10, width*10 {
			if s := (stretch{max(from, first), min(from+width-1, last)}); s.from <= s.to {
				stretches = append(stretches, s)
			}
			if from == 0 || from > last/10 {
				break
			}
		}
	}
	for _, s := range stretches {
		for id := s.from; id <= s.to && len(ids) < most-1; id++ {
			ids = append(ids, id)
		}
	}
	if len(ids) > 0 {
		ids = slices.Compact(append(ids, stretches[len(stretches)-1].to))
	}
	return ids
}

func offerJob(j client.Job) offer {
	state := tell.State(j)
	if j.State == client.Done && !j.Succeeded() {
		state = "exit code " + tell.Optional(j.ExitCode)
	}
	return offer{fmt.Sprint(j.ID), labelled(j.Name, state)}
}

func offerSubmission(s client.Submission) offer {
	if s.Job != nil {
		return offerJob(*s.Job)
	}
	return offer{"a" + tell.Optional(s.ArrayID), labelled(s.Name, tell.Counts(s.Tally))}
}
