package agent

import (
	"context"
	"time"
)

// A wallClock times a program, and stands still while that is suspended.
type wallClock struct {
	// alarm is nil if there is no limit.
	alarm *time.Timer
	due   time.Time
	// stood is for how long it has stood still, not counting since stoppedAt.
	stood     time.Duration
	stoppedAt time.Time
}

// limit returns a context that ends with errTimeLimit once the clock has run for d.
func (c *wallClock) limit(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	c.due, c.alarm = time.Now().Add(d), time.AfterFunc(d, func() { cancel(errTimeLimit) })
	return ctx, func() {
		c.alarm.Stop()
		cancel(nil)
	}
}

func (c *wallClock) stop() {
	if c.stoppedAt = time.Now(); c.alarm != nil {
		c.alarm.Stop()
	}
}

func (c *wallClock) start() {
	if c.stood += time.Since(c.stoppedAt); c.alarm != nil {
		c.alarm.Reset(time.Until(c.due.Add(c.stood)))
	}
}
