package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

const (
	// forsaken is how long a pilot with no idle timeout stays with no task and no relay.
	forsaken = 10 * time.Minute
	// firstContact is the least that a pilot waits for its first connection, which takes
	// seconds behind a firewall that drops packets.
	firstContact = 20 * time.Second
)

// A pilotAgent is an agent inside an allocation. It runs tasks as its own children, and
// takes its orders from a relay in place of a daemon.
type pilotAgent struct {
	*agent
	Held
	dir pilotDir
	// system is nil outside a batch job.
	system batch.System
	// given is the allocation's environment.
	given []string
	yard  yard
	// The batch system ends it at endsAt, unless that is zero. The margin before is for
	// giving tasks back.
	endsAt time.Time
	margin time.Duration

	// granted ends with the batch system's SIGTERM, and wanted when the pilot itself gives
	// its tasks back.
	granted, wanted context.Context
	recall          context.CancelFunc
	// told is the state that was last announced, and empty until the pilot has begun.
	told pilot.State

	// Guarded by the agent's mutex.
	status pilot.Status
	// busyAt is when a task last ended, and linkedAt when a relay last left.
	busyAt, linkedAt time.Time
}

// runPilot is the life of a pilot that a relay has sent.
func runPilot(granted context.Context, dir pilotDir) error {
	c, err := load[charter](dir.charter())
	if err != nil {
		return fmt.Errorf("read the pilot's charter: %w; the site's workdir must be shared with its compute nodes", err)
	}
	// One that was discharged, or that the batch system has started a second time, must not run.
	if won, err := dir.batchJob().take(); !won {
		return err
	}
	terms, err := load[pilotTerms](dir.site().pilotTerms())
	if err != nil {
		return err
	}
	// The site's pilots may have been taken out of the configuration meanwhile.
	p := &pilotAgent{Held: Held{IdleTimeout: cmp.Or(terms.IdleTimeout, time.Minute), Scratch: terms.Scratch}, dir: dir}
	if p.system, err = batch.New(terms.Batch, batch.Settings{Env: os.Environ()}); err != nil {
		return err
	}
	p.given = shell.WithoutFunc(os.Environ(), func(name string) bool {
		return slices.Contains(terms.ToolNames, name) && !p.system.Owns(name)
	})
	return p.fly(granted, p.system.Allocation(granted), c.Asked)
}

// fly takes tasks until the pilot has left. Its error says why it could not go on.
func (p *pilotAgent) fly(granted context.Context, al batch.Allocation, asked job.Resources) (err error) {
	life, land := context.WithCancel(context.WithoutCancel(granted))
	defer land()
	granted, stop := absorbWarnings(granted, p.system, true)
	defer stop()
	p.granted = granted
	p.wanted, p.recall = context.WithCancel(life)
	if p.agent, err = newRunner(p.dir.own()); err != nil {
		return err
	}
	p.measure(life, al, asked)
	if p.yard, err = newYard(p.Scratch, p.given, p.dir.site()); err != nil {
		return err
	}
	sweep, err := postpone([]string{p.program, "agent", "sweep", string(p.dir), p.yard.dir}, nil)
	if err != nil {
		return errors.Join(err, os.RemoveAll(p.yard.dir))
	}
	defer sweep()
	go p.yard.tidy(life)
	p.announce()
	parted := make(chan struct{})
	go func() {
		defer close(parted)
		p.keepInTouch(life)
	}()

	f := p.serve()
	p.direct.journal.flush() // a relay that finds the farewell takes the journal for complete
	err = save(p.dir.farewell(), f)
	land()
	<-parted
	if f.Cause == pilot.Failed {
		return errors.New(f.Note)
	}
	return err
}

// serve returns once the pilot is to leave, and its tasks have ended.
func (p *pilotAgent) serve() farewell {
	var late <-chan time.Time
	if !p.endsAt.IsZero() {
		late = time.After(time.Until(p.endsAt) - p.margin)
	}
	p.change(func() { p.busyAt = time.Now() })
	for evicted := p.granted.Done(); ; {
		var idle <-chan time.Time
		// An attempt that begins after the pilot is known to be leaving starts nothing, and
		// one that has ended has put off the time to leave. Hence the order.
		f := p.announce()
		busy := p.count((*attempt).needsAgent) > 0
		switch until := p.staysUntil(); {
		case busy:
		case f.Cause != "":
			return f
		case until.IsZero():
		case time.Now().Before(until):
			idle = time.After(time.Until(until))
		default:
			p.leave(farewell{Cause: pilot.Idle})
		}
		select {
		case <-p.idle:
		case <-idle:
		case <-late:
			p.leave(farewell{Cause: pilot.Time})
			p.recall()
		case <-evicted:
			evicted = nil
			p.leave(farewell{Cause: pilot.Killed})
		}
	}
}

// announce tells the user of a new state, and returns why the pilot is leaving, if it is.
func (p *pilotAgent) announce() farewell {
	p.mu.Lock()
	now := p.current()
	p.mu.Unlock()
	if p.Tell != nil && now.State != p.told {
		p.Tell(now)
	}
	p.told = now.State
	return farewell{now.Cause, now.Note}
}

// reason returns why the pilot is leaving, if it is.
func (p *pilotAgent) reason() farewell {
	p.mu.Lock()
	defer p.mu.Unlock()
	return farewell{p.status.Cause, p.status.Note}
}

// staysUntil returns when the pilot leaves if no task comes. That is zero if it stays for as
// long as its relay does.
func (p *pilotAgent) staysUntil() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.IdleTimeout > 0 && p.status.Link == "":
		return p.busyAt.Add(max(p.IdleTimeout, firstContact))
	case p.IdleTimeout > 0:
		return p.busyAt.Add(p.IdleTimeout)
	case p.outbox != nil:
		return time.Time{}
	case p.linkedAt.After(p.busyAt):
		return p.linkedAt.Add(forsaken)
	}
	return p.busyAt.Add(forsaken)
}

// leave has the pilot start no more tasks. The first reason given stands.
func (p *pilotAgent) leave(f farewell) {
	p.change(func() {
		if p.status.Cause != "" {
			return
		}
		p.status.State, p.status.Cause, p.status.Note = pilot.Leaving, f.Cause, f.Note
		if p.outbox != nil {
			wire.Send(p.outbox, wire.News{Pilots: &pilot.News{Pilots: []pilot.Status{p.status}}})
		}
		for _, t := range p.attempts {
			t.revoke()
		}
	})
}

// change calls f under the lock, and wakes [pilotAgent.serve].
func (p *pilotAgent) change(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
	chans.Poke(p.idle)
}

// current is called with the lock held.
func (p *pilotAgent) current() pilot.Status {
	s := p.status
	if !p.endsAt.IsZero() {
		s.Left = max(0, time.Until(p.endsAt)-p.margin)
	}
	return s
}

// sweepPilot runs after a pilot's process, however that has ended. It is rid of what the
// tasks have left on the node, and says so if the pilot could not.
func sweepPilot(dir pilotDir, yards []string) error {
	live, err := readJournal(dir.own().ofNode("journal"))
	// A pilot's session may be its user's login, and tells nothing of whose a process is.
	maps.DeleteFunc(live, func(_ job.Token, e entry) bool { return e.Process == nil || e.Process.Group == 0 })
	err = errors.Join(err, (&direct{self: process{Boot: bootID()}}).killSurvivors(live))
	if _, absent := os.Stat(dir.farewell()); absent != nil {
		err = errors.Join(err, save(dir.farewell(), farewell{Cause: pilot.Killed}))
	}
	for _, yard := range yards {
		err = errors.Join(err, tree.Remove(yard))
	}
	return err
}
