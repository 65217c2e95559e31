package agent

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/disk"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

const (
	// cancelPatience is how long a visitor has to obey a cancel and leave its streams,
	// before the batch system is asked to end it.
	cancelPatience = 30 * time.Second
	// deadPulse is how long a pulse must be seen to stand still.
	deadPulse = 20 * pulseEvery
	// hopelessTries is how often, at the least, a file is tried before it is given up.
	hopelessTries = 5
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
	mishap    bool

	remote batch.Remote
	// pollErr is set if the batch system has not said how the job stands.
	pollErr error
	// orders lists the files that have been put at the site.
	orders      []string
	cancelledAt time.Time
	news        bulletin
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
	*tr = trail{handle: j.way.Handle, submitErr: j.submitErr, silent: j.task.Saving.Every == 0 && j.task.MinShare == 0}
	cancelled, revoked, vacate := ctx.Done(), j.welcome.Done(), (<-chan struct{})(j.vacate)
	for changedAt := time.Now(); ; {
		j.remote, tr.revoked, tr.cancelled = j.ready(ctx).remote, j.welcome.Err() != nil, ctx.Err() != nil
		wanted, before := ctx, j.progress()
		if tr.cancelled {
			wanted, j.cancelledAt = life, cmp.Or(j.cancelledAt, time.Now())
		}
		j.poll(life)
		err := j.look(wanted)
		if wanted.Err() != nil { // a cancel has cut it short
			continue
		}
		if result, ok := j.result(life, err); ok {
			return j.complete(life, result)
		}
		j.agent.update(j.attempt, j.status(err))
		j.enforce(life, err)
		if j.progress() != before {
			changedAt = time.Now()
		}
		select {
		case <-time.After(min(max(time.Since(changedAt)/2, j.interval()/hurryFactor), j.interval())):
		case <-j.remote.Changed(batchName(j.token)):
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
	n := int(j.tr.entry.State) + int(j.news.Standing) + len(j.orders)
	if j.tr.exit != nil {
		n++
	}
	return n
}

func (j *journey) poll(ctx context.Context) {
	if j.tr.handle == "" || j.tr.entry.State == batch.Over {
		return
	}
	var entry batch.Entry
	if entry, j.pollErr = j.remote.Poll(ctx, batchName(j.token), j.tr.handle); j.pollErr != nil {
		return
	}
	if j.tr.entry = entry; entry.State == batch.Over {
		j.tr.goneAt = time.Now()
	}
}

// blind reports whether only the job's files can tell of it.
func (j *journey) blind() bool { return j.tr.handle == "" || j.pollErr != nil }

// look passes on the daemon's orders, and then brings back what is new.
func (j *journey) look(ctx context.Context) error {
	tr := &j.tr
	gone := !tr.goneAt.IsZero()
	dull := tr.entry.State == batch.Waiting && !tr.claimed || tr.claimed && tr.silent
	if tr.exit != nil || tr.barred {
		return nil
	}
	if err := j.instruct(ctx); err != nil || dull && !gone && !j.blind() && len(j.orders) == 0 {
		return err
	}
	if err := j.fetch(ctx, bulletinFile, 0); err != nil {
		return err
	}
	news, err := readBulletin(j.dir.file(bulletinFile))
	if err != nil {
		return err
	}
	j.news, tr.starved, tr.stays = news, news.Starved, news.Stays
	tr.barred = news.Standing == declined || news.Standing == waiting && slices.Contains(j.orders, barFile)
	tr.claimed = news.Standing == started || news.Standing == deciding && gone
	if news.Exit != nil {
		return j.collect(ctx, *news.Exit)
	}
	if news.Standing != waiting && j.blind() {
		j.feelPulse(ctx)
	} else {
		j.pulse = ""
	}
	return j.fetchCheckpoint(ctx)
}

// instruct bars a job that is not wanted, or that the batch system is not known to have.
func (j *journey) instruct(ctx context.Context) error {
	var name string
	switch tr := &j.tr; {
	case !tr.claimed && (tr.revoked || tr.handle == "" || !tr.goneAt.IsZero()):
		name = barFile
	case !tr.goneAt.IsZero():
	case tr.cancelled:
		name = cancelFile
	case closed(j.vacate):
		name = vacateFile
	}
	if name == "" || slices.Contains(j.orders, name) {
		return nil
	}
	// Any small file will do, and this one needs no room on a full disk.
	err := j.remote.Send(ctx, j.way.Dir, batch.File{Name: name, Local: j.dir.file(batch.Wrapper)})
	if err == nil {
		j.orders = append(j.orders, name)
	}
	return err
}

// enforce has the batch system end a job that a cancel has not reached, or not ended.
func (j *journey) enforce(ctx context.Context, lookErr error) {
	tr := &j.tr
	overdue := time.Since(j.cancelledAt) > cancelPatience || lookErr != nil && !slices.Contains(j.orders, cancelFile)
	if tr.cancelled && overdue && tr.handle != "" && tr.goneAt.IsZero() {
		if err := j.remote.Cancel(ctx, batchName(j.token), tr.handle); err != nil {
			slog.Warn("cancel a batch job", "error", err)
		}
	}
}

// fetch brings a file back under its own name, whole or not at all. size is what the site
// has said of it, or 0.
func (j *journey) fetch(ctx context.Context, name string, size int64) error {
	if err := disk.Room(string(j.dir), size); err != nil {
		return err
	}
	// A copy that was given up may still be writing to its file.
	arriving := j.dir.file("arriving." + rand.Text())
	defer os.RemoveAll(arriving) //nolint:errcheck // a leftover goes with the attempt
	if err := j.remote.Fetch(ctx, j.way.Dir, batch.File{Name: name, Local: arriving, Size: size}); err != nil {
		return err
	}
	switch info, err := os.Lstat(arriving); {
	case err != nil:
		return fmt.Errorf("no copy of %s was made", name)
	case !info.Mode().IsRegular():
		return fmt.Errorf("the copy of %s is not a file", name)
	case size != 0 && info.Size() != size:
		return fmt.Errorf("the copy of %s has %d bytes, not %d", name, info.Size(), size)
	}
	return cmp.Or(os.MkdirAll(filepath.Dir(j.dir.file(name)), 0o700), os.Rename(arriving, j.dir.file(name)))
}

// fetchOnce fetches a file that will not change, unless it is empty.
func (j *journey) fetchOnce(ctx context.Context, name string, size int64) error {
	if size == 0 || slices.Contains(j.have, name) {
		return nil
	}
	err := j.fetch(ctx, name, size)
	if err == nil {
		j.have = append(j.have, name)
	}
	return err
}

func (j *journey) fetchCheckpoint(ctx context.Context) error {
	last, number := j.dir.latestCheckpoint(), j.news.Checkpoint
	if number > last && !j.tr.cancelled {
		if err := j.fetch(ctx, attemptDir("").checkpoint(number), j.news.CheckpointSize); err != nil {
			return err
		}
		_ = os.Remove(j.dir.checkpoint(last)) // the first has none before it
		last = number
	}
	j.tr.checkpoint = last
	return nil
}

// collect brings back all that goes with an exit, which counts only then.
func (j *journey) collect(ctx context.Context, r wire.Result) error {
	outputs := j.news.OutputsSize
	if j.tr.cancelled {
		r, outputs = wire.Result{Exit: r.Exit, Cancelled: true, Ran: r.Ran, Written: r.Written}, 0
	}
	if succeeded := r.Exit != nil && r.Exit.Code == 0 && r.Fault == nil && r.Move == nil && !r.Cancelled; !succeeded {
		if err := j.fetchCheckpoint(ctx); err != nil {
			return err
		}
	}
	for i, s := range job.Streams {
		if err := j.fetchOnce(ctx, string(s), r.Written[i]); err != nil {
			return err
		}
	}
	if err := j.fetchOnce(ctx, outputsFile, outputs); err != nil {
		return err
	}
	j.way.Path, r.Checkpoint = j.news.Dir, j.dir.latestCheckpoint()
	j.tr.exit, j.tr.exitAt, j.tr.starved = &r, time.Now(), false
	return nil
}

// peek brings back the streams so far, for somebody who reads them.
func (j *journey) peek(ctx context.Context) {
	for i, s := range job.Streams {
		if j.tr.claimed && j.news.Exit == nil && j.task.Capture[i] {
			_ = j.fetch(ctx, string(s), 0) // absent until its first byte
		}
	}
}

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
	case (gone || j.news.Exit != nil || tr.handle == "") && j.hopeless(ctx, lookErr):
		return wire.Result{Cancelled: tr.cancelled, Fault: job.NewFault(job.BlameLost, "cannot fetch the outputs", lookErr)}, true
	}
	return wire.Result{}, false
}

// hopeless reports whether the job's files are lost, rather than out of reach: they have
// not come for a while, though the site has taken other requests.
func (j *journey) hopeless(ctx context.Context, lookErr error) bool {
	probe := j.way.Dir + "_probe"
	if disk.Full(lookErr) || j.remote.Make(ctx, probe) != nil || j.remote.Remove(ctx, probe) != nil {
		j.failures = 0
		return false
	}
	if j.failures++; j.failures == 1 {
		j.failingSince = time.Now()
	}
	return j.failures >= hopelessTries && time.Since(j.failingSince) > hopelessTries*j.interval()
}

// complete adds the wrapper's last words to the fault of a job that left no record.
func (j *journey) complete(ctx context.Context, r wire.Result) wire.Result {
	if j.tr.entry.State == batch.Over || j.tr.exit != nil {
		j.way.Handle = "" // there is nothing left to cancel
	}
	if err := j.note(); err != nil {
		slog.Warn("note a batch job's end", "error", err)
	}
	if j.tr.barred && j.mishap && r.Fault != nil {
		r.Fault = job.NewFault(job.BlameBusy, "the answer to a submit was lost", j.submitErr)
	}
	if j.tr.exit == nil && r.Fault != nil && j.tr.handle != "" {
		var said bytes.Buffer
		if j.fetch(ctx, batch.WrapperErrors, 0) == nil {
			path := j.dir.file(batch.WrapperErrors)
			_, _ = copyFrom(&said, path, max(0, sizeOf(path)-longestBrief)) // it is only a detail
		}
		if strings.Contains(said.String(), noProgram) {
			_ = os.RemoveAll(j.agent.installed()) // else the next job fails too, and tries again
		}
		_ = os.WriteFile(j.dir.file(batch.OutputFile), said.Bytes(), 0o600) // it is only a detail
	}
	return j.tr.complete(r, j.dir)
}

func (j *journey) status(lookErr error) wire.Status {
	s := j.tr.status(listing{err: j.pollErr})
	if lookErr != nil {
		s.Note = "cannot reach the job's files: " + lookErr.Error()
	}
	return s
}
