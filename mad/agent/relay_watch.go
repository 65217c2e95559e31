package agent

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/disk"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/tree"
)

// silenceLimit is how long a pilot that has started may be out of touch with a relay that
// it could reach.
const silenceLimit = 2 * time.Minute

// A vigil is what has been seen of one pilot: in listings, on disk, and by its link.
type vigil struct {
	trail
	// unsent is set if no batch system has it.
	unsent *farewell
	// held is set if its user has started it.
	held bool

	linked, met bool
	discharge   *job.PilotOrder
	// silentAt is when it was first missed by a relay in charge, or zero.
	silentAt time.Time
	farewell *farewell
	leftAt   time.Time
}

// A finding is what follows from a vigil.
type finding struct {
	// farewell says why the pilot leaves, if it does. With doom, its batch job is to be cancelled.
	farewell
	doom bool
	// settled is set if none of its tasks can run any more, and ended if its batch job is over too.
	settled, ended bool
}

func (v *vigil) finding(now time.Time) finding {
	gone := !v.goneAt.IsZero()
	silent := !v.silentAt.IsZero() && now.Sub(v.silentAt) >= silenceLimit
	missed := farewell{pilot.Failed, fmt.Sprintf("it was out of touch for %s", job.Seconds(silenceLimit/time.Second))}
	switch {
	case v.unsent != nil:
		return finding{farewell: *v.unsent, settled: true, ended: true}
	case v.farewell != nil:
		lingers := !v.held && !gone && now.Sub(v.leftAt) >= confirmWait
		// One that the batch system has put back in its queue can never run again.
		requeued := lingers && v.entry.Handle != "" && v.entry.State == batch.Waiting
		return finding{farewell: *v.farewell, doom: requeued, settled: true, ended: v.held || gone || lingers && !requeued}
	case gone:
		// What it wrote last may take a moment to show here.
		over := !v.met || now.Sub(v.goneAt) >= lateExitExplained
		return finding{farewell: v.death(), settled: over, ended: over}
	case v.linked:
		return finding{}
	case silent:
		return finding{farewell: missed, doom: !v.held, settled: v.held, ended: v.held}
	case v.stalled != nil:
		return finding{farewell: v.death(), doom: true}
	case v.entry.Hopeless && !v.held:
		return finding{farewell: farewell{pilot.Refused, "the batch system will never start it: " + v.entry.Reason}, doom: true}
	case v.barred, v.discharge != nil && !v.discharge.Gently && !v.held:
		return finding{farewell: farewell{Cause: pilot.Stopped}, doom: true}
	}
	return finding{}
}

// death says what has become of a pilot whose batch job has ended with no farewell.
func (v *vigil) death() farewell {
	switch {
	case v.stalled != nil && v.stalled.Blame == job.BlameSite:
		return farewell{pilot.Failed, v.stalled.Cause + ": " + v.stalled.Detail}
	case v.stalled != nil:
		return farewell{pilot.Killed, v.stalled.Detail}
	case v.entry.Fault != nil:
		return farewell{pilot.Killed, v.entry.Fault.Detail}
	case v.handle == "" && v.submitErr != nil:
		return farewell{pilot.Failed, v.submitErr.Error()}
	case v.met:
		return farewell{Cause: pilot.Killed}
	}
	return farewell{Cause: pilot.Failed}
}

// watch follows a pilot to its end, and removes its directory once the daemon has all its results.
func (r *relay) watch(w *ward, v vigil) {
	v.held, v.since = !w.sent(), time.Now()
	r.follow(w, &v)
	r.locked(func() {
		w.status.State = pilot.Ended
		r.tell(w)
	})
	chans.Poke(r.agent.idle)
	for owed := true; owed; {
		if r.locked(func() { owed = len(w.errands) > 0 }); owed {
			<-w.wake
		}
	}
	err := tree.Remove(string(w.dir))
	if err != nil { // the pilot may have been writing the last of its line of files
		time.Sleep(2 * lastWords)
		err = tree.Remove(string(w.dir))
	}
	if err != nil {
		slog.Warn("clean up", "error", err)
	}
	r.locked(func() {
		if w.stuck = err != nil; !w.stuck { // else it would be taken up again and again
			delete(r.wards, w.dir.id())
		}
	})
	chans.Poke(r.agent.idle)
}

func (r *relay) follow(w *ward, v *vigil) {
	poller := r.agent.batch.poller
	if v.unsent == nil && (!v.held || r.agent.site.current().Batch != "") {
		poller.join()
		defer poller.leave()
		poller.hurry() // it may have died at once
	}
	for changedAt, settled := time.Now(), false; ; {
		l, was := poller.listing(), v.linked
		r.look(w, v, l)
		f := v.finding(time.Now())
		if f.Note == "" && (f.Cause == pilot.Failed || f.Cause == pilot.Killed && !v.held) {
			f.Note = w.dir.output(f.Cause)
		}
		if f.settled && !settled {
			settled = r.inherit(w, f.farewell)
		}
		if f.ended && settled {
			if !v.held {
				r.agent.batch.seeOff(&v.trail, l, w.charter.Name)
			}
			return
		}
		r.locked(func() { r.show(w, v, f, l) })
		switch {
		case f.doom && v.handle != "":
			poller.doom(v.handle)
		case f.Cause != "" || was && !v.linked || v.handle == "" && !v.held:
			poller.hurry()
		}
		if was != v.linked {
			changedAt = time.Now()
		}
		var again <-chan time.Time
		if !v.linked && (v.claimed || v.held) || f.Cause != "" {
			again = nextLook(changedAt)
		}
		select {
		case <-w.wake:
		case <-l.next:
		case <-again:
		}
	}
}

// look brings a vigil up to date. It reads no file of a pilot that is in touch.
func (r *relay) look(w *ward, v *vigil, l listing) {
	r.locked(func() {
		v.linked, v.discharge, v.handle = w.outbox != nil, w.discharge, cmp.Or(v.handle, batch.Handle(w.status.Handle))
		v.met = v.met || w.status.Link != "" || len(w.errands) > 0
	})
	// An allocation of the user's that is not listed may be another cluster's, and a pilot
	// that is in touch lives, whatever has become of its row.
	if v.linked {
		v.endingAt = time.Time{}
	}
	if _, listed := l.byHandle[v.handle]; listed && !v.held || !v.linked && (listed || !v.held) {
		v.readListing(l, w.charter.Name)
	}
	if !v.held {
		v.judgeStall(l, r.agent.site.current().HoldTimeout)
	}
	if v.linked && v.goneAt.IsZero() {
		v.claimed, v.silentAt = true, time.Time{}
		return
	}
	v.readFiles(w.dir)
	if !v.claimed && !v.held || !r.inCharge() {
		v.silentAt = time.Time{}
	} else if v.silentAt.IsZero() {
		v.silentAt = time.Now()
	}
}

func (v *vigil) readFiles(dir pilotDir) {
	if v.farewell != nil {
		return
	}
	// Without this, NFS would repeat for up to a minute that there is no farewell.
	if errors.Is(disk.Revisit(string(dir)), fs.ErrNotExist) && v.held {
		v.farewell = &farewell{Cause: pilot.Stopped}
		return
	}
	if !v.held && !v.claimed && !v.barred {
		v.claimed, v.barred = dir.batchJob().holder(v.discharge != nil || !v.goneAt.IsZero())
	}
	if f, err := load[farewell](dir.farewell()); err == nil {
		v.farewell, v.leftAt = &f, time.Now()
	}
}

// show tells the daemon what is new of a pilot that has not ended. It is called with the lock held.
func (r *relay) show(w *ward, v *vigil, f finding, l listing) {
	if f.Cause != "" {
		r.leaving(w, f.farewell)
	}
	if w.status.State != pilot.Queued {
		return
	}
	s := w.status
	if s.Handle, s.Note = string(v.handle), v.waitNote(l); v.claimed {
		s.State, s.Note = pilot.Silent, ""
	}
	if s.State != w.status.State || s.Handle != w.status.Handle || s.Note != w.status.Note {
		w.status = s
		r.tell(w)
	}
}

// inherit ends the tasks of a pilot that has ended, and reports whether it could.
func (r *relay) inherit(w *ward, f farewell) bool {
	estate, err := w.dir.estate(f)
	if err != nil {
		slog.Warn("read a pilot's journal", "error", err)
		return false
	}
	r.locked(func() { r.settle(w, estate, f) })
	return true
}

// output returns the end of what a pilot's batch job has printed.
func (d pilotDir) output(cause pilot.Cause) string {
	var said bytes.Buffer
	path := d.batchJob().file(batch.OutputFile)
	_, _ = copyFrom(&said, path, max(0, sizeOf(path)-longestBrief)) // it is only a detail
	switch _, err := os.Stat(path); {
	case said.Len() > 0 || cause != pilot.Failed:
		return shell.LastWords(said.String())
	case err != nil:
		return "it wrote no output in " + string(d) + "; the site's workdir must be shared with its compute nodes"
	}
	return "it printed nothing"
}
