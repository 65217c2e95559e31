package drmaa

import (
	"context"
	"errors"
	"time"

	"github.com/gridwright/gridwright/client"
)

const (
	// grace is how long a request may outlast its context. That lets a wait with no
	// time left ask the daemon, and lets a submit or a reap bring its answer home.
	grace = 3 * time.Second
	// A request that does not reach the daemon is repeated so often, after such pauses.
	repeats = 100
	pause   = 100 * time.Millisecond
)

// ask makes a short request, which must be safe to repeat.
func ask[T any](ctx context.Context, request func(context.Context) (T, error)) (answer T, err error) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	err = persist(ctx, func() (err error) {
		if answer, err = request(lasting); err != nil && lasting.Err() != nil {
			return ctx.Err()
		}
		return err
	})
	return answer, err
}

// persist repeats a request while the daemon is stopping or starting, unless ctx is
// cancelled. The client gives up on a daemon that was stopped on purpose.
func persist(ctx context.Context, request func() error) error {
	for try := 0; ; try++ {
		err := request()
		_, refused := errors.AsType[*client.Error](err)
		if err == nil || refused || errors.Is(err, ctx.Err()) || try == repeats {
			return err
		}
		if cancelled(ctx) {
			return ctx.Err()
		}
		time.Sleep(pause)
	}
}

// cancelled tells a context whose caller has given up from one that is only out of time.
func cancelled(ctx context.Context) bool { return errors.Is(ctx.Err(), context.Canceled) }

// unknown reports whether the daemon said that a job does not exist, or was purged.
func unknown(err error) bool { return errors.Is(err, client.UnknownJob) }
