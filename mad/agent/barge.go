package agent

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A barge is a [ferry] to an HTCondor-CE, whose jobs have no courier. The berth stays as it
// was sent until the job has ended, and then gets all that the visitor has left.
type barge struct {
	ferry
	ce *batch.CondorCE
}

// lastCheckpointFile is a second name of a job's latest checkpoint. What comes back from
// a CE must be named beforehand.
const lastCheckpointFile = "checkpoint"

func (a *agent) setUpBarge(s wire.Settings, env siteEnv) (describer, error) {
	nodes := platformOf(overrides(s, ""))
	b, err := a.findBuild(s.External.Builds, nodes)
	if err != nil {
		return nil, err
	}
	ce, err := batch.NewCondorCE(batch.Settings{Env: env.forTools(s), Options: s.SubmitOptions, Drop: s.DropDirectives}, s.Endpoint, a.bearer.wallet, nodes)
	if err != nil {
		return nil, err
	}
	outputs := append(streamFiles(), outputsFile, lastCheckpointFile, bulletinFile)
	a.site.set(readiness{env: env, system: ce, build: b, remote: barge{ferry{ce, a.berths(), "lodge", outputs}, ce}})
	return func(ctx context.Context) (host.Host, error) {
		_, err := ce.Queues(ctx)
		return withQueueIDs(describeRemote(s), ce.Contact()), err
	}, nil
}

// lodge is [visit] for a job that a barge has brought.
func lodge(granted context.Context, path string) error {
	if err := visit(granted, path); err != nil {
		return err
	}
	dir := attemptDir(path)
	if number := dir.latestCheckpoint(); number > 0 {
		return os.Rename(dir.checkpoint(number), dir.file(lastCheckpointFile))
	}
	return nil
}

// routed leaves the choice to the CE where the site names no queues.
func routed(j batch.RemoteJob) batch.RemoteJob {
	if j.Queue == defaultQueue {
		j.Queue = ""
	}
	return j
}

func (b barge) Script(j batch.RemoteJob) string { return b.ferry.Script(routed(j)) }

func (b barge) Submit(ctx context.Context, j batch.RemoteJob) (batch.Handle, error) {
	return b.ferry.Submit(ctx, routed(j))
}

func (b barge) Fetch(ctx context.Context, dir string, file batch.File) error {
	if filepath.Dir(file.Name) == attemptDir("").checkpoints() {
		file.Name = lastCheckpointFile
	}
	return b.ferry.Fetch(ctx, dir, file)
}

// Cancel leaves the job to Remove, which also finds one that has no handle.
func (b barge) Cancel(context.Context, string, batch.Handle) error { return nil }

// Remove has the CE drop the job, and with it the directory's copy there.
func (b barge) Remove(ctx context.Context, dir string) error {
	return errors.Join(b.ferry.Remove(ctx, dir), b.ce.Purge(ctx, dir))
}

// A bargeLookout has only the CE's word on a job, until that has ended by itself. Its only
// order is to remove the job.
type bargeLookout struct {
	*ferryLookout
	ce                   *batch.CondorCE
	berth                string
	withdrawn, retrieved bool
	// err is set if the CE has not done as the last look asked.
	err error
}

func newBargeLookout(j *journey, b barge) *bargeLookout {
	f := newFerryLookout(j)
	// A submit that a killed agent has left running makes its job first, and then reads the
	// parcel. So a job that the listings from now on do not show will never run.
	for _, name := range []string{parcelFile, programFile} {
		if err := os.RemoveAll(b.path(j.way.Dir, name)); err != nil {
			slog.Warn("clear a job's berth", "error", err)
		}
	}
	j.tr.since = time.Now()
	return &bargeLookout{ferryLookout: f, ce: b.ce, berth: b.path(j.way.Dir, "")}
}

func (b *bargeLookout) look(ctx context.Context) error {
	tr := &b.tr
	e, listed := b.latest.byHandle[tr.handle]
	gone := !tr.goneAt.IsZero()
	if b.err = nil; gone && listed && e.Fault == nil && !tr.cancelled && !b.retrieved {
		b.err = b.ce.Retrieve(ctx, tr.handle, b.berth)
		b.retrieved, tr.claimed = b.err == nil, true // until its bulletin says otherwise
	}
	if b.retrieved {
		return b.ferryLookout.look(ctx)
	}
	if b.surmise(false); listed && !gone && tr.revoked && !tr.claimed && !b.withdrawn {
		b.err = b.ce.Withdraw(ctx, tr.handle)
		if b.withdrawn = b.err == nil; b.withdrawn {
			b.poller.hurry()
		}
	}
	return b.err
}

func (b *bargeLookout) next(changedAt time.Time) (<-chan time.Time, <-chan struct{}) {
	due, news := b.ferryLookout.next(changedAt)
	if b.err != nil { // a look is a call to the CE then, and can wait for the next listing
		due = nil
	}
	return due, news
}
