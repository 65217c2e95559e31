package mad

import (
	"cmp"
	"context"
	"errors"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/stage"
	"github.com/gridwright/gridwright/mad/internal/vet"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// An attempt is a goroutine that sees one try of a job through: to the site,
// back, and into place.
type attempt struct {
	site       *site
	token      job.Token
	submission job.ID
	work       job.Work

	// life ends when the attempt is forgotten or the set closed, and wanted when
	// it is cancelled as well. welcome ends when it is no longer to start.
	life, wanted, welcome     context.Context
	abandon, withdraw, recall context.CancelFunc
	wake                      chan struct{}
	// sent is closed once the attempt has been offered to the agent, or will not be.
	sent chan struct{}

	// Guarded by the site's mutex.
	status     *wire.Status // nil if the current session's agent has said nothing
	mayPublish bool
	vacating   bool
	expired    bool
	saved      saved
	// wish is the later of the orders Freeze and Thaw. Before either, the program is left
	// as an earlier daemon had it.
	wish job.Verb

	// The rest is the goroutine's own.
	reported job.Report
	// unsure is set while reported is a guess at what an earlier daemon was told.
	unsure bool
	// offered is set if an agent may have been told to start the task.
	offered bool
	// follows is the sent of the attempt before, if this one must not pass it.
	follows <-chan struct{}
	passed  bool
	inputs  []stage.Input
	// stages is what the agent is to run in place of the program.
	stages []stage.Prepared
	// restore is the checkpoint that is on offer with the inputs.
	restore *stage.Restore
	// recalled is set while restore is what the server of a CHECKPOINT_URL has.
	recalled bool
	delivery *stage.Delivery
}

func newAttempt(s *site, o job.Order) *attempt {
	a := &attempt{site: s, token: o.Token, submission: o.Submission, work: *o.Work, wake: make(chan struct{}, 1), sent: make(chan struct{})}
	if a.work.Ahead {
		a.follows = s.lastSent
	}
	a.life, a.abandon = context.WithCancel(s.set.life)
	a.wanted, a.withdraw = context.WithCancel(a.life)
	a.welcome, a.recall = context.WithCancel(a.wanted)
	a.offered, a.mayPublish = a.work.Reached != "", a.work.Won != nil
	a.reported = job.Report{Token: a.token, Job: a.work.Variables.JobID, Phase: job.PhaseStageIn}
	if a.offered {
		a.reported.Phase, a.unsure = a.work.Reached, a.work.Reached == job.PhaseRunning
	}
	return a
}

func (a *attempt) cancel()  { a.withdraw() }
func (a *attempt) revoke()  { a.recall() }
func (a *attempt) publish() { a.mayPublish = true }

func (a *attempt) vacate() {
	a.vacating = true
	a.recall()
}

// expire ends the program, but not the fetching of what it has left.
func (a *attempt) expire() {
	a.expired = true
	a.recall()
}

func (a *attempt) cancelled() bool { return a.wanted.Err() != nil }

// report tells the daemon how the attempt stands, if that is news.
func (a *attempt) report(phase job.Phase, note string, outcome *job.Outcome) {
	r := a.reported
	r.Phase, r.Note, r.Outcome = phase, note, outcome
	now := a.look()
	if r.Checkpoints = now.saved.number; now.status != nil {
		r.Handle, r.Starved, r.Stays = now.status.Handle, now.status.Starved, now.status.Stays
		s := now.suspension()
		r.Suspended, r.Restless = s.On, s.Refusal
	}
	if (r != a.reported || a.unsure) && !phase.Before(a.reported.Phase) {
		a.reported, a.unsure = r, false
		if err := vet.Report(&r, a.work.Stages); err != nil {
			r.Outcome = &job.Outcome{Fault: vet.Fault(err)}
		}
		a.site.set.Emit(Event{Site: a.site.name, Report: &r})
	}
}

// letPass lets the next attempt go to the agent, after those that this one follows.
// They may not have gone yet if this one was taken back.
func (a *attempt) letPass() {
	if a.passed {
		return
	}
	if a.passed = true; a.follows == nil {
		close(a.sent)
		return
	}
	go func() {
		<-a.follows
		close(a.sent)
	}()
}

func (a *attempt) run() {
	outcome, err := a.conduct()
	a.letPass()
	if err == nil {
		a.report(job.PhaseEnded, "", outcome)
		return
	}
	// Forgotten. If the daemon is only stopping, the next one needs the files.
	if a.delivery != nil && a.site.set.life.Err() == nil {
		a.discard()
	}
}

// conduct returns the attempt's outcome, or an error if its life ends first.
func (a *attempt) conduct() (*job.Outcome, error) {
	outcome := a.work.Won
	if outcome == nil {
		if a.work.Reached != "" { // an earlier daemon may have fetched more than it had recorded
			a.plan()
			a.discard()
		}
		result, err := a.execute()
		if err != nil {
			return nil, err
		}
		if result, err = a.saveLast(result); err != nil {
			return nil, err
		}
		var held bool
		if outcome, held, err = a.collect(result); err != nil || !held {
			return outcome, err
		}
		a.report(job.PhasePublish, "", outcome)
	}
	for !a.look().mayPublish {
		if err := a.sleep(); err != nil {
			return nil, err
		}
	}
	return a.putInPlace(*outcome)
}

// execute gets the task to the agent, and waits for its result there.
func (a *attempt) execute() (wire.Result, error) {
	defer a.releaseRestore()
	retriever := a.startRetriever()
	defer retriever.stop()
	// What has been said in the current session.
	var offeredTo *session
	var halt, pause said
	var answered *wire.Status
	for {
		now := a.look()
		absent := now.session != nil && (now.status == nil && offeredTo != now.session ||
			now.status != nil && now.status != answered && len(now.status.Need) > 0)
		switch {
		case absent && now.status == nil && a.offered && a.work.Pilot != "":
			now.session.send(wire.Request{Trace: &wire.Trace{Token: a.token, Pilot: a.work.Pilot}})
			offeredTo = now.session
		case absent:
			a.offered, answered = false, now.status
		}
		switch {
		case now.status != nil && now.status.Result != nil:
			return *now.status.Result, nil
		case a.offered || now.status != nil && len(now.status.Need) == 0:
			if now.status != nil && len(now.status.Need) == 0 {
				a.releaseRestore()
				chans.Poke(retriever.wake)
				a.report(now.status.Phase, cmp.Or(now.status.Note, now.saved.trouble), nil)
				pause.say(now.session, now.pause)
			}
			halt.say(now.session, now.halt)
		case a.cancelled():
			return wire.Result{Cancelled: true}, nil
		case job.PhaseStageIn.Before(a.reported.Phase):
			return wire.Result{Fault: job.Lost("the site no longer knows the job")}, nil
		case a.welcome.Err() != nil:
			return wire.Result{Cancelled: true}, nil
		case now.outage != nil && (a.work.Pilot == "" || !now.relays()):
			return wire.Result{Fault: job.NewFault(job.BlameBusy, "site down", now.outage)}, nil
		case now.session != nil && now.host != nil:
			err := a.offer(now)
			if fault, ok := errors.AsType[*job.Fault](err); ok && a.welcome.Err() == nil {
				return wire.Result{Fault: fault}, nil
			}
			if err == nil {
				a.offered, offeredTo = true, now.session
			}
		}
		a.letPass()
		if err := a.sleep(); err != nil {
			return wire.Result{}, err
		}
	}
}

func (a *attempt) discard() {
	if err := a.delivery.Discard(); err != nil {
		a.site.set.Log.Warn("remove fetched outputs", "token", a.token, "error", err)
	}
}
