package gwd

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// Every other goroutine reaches the engine and the store through change, watch, read or between.

// change runs f in the loop, and returns once what it did is on disk.
func (d *daemon) change(ctx context.Context, f func(now time.Time) error) error {
	return d.inbox.do(ctx, &call{change: f})
}

// watch runs f in the loop after each step, until f is done or ctx ends. All that
// f sees is on disk.
func (d *daemon) watch(ctx context.Context, f func(now time.Time, touched []job.ID) (bool, error)) error {
	return d.inbox.do(ctx, &call{watch: f})
}

// read runs f in the loop once, between steps.
func read[T any](ctx context.Context, d *daemon, f func(now time.Time) (T, error)) (value T, err error) {
	err = d.watch(ctx, func(now time.Time, _ []job.ID) (done bool, err error) {
		value, err = f(now)
		return true, err
	})
	return value, err
}

// between runs f in the loop, between two steps.
func (d *daemon) between(ctx context.Context, f func() error) error {
	return d.watch(ctx, func(time.Time, []job.ID) (bool, error) { return true, f() })
}

// errStopping is the answer to a call that the loop will never get to.
var errStopping = errors.New("the daemon is stopping")

// notYet puts off a call whose user has had their part of the loop's time.
type notYet time.Duration

func (notYet) Error() string { return "it is other users' turn" }

// A call is work that another goroutine has the loop do. One of its functions is
// set.
type call struct {
	// change may alter the engine. Its caller hears of it once that is stored.
	change func(now time.Time) error
	// watch runs after a step is stored, and again after every later one until it
	// is done. It gets the submissions that the step touched, or nil at first.
	watch func(now time.Time, touched []job.ID) (done bool, err error)
	// eachStep is set for a watcher that reads what lasts only for one step. Any other may
	// be put off, and then gets what it has missed as well.
	eachStep bool
	missed   map[job.ID]struct{}

	ctx    context.Context
	err    error
	result chan error
}

// miss notes what a step has touched while the watcher is put off.
func (c *call) miss(touched []job.ID) {
	if c.missed == nil {
		c.missed = map[job.ID]struct{}{}
	}
	for _, id := range touched {
		c.missed[id] = struct{}{}
	}
}

// catchUp returns all that was touched since the watcher's last run.
func (c *call) catchUp(touched []job.ID) []job.ID {
	if len(c.missed) > 0 {
		c.miss(touched)
		touched, c.missed = slices.Sorted(maps.Keys(c.missed)), nil
	}
	return touched
}
