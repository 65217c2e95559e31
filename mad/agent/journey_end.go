package agent

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/disk"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

const (
	// deadPulse is how long a pulse must be seen to stand still.
	deadPulse = 20 * pulseEvery
	// hopelessTries is how often, at the least, a file is tried before it is given up.
	hopelessTries = 5
)

// feelPulse takes a job for gone if its visitor has long been still.
func (j *journey) feelPulse(ctx context.Context) {
	if j.fetch(ctx, pulseFile, int64(len(time.DateTime))) != nil {
		return
	}
	pulse, err := os.ReadFile(j.dir.file(pulseFile))
	switch {
	case err != nil:
	case string(pulse) != j.pulse:
		j.pulse, j.pulseAt = string(pulse), time.Now()
	case time.Since(j.pulseAt) > deadPulse:
		j.tr.goneAt = cmp.Or(j.tr.goneAt, j.pulseAt)
	}
}

// result returns the job's result if there is positive evidence of one.
func (j *journey) result(ctx context.Context, lookErr error) (wire.Result, bool) {
	tr, now := &j.tr, time.Now()
	if tr.barred || tr.exit != nil && j.blind() { // the batch system has nothing to add
		tr.goneAt = cmp.Or(tr.goneAt, now)
	}
	gone := !tr.goneAt.IsZero()
	switch {
	case tr.cancelled && tr.exit == nil && gone:
		return wire.Result{Cancelled: true}, true
	case lookErr == nil:
		j.failures = 0
		return tr.result(now)
	// The bulletin may be back from a copy while the rest is still on its way.
	case (gone || j.news.Exit != nil && !j.copied || j.blind()) && j.hopeless(ctx, lookErr):
		fault := job.NewFault(job.BlameLost, "cannot fetch the outputs", lookErr)
		if verdict := cmp.Or(tr.stalled, tr.entry.Fault); verdict != nil && j.news.OutputsFollow {
			fault.Detail = verdict.Detail // the batch system knows why it has not brought them
		}
		return wire.Result{Cancelled: tr.cancelled, Fault: fault}, true
	}
	return wire.Result{}, false
}

// hopeless reports whether the job's files are lost, rather than out of reach: they have
// not come for a while, though the site has taken other requests.
func (j *journey) hopeless(ctx context.Context, lookErr error) bool {
	if disk.Full(lookErr) {
		j.failures = 0
		return false
	}
	if dir := j.way.Dir + "_probe"; probe(ctx, j.remote, dir) != nil {
		j.doubt.Store(new(dir + "2"))
		j.failures, j.polledAt = 0, time.Now() // a site that is out of reach has forsaken nothing
		return false
	}
	if j.failures++; j.failures == 1 {
		j.failingSince = time.Now()
	}
	return j.failures >= hopelessTries && time.Since(j.failingSince) > hopelessTries*j.interval()
}

// complete adds the wrapper's last words to the fault of a job that left no record.
func (j *journey) complete(ctx context.Context, r wire.Result) wire.Result {
	if j.tr.entry.State == batch.Over {
		j.way.Handle = "" // there is nothing left to cancel
	}
	if err := j.note(); err != nil {
		slog.Warn("note a batch job's end", "error", err)
	}
	switch tr := &j.tr; {
	case r.Fault == nil || tr.exit != nil:
	case tr.barred && j.mishap != nil:
		r.Fault = j.mishap
	case tr.barred && j.pollErr != nil:
		r.Fault = job.NewFault(job.BlameBusy, "the batch system does not answer", j.pollErr)
	case tr.handle != "":
		j.fetchLastWords(ctx)
	}
	return j.tr.complete(r, j.dir)
}
