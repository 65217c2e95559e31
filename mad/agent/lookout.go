package agent

import (
	"context"
	"log/slog"
	"time"

	"github.com/gridwright/gridwright/mad/internal/batch"
)

// A lookout follows a journey's job in the way that its kind of passage calls for.
type lookout interface {
	// poll brings the journey's trail up to date.
	poll(ctx context.Context)
	// look passes on the daemon's orders, and then brings back what is new.
	look(ctx context.Context) error
	// end has the batch system end the job.
	end(ctx context.Context)
	// next returns channels of which one is ready when it is time to look again.
	next(changedAt time.Time) (due <-chan time.Time, news <-chan struct{})
	// leave is called once, when the result is certain.
	leave(ctx context.Context)
}

// lookout is called before the journey reads its first listing.
func (j *journey) lookout(remote batch.Passage) lookout {
	switch remote := remote.(type) {
	case ferry:
		return newFerryLookout(j)
	case barge:
		j.copied = true
		return newBargeLookout(j, remote)
	case batch.Element:
		j.copied = true
		return elementLookout{remoteLookout{j}}
	}
	return remoteLookout{j}
}

// A remoteLookout asks a [batch.Remote] about its one job. Each look is a transfer.
type remoteLookout struct{ *journey }

func (r remoteLookout) site() batch.Remote { return r.remote.(batch.Remote) }

func (r remoteLookout) poll(ctx context.Context) {
	if r.tr.handle == "" || r.tr.entry.State == batch.Over {
		return
	}
	var entry batch.Entry
	if entry, r.pollErr = r.site().Poll(ctx, batchName(r.token), r.tr.handle); r.pollErr != nil {
		return
	}
	if r.tr.entry, r.polledAt = entry, time.Now(); entry.State == batch.Over {
		r.tr.goneAt = time.Now()
	}
}

func (r remoteLookout) missing() bool { return r.tr.handle == "" || r.forsaken() }

func (r remoteLookout) look(ctx context.Context) error {
	if r.settled() {
		return nil
	}
	if err := r.instruct(ctx, r.nextOrder(r.missing())); err != nil || r.quiet() && r.steady() {
		return err
	}
	return r.consult(ctx, r.believe)
}

func (r remoteLookout) end(ctx context.Context) {
	if err := r.remote.Cancel(ctx, batchName(r.token), r.tr.handle); err != nil {
		slog.Warn("cancel a batch job", "error", err)
	}
}

func (r remoteLookout) next(changedAt time.Time) (<-chan time.Time, <-chan struct{}) {
	return time.After(min(max(time.Since(changedAt)/2, r.interval()/hurryFactor), r.interval())), r.site().Changed(batchName(r.token))
}

func (r remoteLookout) leave(context.Context) {
	if r.tr.exit != nil {
		r.way.Handle = "" // there is nothing left to cancel
	}
}

// A ferryLookout finds its job in the listings that the poller gets for all, even one that has
// no handle yet. A look costs it next to nothing, and spares the wait for a listing.
type ferryLookout struct {
	*journey
	poller *poller
	latest listing
}

func newFerryLookout(j *journey) *ferryLookout {
	poller := j.agent.batch.poller
	poller.join()
	return &ferryLookout{journey: j, poller: poller}
}

func (f *ferryLookout) poll(context.Context) {
	tr := &f.tr
	f.latest = f.poller.listing()
	tr.readListing(f.latest, batchName(f.token))
	tr.judgeStall(f.latest, f.agent.site.current().HoldTimeout)
	if f.pollErr = f.latest.err; f.pollErr == nil {
		f.polledAt = time.Now()
	}
	if f.way.Handle = tr.handle; !tr.goneAt.IsZero() {
		tr.entry.State = batch.Over
	}
}

func (f *ferryLookout) look(ctx context.Context) error {
	if f.settled() {
		return nil
	}
	if err := f.instruct(ctx, f.nextOrder(f.forsaken())); err != nil {
		return err
	}
	return f.consult(ctx, f.believe)
}

func (f *ferryLookout) end(context.Context) { f.poller.doom(f.tr.handle) }

func (f *ferryLookout) next(changedAt time.Time) (<-chan time.Time, <-chan struct{}) {
	// Outputs that take long to come are no reason to keep asking.
	if f.tr.goneAt.IsZero() && (f.tr.handle == "" || f.news.Exit != nil && time.Since(changedAt) < confirmWait) {
		f.poller.hurry()
	}
	return nextLook(changedAt), f.latest.next
}

func (f *ferryLookout) leave(ctx context.Context) {
	f.poller.leave()
	f.peek(ctx) // the berth has what a job that was killed had printed
}
