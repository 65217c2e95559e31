package arc

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/chans"
)

// noteRests is how many intervals pass between questions to the information system.
const noteRests = 3

// A census asks about all jobs at once, when any of them is polled and the last answer is old.
type census struct {
	server   *client
	interval time.Duration

	// turn is held for a count, and guards the next three.
	turn             sync.Mutex
	askedAt, notedAt time.Time
	err              error

	mu     sync.Mutex
	byName map[string]*tracked
}

type tracked struct {
	id      string
	changed chan struct{}
	sighting
}

func newCensus(server *client, interval time.Duration) *census {
	return &census{server: server, interval: interval, byName: map[string]*tracked{}}
}

func (e *element) Poll(ctx context.Context, name string, h batch.Handle) (batch.Entry, error) {
	c := e.census
	t := c.track(name, string(h))
	c.turn.Lock()
	defer c.turn.Unlock()
	if time.Since(c.askedAt) >= c.interval {
		c.err = c.count(ctx)
		if c.askedAt = time.Now(); c.err == nil {
			e.delegation.refresh(ctx)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return t.entry(h), c.err
}

func (e *element) Changed(name string) <-chan struct{} {
	e.census.mu.Lock()
	defer e.census.mu.Unlock()
	if t := e.census.byName[name]; t != nil {
		return t.changed
	}
	return nil
}

func (e *element) Forget(name string) {
	e.census.mu.Lock()
	defer e.census.mu.Unlock()
	delete(e.census.byName, name)
}

func (c *census) track(name, id string) *tracked {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName[name] == nil {
		c.byName[name] = &tracked{id: id, changed: make(chan struct{}, 1)}
	}
	return c.byName[name]
}

// ending reports whether a job is known to need no kill.
func (c *census) ending(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.byName[name]
	return t != nil && (t.listed == killing || t.listed.over())
}

// count brings up to date all the jobs that are not over, or none.
func (c *census) count(ctx context.Context) error {
	jobs := map[string]sighting{}
	c.mu.Lock()
	for _, t := range c.byName {
		if !t.listed.over() {
			jobs[t.id] = t.sighting
		}
	}
	c.mu.Unlock()
	if err := c.sight(ctx, jobs); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.byName {
		if now, asked := jobs[t.id]; asked && now != t.sighting {
			t.sighting = now
			chans.Poke(t.changed)
		}
	}
	return nil
}

func (c *census) sight(ctx context.Context, jobs map[string]sighting) error {
	reports, err := c.server.list(ctx, allStates...)
	if err != nil {
		return err
	}
	listed := make(map[string]state, len(reports))
	for _, r := range reports {
		listed[r.ID] = r.State
	}
	noting := time.Since(c.notedAt) >= noteRests*c.interval
	var doubtful []string
	for id, s := range jobs {
		switch {
		case listed[id] == "": // a list misses a job whose record is being moved
			doubtful = append(doubtful, id)
		case listed[id] == running && s.noted != running && noting:
			doubtful, c.notedAt = append(doubtful, id), time.Now()
		case listed[id] == failed:
			s.failure, _ = c.server.diagnose(ctx, id, "failed") // it is only a detail
		}
		s.listed = cmp.Or(listed[id], s.listed)
		jobs[id] = s
	}
	reports, err = c.server.act(ctx, "info", doubtful...)
	for _, r := range reports {
		s, asked := jobs[r.ID]
		if listed[r.ID] == "" && errors.Is(r.err(), fs.ErrNotExist) {
			s.listed = wiped
		} else if s.noted != running {
			s.noted = r.Activity.noted()
		}
		if asked {
			jobs[r.ID] = s
		}
	}
	return err
}
