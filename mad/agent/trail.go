package agent

import (
	"cmp"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/disk"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A trail is what has been seen of one batch job, on disk and in listings.
type trail struct {
	handle    batch.Handle
	submitErr error
	// since is when the following began. Listings from before say nothing.
	since     time.Time
	cancelled bool
	// revoked is set if the job is not to start. told is what its runner was last
	// told to do.
	revoked bool
	told    job.Verb
	toldAt  time.Time
	// silent is set if the runner has no news to give before its end.
	silent bool
	// older is set if the runner knows no freeze.
	older      bool
	suspension wire.Suspension
	starved    bool
	stays      string
	checkpoint int
	// full is set while the directory's disk is. The runner could not write that down.
	full error

	// claimed means that the runner has started, and barred that it never can.
	claimed, barred bool
	exit            *wire.Result
	exitAt          time.Time

	entry batch.Entry
	stall
	// goneAt is when a listing first showed the job over, or did not show it.
	goneAt time.Time
	// pulse is the runner's, as last felt while the job was missing from the listings, or ending.
	pulse time.Time
}

// instruct passes the daemon's order on to a runner that is at work. By a cancel
// it knows that the batch system's SIGTERM calls for no checkpoint.
func (tr *trail) instruct(t *attempt) {
	verb := cmp.Or(t.wish.get(), tr.told)
	if tr.cancelled {
		verb = job.Cancel
	} else if chans.Closed(t.vacate) && tr.stays == "" {
		verb = job.Vacate
	}
	if verb == tr.told || !tr.claimed || tr.exit != nil {
		return
	}
	if err := save(t.dir.control(), verb); err != nil {
		slog.Warn("instruct a batch job", "error", err)
		return
	}
	tr.told, tr.toldAt = verb, time.Now()
}

// windsDown reports whether a runner that was told of a cancel may yet end its program by itself.
func (tr *trail) windsDown(now time.Time) bool {
	return tr.told == job.Cancel && tr.exit == nil && now.Sub(tr.toldAt) < 2*slowestLook+killGrace
}

func (tr *trail) readListing(l listing, name string) {
	if !l.askedAt.After(tr.since) {
		return
	}
	// A site's options may rename the job, so the name serves only to find one
	// whose submit gave no answer, or that has been submitted again.
	e, listed := l.byHandle[tr.handle]
	if tr.handle == "" {
		e, listed = l.byName[name]
	} else if heir, ok := l.heir(tr.handle, name); ok && (heir.State != batch.Waiting || !tr.ranBefore(l)) {
		e, listed = heir, true // it may be the one to claim the attempt
	}
	if listed {
		tr.entry, tr.handle = e, e.Handle
	}
	if stuck := tr.stuckEnding(e, l.askedAt); listed && e.State != batch.Over && !stuck {
		tr.goneAt = time.Time{}
	} else if tr.goneAt.IsZero() {
		tr.goneAt = l.askedAt
	}
}

func (tr *trail) readDirectory(dir attemptDir) {
	if tr.full = nil; tr.claimed || !tr.goneAt.IsZero() {
		tr.full = disk.Room(string(dir), 0)
	}
	if !tr.claimed && !tr.barred {
		tr.claimed, tr.barred = dir.holder(tr.cancelled || tr.revoked || tr.stalled != nil || !tr.goneAt.IsZero())
	}
	if !tr.claimed || tr.exit != nil {
		return
	}
	if (!tr.goneAt.IsZero() || !tr.endingAt.IsZero()) && tr.entry.State != batch.Over {
		tr.feel(dir.pulse(), time.Now())
	}
	if exit, err := load[wire.Result](dir.exit()); err == nil {
		tr.exit, tr.exitAt, tr.starved = &exit, time.Now(), false
	} else if !tr.silent || tr.told != "" {
		_, err := os.Stat(dir.starved())
		tr.starved, tr.checkpoint = err == nil, max(tr.checkpoint, dir.latestCheckpoint())
		if s, err := load[wire.Suspension](dir.paused()); err == nil || errors.Is(err, fs.ErrNotExist) {
			tr.suspension = s
		}
	}
	if tr.told == job.Vacate && tr.stays == "" {
		tr.stays, _ = load[string](dir.stays()) // absent unless it does
	}
}

// feel puts off the loss of a job whose runner lives. Its row may be unreadable, or its
// node out of touch with the batch system alone.
func (tr *trail) feel(pulse, now time.Time) {
	if !tr.pulse.IsZero() && pulse.After(tr.pulse) {
		if tr.endingAt.IsZero() {
			tr.goneAt = now
		} else {
			tr.endingAt, tr.goneAt = now, time.Time{}
		}
	}
	tr.pulse = cmp.Or(pulse, tr.pulse)
}

// result returns the job's result if there is positive evidence of one.
func (tr *trail) result(now time.Time) (r wire.Result, certain bool) {
	gone, verdict := !tr.goneAt.IsZero(), cmp.Or(tr.stalled, tr.entry.Fault)
	switch {
	case tr.exit != nil:
		r, certain = *tr.exit, gone || now.Sub(tr.exitAt) >= confirmWait
		if r.Vacated || r.Move != nil {
			return r, certain
		}
		// A program that ended well by itself has done its work, even if its job
		// was cancelled an instant later. A limit that it met counts in any case.
		if whole := r.Fault == nil && r.Exit != nil && r.Exit.Code == 0; whole && (verdict == nil || verdict.Blame != job.BlameJob) {
			return r, certain
		}
		if r.Fault == nil || r.Fault.Blame == job.BlameLost {
			r.Fault = cmp.Or(verdict, r.Fault)
		}
	case !gone:
		return r, false
	case tr.barred && tr.revoked && !tr.cancelled:
		return wire.Result{Cancelled: true, Vacated: true}, true
	case !tr.claimed && tr.full != nil && verdict == nil:
		r.Fault, certain = job.NewFault(job.BlameBusy, wire.ErrFull.Error(), tr.full), tr.barred || now.Sub(tr.goneAt) >= lateExitExplained
	case tr.barred:
		r.Fault, certain = cmp.Or(verdict, tr.neverStarted()), true
	case verdict != nil:
		r.Fault, certain = verdict, now.Sub(tr.goneAt) >= lateExitExplained
	case tr.entry.Failed: // a runner that has written its record succeeds
		r.Fault, certain = job.Lost("the batch job failed with no record of the program's exit"), now.Sub(tr.goneAt) >= lateExitExplained
	default:
		r.Fault, certain = job.Lost("the job left the batch system with no record of its exit"), now.Sub(tr.goneAt) >= lateExit
	}
	if tr.cancelled {
		r.Cancelled, r.Fault = true, nil
	}
	return r, certain
}

func (tr *trail) neverStarted() *job.Fault {
	switch {
	case tr.handle != "":
		return &job.Fault{Blame: job.BlameSite, Cause: "the batch job ended without starting the program"}
	case tr.submitErr != nil:
		return job.NewFault(job.BlameSite, "submit failed", tr.submitErr)
	}
	return &job.Fault{Blame: job.BlameBusy, Cause: "the agent was restarted while it submitted a job"}
}

// complete adds what the directory tells of a job whose runner left no record.
func (tr *trail) complete(r wire.Result, dir attemptDir) wire.Result {
	if tr.exit != nil {
		return r
	}
	r.Written, r.Checkpoint = dir.written(), dir.latestCheckpoint()
	r.Passed, _ = load[[]job.Passed](dir.passed()) // absent unless a later stage has begun
	if tr.claimed && r.Cancelled && r.Fault == nil {
		// The program ran until the batch system lost patience, and killed the runner too.
		r.Exit = exitOf(syscall.WaitStatus(syscall.SIGKILL))
	}
	if r.Fault == nil || r.Fault.Detail != "" || tr.handle == "" {
		return r
	}
	fault := *r.Fault
	if said, err := os.ReadFile(dir.file(batch.OutputFile)); err == nil {
		fault.Detail = cmp.Or(shell.LastWords(string(said)), "it printed nothing")
	} else {
		fault.Detail = "it wrote no output in " + string(dir) + "; the site's workdir must be shared with its compute nodes"
	}
	r.Fault = &fault
	return r
}

func (tr *trail) status(l listing, w *wish) wire.Status {
	s := wire.Status{Phase: job.PhaseQueued, Handle: string(tr.handle), Starved: tr.starved, Stays: tr.stays, Checkpoint: tr.checkpoint}
	switch {
	case tr.claimed && tr.exit == nil && tr.full != nil:
		s.Phase, s.Note = job.PhaseRunning, heldNote(tr.full)
	case tr.claimed:
		s.Phase = job.PhaseRunning
	default:
		s.Note = tr.waitNote(l)
	}
	if tr.handle == "" && !tr.claimed {
		s.Phase = job.PhaseStageIn
	}
	if tr.older {
		s.Suspension = w.refusal(olderRunner)
	} else if tr.exit == nil {
		s.Suspension = tr.suspension
	}
	return s
}

// waitNote says why the job has not started, if that is known.
func (tr *trail) waitNote(l listing) string {
	switch {
	case l.err != nil:
		return "the batch system does not answer: " + l.err.Error()
	case tr.entry.Held:
		return "the batch system holds it: " + tr.entry.Reason
	case tr.entry.State == batch.Waiting && tr.entry.Reason != "":
		return job.NoteInLine + tr.entry.Reason
	}
	return ""
}
