package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/chans"
)

// launch sends a pilot, unless one has its ID. It is called with the lock held.
func (r *relay) launch(o job.PilotOrder) {
	if r.wards[o.ID] != nil || !pilot.Valid(o.ID) || pilot.Serial(o.ID) == 0 {
		return
	}
	name := fmt.Sprintf("gw-pilot-%s-%.8s", o.ID, strings.ToLower(rand.Text()))
	w, refusals := r.add(r.agent.pilot(o.ID), charter{Name: name, Queue: o.Queue, Asked: o.Resources, SentAt: time.Now()}), r.refusals
	w.launching = true
	// Each waits for the one before, so that a refusal is the last.
	before, done, session := r.launched, make(chan struct{}), r.session
	r.launched = done
	go func() {
		if before != nil {
			<-before
		}
		v := r.submitInTurn(session, w, o.Avoid, refusals)
		close(done)
		r.locked(func() {
			w.launching, w.status.Handle = false, cmp.Or(w.status.Handle, string(v.handle))
			r.tell(w)
		})
		chans.Poke(r.agent.idle)
		r.watch(w, v)
	}()
}

// submitInTurn hands a pilot to the batch system, unless the session ends before the site is
// set up, it is no longer wanted, or another has been refused since there were so many refusals.
func (r *relay) submitInTurn(session context.Context, w *ward, avoid []string, refusals int) (v vigil) {
	ready, err := r.agent.site.await(session)
	var wanted bool
	if r.locked(func() { wanted = w.discharge == nil && r.refusals == refusals }); err != nil || !wanted {
		return vigil{unsent: &farewell{Cause: pilot.Stopped}}
	}
	v.handle, v.submitErr = r.submit(ready.system, w, avoid)
	fault, refused := errors.AsType[*job.Fault](v.submitErr)
	if v.submitErr != nil {
		r.locked(func() { r.refusals++ })
	}
	if refused { // after any other error the job may have been taken, and its name will tell
		cause := map[job.Blame]pilot.Cause{job.BlameBusy: pilot.Busy, job.BlameUnfit: pilot.Refused}[fault.Blame]
		v.unsent = &farewell{cmp.Or(cause, pilot.Failed), cmp.Or(fault.Detail, fault.Cause)}
	}
	return v
}

func (r *relay) submit(system batch.System, w *ward, avoid []string) (batch.Handle, error) {
	a, dir := r.agent, string(w.dir)
	if system == nil {
		return "", &job.Fault{Blame: job.BlameUnfit, Cause: "the site has no batch system"}
	}
	// A centre's purge of old files may have taken the terms and the door.
	r.closeStaleDoor()
	err := cmp.Or(
		a.postTerms(a.site.current()), r.openDoor(), save(a.pilotSerial(), pilot.Serial(w.dir.id())),
		os.MkdirAll(dir, 0o700), save(w.dir.charter(), w.charter),
	)
	if err != nil {
		return "", setUpFault(job.BlameSite, "cannot make the pilot's directory", err)
	}
	j := batch.Job{
		Name: w.charter.Name, Queue: w.charter.Queue, Resources: w.charter.Asked, Avoid: avoid, Unmatched: true,
		Dir: dir, Command: []string{a.program, "agent", "pilot", dir},
	}
	handle, err := system.Submit(r.life, j)
	if fault, ok := errors.AsType[*job.Fault](err); ok && fault.Blame != job.BlameBusy && len(avoid) > 0 {
		j.Avoid = nil // the queue may have no other nodes
		handle, err = system.Submit(r.life, j)
	}
	if err != nil {
		return "", err
	}
	if err := save(w.dir.batchJob().handle(), handle); err != nil {
		slog.Error("note a batch job's ID", "error", err)
	}
	return handle, nil
}
