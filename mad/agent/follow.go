package agent

import (
	"context"
	"time"

	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

const (
	// confirmWait bounds the wait for the batch system to confirm an exit record.
	// It alone knows of a child that was killed for memory.
	confirmWait = 10 * time.Second
	// lateExit is how long after a job has left the batch system its exit record
	// may yet show on a shared file system. The wait is shorter if the batch
	// system has said how the job ended.
	lateExit          = 75 * time.Second
	lateExitExplained = 5 * time.Second
	// The directory is looked at often just after a change, and then less.
	quickestLook = 50 * time.Millisecond
	slowestLook  = 3 * time.Second
)

// follow watches a batch job until its result is certain.
func (b *batcher) follow(ctx context.Context, t *attempt, tr trail) wire.Result {
	b.poller.join()
	defer b.poller.leave()
	tr.since = time.Now()
	changedAt, cancelled, revoked, vacate := tr.since, ctx.Done(), t.welcome.Done(), (<-chan struct{})(t.vacate)
	for {
		l, wasClaimed, wasTold := b.poller.listing(), tr.claimed, tr.told
		tr.revoked, tr.cancelled = t.welcome.Err() != nil, ctx.Err() != nil
		tr.readListing(l, batchName(t.token))
		tr.judgeStall(l, b.agent.site.current().HoldTimeout)
		tr.readDirectory(t.dir)
		if result, ok := tr.result(time.Now()); ok {
			b.seeOff(&tr, l, batchName(t.token))
			return tr.complete(result, t.dir)
		}
		if l.err != nil && tr.barred && tr.revoked && !tr.cancelled {
			// The bar is proof enough, and the job need not wait for the batch system.
			b.seeOff(&tr, l, batchName(t.token))
			return wire.Result{Cancelled: true, Vacated: true}
		}
		b.agent.update(t, tr.status(l, t.wish))
		tr.instruct(t)
		switch {
		case !tr.goneAt.IsZero(), tr.windsDown(time.Now()) && batch.Abrupt(b.agent.site.current().Batch):
		case (tr.cancelled || tr.barred || tr.stalled != nil) && tr.handle != "":
			b.poller.doom(tr.handle)
		case tr.exit != nil || tr.handle == "":
			b.poller.hurry()
		}
		if tr.claimed != wasClaimed || tr.told != wasTold {
			changedAt = time.Now()
		}
		select {
		case <-nextLook(changedAt):
		case <-l.next:
		case <-t.wish.changed:
		case <-cancelled:
			cancelled = nil
		case <-revoked:
			revoked = nil
		case <-vacate:
			vacate = nil
		}
	}
}

func nextLook(changedAt time.Time) <-chan time.Time {
	return time.After(min(max(time.Since(changedAt)/10, quickestLook), slowestLook))
}
