package gwd

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/passwd"
	"github.com/gridwright/gridwright/mad"
)

// A job outstays its retention by at most this part of it, or a day.
const (
	retentionPart = 10
	longestRest   = 24 * time.Hour
)

// keepUp keeps the store bounded, beside the loop: whenever it is given a retention,
// as it is at the start and at each reload, and now and then.
func (d *daemon) keepUp(ctx context.Context) {
	var retention job.Seconds
	for rested := (<-chan time.Time)(nil); ; {
		select {
		case retention = <-d.retention:
		case <-rested:
		case <-ctx.Done():
			return
		}
		if err := d.tidy(ctx, retention); err != nil && ctx.Err() == nil && !errors.Is(err, errStopping) {
			d.log.Warn("tidy the store", "error", err)
		}
		rest := longestRest
		if retention > 0 {
			rest = min(max(time.Second, retention.Duration()/retentionPart), longestRest)
		}
		rested = time.After(rest)
	}
}

func (d *daemon) tidy(ctx context.Context, retention job.Seconds) (err error) {
	if retention > 0 {
		_, err = d.purge(ctx, &purge{Purge: client.Purge{OlderThan: retention, AllUsers: true}, patient: true})
	}
	return errors.Join(err, d.reclaim(ctx))
}

// reclaim finishes any purge that was cut short, and has the store shrink.
func (d *daemon) reclaim(ctx context.Context) error {
	left := unswept{}
	for from := job.ID(0); ; {
		graves, err := read(ctx, d, func(time.Time) ([]store.Grave, error) { return d.store.Graves(from) })
		if err != nil {
			return err
		}
		if len(graves) == 0 {
			break
		}
		if err := d.sweep(ctx, graves, left); err != nil {
			return err
		}
		from = graves[len(graves)-1].End
	}
	d.sweeping.Lock()
	defer d.sweeping.Unlock()
	return errors.Join(left.err(), d.store.Reclaim(ctx, func(f func() error) error { return d.between(ctx, f) }))
}

// unswept holds why some users' graves stay. Those users are not tried again in the same
// pass, so that drivers which hang hold up nobody else's purge.
type unswept map[job.UID]error

func (u unswept) err() (err error) {
	for _, id := range slices.Sorted(maps.Keys(u)) {
		err = errors.Join(err, u[id])
	}
	return err
}

// sweep removes the files and the remaining records of purged submissions, or adds to left.
func (d *daemon) sweep(ctx context.Context, graves []store.Grave, left unswept) error {
	// By the loop's next turn, the engine has let go of them.
	if err := d.between(ctx, func() error { return nil }); err != nil {
		return err
	}
	byUser := map[job.UID][]store.Grave{}
	for _, g := range graves {
		byUser[g.User] = append(byUser[g.User], g)
	}
	for _, id := range slices.Sorted(maps.Keys(byUser)) {
		if left[id] == nil {
			left[id] = d.sweepFor(ctx, id, byUser[id])
		}
	}
	return nil
}

// sweepFor sweeps one user's graves. The files of an account that has gone stay.
func (d *daemon) sweepFor(ctx context.Context, id job.UID, graves []store.Grave) error {
	extents := make([]mad.Extent, len(graves))
	for i, g := range graves {
		extents[i] = mad.Extent{First: g.First, End: g.End}
	}
	t, err := d.lodgeOwner(ctx, id)
	if err == nil {
		err = d.removeFiles(ctx, t, extents)
	}
	if err != nil && !errors.Is(err, passwd.ErrUnknown) {
		return err
	}
	d.sweeping.Lock()
	defer d.sweeping.Unlock()
	return d.store.Sweep(ctx, graves)
}

func (d *daemon) removeFiles(ctx context.Context, t *tenant, extents []mad.Extent) error {
	// No backup reads a shared daemon's users' files, and a user's drivers may hang.
	if !d.shared {
		d.sweeping.Lock()
		defer d.sweeping.Unlock()
	}
	return t.drivers.Purge(ctx, extents)
}
