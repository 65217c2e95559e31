package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	ps "github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/procs"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// announceAfter is how long a program runs before the daemon is told. One that
// ends sooner costs a single report, and so a single write to the store.
const announceAfter = 25 * time.Millisecond

// direct runs tasks as the agent's own children.
type direct struct {
	agent   *agent
	journal *journal
	slots   slots
	self    process // with no group
}

// newDirect takes over the journal of the agent that last served on this node.
func newDirect(a *agent) (*direct, error) {
	session, err := unix.Getsid(0)
	if err != nil {
		return nil, err
	}
	live, err := readJournal(a.ofNode("journal"))
	if err != nil {
		return nil, err
	}
	d := &direct{agent: a, journal: &journal{path: a.ofNode("journal"), live: live}, self: process{Boot: bootID(), Session: session}}
	if err := d.killSurvivors(live); err != nil {
		return nil, fmt.Errorf("look for the last agent's processes: %w", err)
	}
	for token, e := range live {
		if e.Result == nil {
			e.Result = &wire.Result{Fault: job.Lost("the agent on " + a.node + " was stopped while the job ran"), Checkpoint: a.attempt(token).latestCheckpoint()}
		}
		a.adopt(context.Background(), wire.Status{Token: token, Phase: job.PhaseStageOut, Result: e.Result}, true, nil)
	}
	return d, nil
}

// killSurvivors ends what is left of the tasks whose end the journal lacks, so
// that none runs on beside its next attempt.
func (d *direct) killSurvivors(live map[job.Token]entry) error {
	unfinished := map[process]bool{}
	for _, e := range live {
		if e.Result == nil && e.Process != nil {
			unfinished[*e.Process] = true
			if e.Process.Boot == d.self.Boot {
				e.Stopped.Kill() // those that have left the group would stay stopped for ever
			}
		}
	}
	if len(unfinished) == 0 {
		return nil
	}
	pids, err := ps.Pids()
	for _, pid := range pids {
		// A process that has just gone gives -1, which is in no entry.
		group, _ := unix.Getpgid(int(pid))
		session, _ := unix.Getsid(int(pid))
		// An agent that died just after a fork has noted only its session.
		unnoted := unfinished[process{d.self.Boot, session, 0}] && d.abandoned(session)
		if group > 0 && (unnoted || unfinished[process{d.self.Boot, session, group}]) {
			signalGroup(group, unix.SIGKILL)
		}
	}
	return err
}

// abandoned reports whether a session's leader is dead, as an earlier agent is.
// If it lives, the ID has passed to somebody else.
func (d *direct) abandoned(session int) bool {
	if session == d.self.Session {
		return false
	}
	leader, err := ps.NewProcess(int32(session))
	if err != nil {
		return errors.Is(err, ps.ErrorProcessNotRunning)
	}
	status, _ := leader.Status() // in doubt it lives
	return slices.Contains(status, ps.Zombie)
}

func (d *direct) run(ctx context.Context, t *attempt, o order, turn *ticket) wire.Result {
	gpus, err := turn.await(t.welcome)
	if err != nil {
		return wire.Result{Cancelled: true}
	}
	if len(gpus) > 0 {
		o.Granted = []string{visibleGPUs + "=" + strings.Join(gpus, ",")}
	}
	result := d.attend(ctx, t, o, liaison{})
	d.journal.note(entry{Token: t.token, Result: &result})
	return result
}

// attend runs a task that has its slots, and completes l for that. The caller journals the result.
func (d *direct) attend(ctx context.Context, t *attempt, o order, l liaison) wire.Result {
	if err := d.journal.write(entry{Token: t.token, Process: &d.self}); err != nil {
		return wire.Result{Fault: setUpFault(job.BlameSite, "cannot write the journal", err)}
	}
	var announce *time.Timer
	own := d.self
	l.vacate, l.wish, l.calls = t.vacate, t.wish, t.calls
	if o.Task.Interactive { // its program waits for a client, who waits for this
		d.agent.amend(t, func(s *wire.Status) { s.Phase = job.PhaseRunning })
	}
	l.started = func(group int) {
		own.Group = group
		d.journal.note(entry{Token: t.token, Process: &own})
		if announce == nil {
			announce = time.AfterFunc(announceAfter, func() { d.agent.amend(t, func(s *wire.Status) { s.Phase = job.PhaseRunning }) })
		}
	}
	l.suspended = func(now wire.Suspension, stopped procs.Frozen) {
		d.journal.note(entry{Token: t.token, Process: &own, Stopped: stopped})
		d.agent.amend(t, func(s *wire.Status) { s.Phase, s.Suspension = job.PhaseRunning, now })
	}
	l.saved = func(number int) { d.agent.amend(t, func(s *wire.Status) { s.Checkpoint = number }) }
	l.starved = func(starved bool) { d.agent.amend(t, func(s *wire.Status) { s.Starved = starved }) }
	l.stays = func(why string) { d.agent.amend(t, func(s *wire.Status) { s.Stays = why }) }
	l.held = func(note string) { d.agent.amend(t, func(s *wire.Status) { s.Note = note }) }
	result := o.run(ctx, t.dir, l)
	if announce != nil {
		announce.Stop()
	}
	return result
}

// recoverForeign takes note of the tasks that agents on other nodes have claimed
// in this directory. One name may front several login nodes, and a task must
// not start again just because the daemon has reached a different one.
func (d *direct) recoverForeign(ctx context.Context) {
	nodes, err := os.ReadDir(d.agent.nodes())
	if err != nil {
		slog.Warn("list the nodes", "error", err)
	}
	for _, node := range nodes {
		other := layout{d.agent.root, node.Name()}
		if other == d.agent.layout {
			continue
		}
		live, err := readJournal(other.ofNode("journal"))
		if err != nil {
			slog.Warn("read another node's journal", "error", err)
		}
		for token, e := range live {
			first := wire.Status{Token: token, Phase: job.PhaseRunning, Note: job.NoteElsewhere + other.node + ", and the site now answers from " + d.agent.node}
			first.Suspension.On = len(e.Stopped) > 0
			d.agent.adopt(ctx, first, false, func(ctx context.Context, t *attempt) wire.Result { return d.watchForeign(ctx, t, other) })
		}
	}
}

// watchForeign waits for another node's journal to tell of an attempt's end.
// Its processes are out of reach from here.
func (d *direct) watchForeign(ctx context.Context, t *attempt, other layout) wire.Result {
	for {
		live, err := readJournal(other.ofNode("journal"))
		switch e, listed := live[t.token]; {
		case e.Result != nil:
			return *e.Result
		case err == nil && !listed:
			return wire.Result{Fault: job.Lost("the agent on " + other.node + " no longer knows the job")}
		case len(e.Stopped) > 0:
			d.agent.amend(t, func(s *wire.Status) { s.Suspension = wire.Suspension{On: true} })
		case err == nil:
			d.agent.amend(t, func(s *wire.Status) { s.Suspension = t.wish.refusal(s.Note) })
		}
		select {
		case <-t.wish.changed:
		case <-time.After(d.agent.site.current().PollInterval):
		case <-ctx.Done():
			return wire.Result{Cancelled: true}
		}
	}
}
