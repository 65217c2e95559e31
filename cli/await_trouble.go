package cli

import (
	"context"
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

// sampled is how many jobs of a kind are looked at for trouble. Those that are stuck soon
// are the oldest, which come first.
const sampled = 100

// sample returns the first jobs that pass a filter and are in one of some states. It is for
// notes beside a request that reports any error itself.
func sample(ctx context.Context, daemon *client.Client, f client.Filter, most int, states ...client.State) (jobs []client.Job) {
	f.States = states
	for j, err := range daemon.Jobs(ctx, f) {
		if err != nil || len(jobs) == most {
			break
		}
		jobs = append(jobs, j)
	}
	return jobs
}

// noteWarned spares a wait from repeating a receipt's warning that no host matches, or is open.
func (a *app) noteWarned(ctx context.Context, r client.Receipt) {
	if len(r.Warnings) == 0 {
		return
	}
	// A failure here also reaches the wait, which reports it.
	if j, err := a.daemon.Job(ctx, r.FirstID); err == nil && (j.Trouble == client.TroubleUnmatched || slices.Contains(r.Warnings, j.Reason)) {
		a.warnedOf = j.Trouble
	}
}

// tellOfTroubles tells a user who waits for jobs of each kind of trouble that they are in, once.
// It does so until stop is called. p is the progress that is shown meanwhile, or nil.
func (a *app) tellOfTroubles(ctx context.Context, p *progress, f client.Filter) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go func() {
		// A wait ends with a word on the jobs that are blocked.
		told := map[client.Trouble]bool{"": true, client.TroubleBlocked: true}
		told[a.warnedOf] = true
		// The pause grows slowly, since a job shows no trouble while it tries again.
		for pause := 2 * time.Second; ; pause = min(pause+pause/10, time.Minute) {
			select {
			case <-time.After(pause):
			case <-ctx.Done():
				return
			}
			for _, states := range [][]client.State{atSite, {client.Pending}, {client.Held}} {
				for _, j := range sample(ctx, a.running, f, sampled, states...) {
					if !told[j.Trouble] {
						told[j.Trouble] = true
						if p != nil {
							p.erase()
						}
						a.asidef("gw: %s", tell.OneLine(tell.Standing(j)))
					}
				}
			}
		}
	}()
	return stop
}
