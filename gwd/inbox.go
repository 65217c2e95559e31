package gwd

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad"
	"github.com/gridwright/gridwright/mad/info"
)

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
