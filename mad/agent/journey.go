package agent

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

const (
	// cancelPatience is how long a visitor has to obey a cancel and leave its streams,
	// before the batch system is asked to end it.
	cancelPatience = 30 * time.Second
	// blindPolls is for how many poll intervals a job may wait to start while the batch
	// system says nothing of it. One that has forgotten a job never will.
	blindPolls = 60
)

// A journey is one attempt at a remote site. It gathers the evidence by copies, and leaves
// the verdict to a [trail], as for any batch job.
type journey struct {
	*carrier
	*attempt
	task *wire.Task
	way  waybill
	tr   trail
	// submitErr is from this agent's submit. mishap is set if that was no fault of the site's.
	submitErr error
	mishap    *job.Fault

	// copied is set if the job may run in a copy of its directory, which no order reaches.
	copied bool
	remote batch.Passage
	// pollErr is set if the batch system has not said how the job stands. It last did at
	// polledAt.
	pollErr  error
	polledAt time.Time
	// orders lists the files that have been put at the site.
	orders      []string
	cancelledAt time.Time
	// news was fetched at lookedAt. changedAt is the time of the last progress.
	news                bulletin
	lookedAt, changedAt time.Time
	// have holds the names of the files that have come back for good.
	have []string

	pulse   string
	pulseAt time.Time
	// failures counts the looks in a row that failed while other transfers worked.
	failures     int
	failingSince time.Time
}

func (j *journey) interval() time.Duration { return j.agent.site.current().PollInterval }

// follow watches the job until its result is certain.
func (j *journey) follow(ctx context.Context) wire.Result {
	tr, life := &j.tr, context.WithoutCancel(ctx)
	tr.handle, tr.submitErr, tr.silent = j.way.Handle, j.submitErr, j.task.Saving.Every == 0 && j.task.MinShare == 0
	j.polledAt, tr.since = time.Now(), time.Now()
	watch := j.lookout(j.ready(ctx).remote)
	cancelled, revoked, vacate := ctx.Done(), j.welcome.Done(), (<-chan struct{})(j.vacate)
	for j.changedAt = time.Now(); ; {
		j.remote, tr.revoked, tr.cancelled = j.ready(ctx).remote, j.welcome.Err() != nil, ctx.Err() != nil
		wanted, before := ctx, j.progress()
		if tr.cancelled {
			wanted, j.cancelledAt = life, cmp.Or(j.cancelledAt, time.Now())
		}
		if watch.poll(life); j.pollErr != nil && j.agent.bearer.lack() != nil {
			j.polledAt = time.Now() // the batch system has not been asked, and so has forsaken nothing
		}
		err := watch.look(wanted)
		if wanted.Err() != nil { // a cancel has cut it short
			continue
		}
		if result, ok := j.result(life, err); ok {
			watch.leave(life)
			return j.complete(life, result)
		}
		j.agent.update(j.attempt, j.status(err))
		if j.doomed(err) {
			watch.end(life)
		}
		if j.progress() != before {
			j.changedAt = time.Now()
		}
		due, news := watch.next(j.changedAt)
		select {
		case <-due:
		case <-news:
		case <-j.wish.changed:
		case done := <-j.peeks:
			j.peek(wanted)
			close(done)
		case <-cancelled:
			cancelled = nil
		case <-revoked:
			revoked = nil
		case <-vacate:
			vacate = nil
		}
	}
}

// progress rises when something has happened, after which more tends to.
func (j *journey) progress() int {
	n := int(j.tr.entry.State) + int(j.news.Standing) + len(j.orders) + j.news.Turn
	if j.news.Exit != nil {
		n++
	}
	if j.tr.exit != nil {
		n++
	}
	return n
}

// blind reports whether only the job's files can tell of it.
func (j *journey) blind() bool { return j.tr.handle == "" || j.pollErr != nil }

// forsaken reports whether the batch system has long had nothing to say of the job.
func (j *journey) forsaken() bool {
	return j.pollErr != nil && time.Since(j.polledAt) > blindPolls*j.interval()
}

// doomed reports whether the batch system is to end the job: it holds it, or a cancel has
// not reached it, or not ended it.
func (j *journey) doomed(lookErr error) bool {
	tr := &j.tr
	overdue := time.Since(j.cancelledAt) > cancelPatience || lookErr != nil && !slices.Contains(j.orders, cancelFile)
	unheard := j.unseen() && (tr.cancelled || !tr.claimed && slices.Contains(j.orders, barFile))
	return (tr.stalled != nil || tr.cancelled && overdue || unheard) && tr.handle != "" && tr.goneAt.IsZero()
}

func (j *journey) status(lookErr error) wire.Status {
	s := j.tr.status(listing{err: j.pollErr}, j.wish)
	if j.unseen() && j.tr.claimed {
		if s.Suspension = j.wish.refusal(outOfSight); chans.Closed(j.vacate) {
			s.Stays = outOfSight
		}
	}
	if lookErr != nil {
		s.Note = "cannot reach the job's files: " + lookErr.Error()
	}
	return s
}
