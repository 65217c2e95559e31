package gwd

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/gridwright/gridwright/mad"
	"github.com/gridwright/gridwright/mad/info"
)

// An inbox holds what has come for the loop. Putting never waits, and the loop
// takes much at once, so the busier it is, the more shares one commit.
type inbox struct {
	// wake tells of calls, and news of events.
	wake, news chan struct{}

	mu     sync.Mutex
	events []tidings
	views  []info.News
	calls  []*call
	closed bool
}

func newInbox() *inbox { return &inbox{wake: make(chan struct{}, 1), news: make(chan struct{}, 1)} }

func (in *inbox) poke() { poke(in.wake) }

func poke(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Tidings are news from a tenant's drivers, or of their end.
type tidings struct {
	mad.Event
	from  *tenant
	ended error
}

func (in *inbox) emitter(t *tenant) func(mad.Event) {
	return func(e mad.Event) { in.emit(tidings{Event: e, from: t}) }
}

func (in *inbox) emit(e tidings) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.events = append(in.events, e)
	poke(in.news)
}

// eventsPerStep keeps the records of a step, with those of the tasks that it starts, within
// one transaction. More would be written twice, and the copy stays on disk and mapped for a day.
const eventsPerStep = 2000

func (in *inbox) takeEvents() (events []tidings) {
	in.mu.Lock()
	defer in.mu.Unlock()
	events, in.events = in.events, nil
	if len(events) > eventsPerStep {
		events, in.events = events[:eventsPerStep], events[eventsPerStep:]
		in.poke()
	}
	return events
}

// emitView keeps only a source's latest, as views pile up while work is paused.
func (in *inbox) emitView(n info.News) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.views = append(slices.DeleteFunc(in.views, func(old info.News) bool { return old.Source == n.Source }), n)
	poke(in.news)
}

func (in *inbox) takeViews() (views []info.News) {
	in.mu.Lock()
	defer in.mu.Unlock()
	views, in.views = in.views, nil
	return views
}

// takeCalls returns the calls that wait. After it is called with last set, every
// call fails at once.
func (in *inbox) takeCalls(last bool) (calls []*call) {
	in.mu.Lock()
	defer in.mu.Unlock()
	calls, in.calls, in.closed = in.calls, nil, last
	return calls
}

// do returns only when the loop has let go of c, so the caller may use what c's
// functions wrote.
func (in *inbox) do(ctx context.Context, c *call) error {
	for {
		err := in.try(ctx, c)
		rest, ok := errors.AsType[notYet](err)
		if !ok {
			return err
		}
		select {
		case <-time.After(time.Duration(rest)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (in *inbox) try(ctx context.Context, c *call) error {
	c.ctx, c.result = ctx, make(chan error, 1)
	in.mu.Lock()
	if in.closed {
		c.result <- errStopping
	} else {
		in.calls = append(in.calls, c)
	}
	in.mu.Unlock()
	in.poke()
	defer context.AfterFunc(ctx, in.poke)()
	return <-c.result
}
