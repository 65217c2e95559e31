// Package flight owns the sharing of one piece of work among all who want it at the same
// time. It is singleflight for callers that may give up.
package flight

import (
	"context"
	"sync"
)

// A Group has the work that is under way, by key. That goes on for as long as any caller
// waits for it, so the kill of one task costs the others nothing. The zero value is ready.
type Group[K comparable] struct {
	mu  sync.Mutex
	all map[K]*flight
}

type flight struct {
	waiting int
	abort   context.CancelFunc
	// done is closed once err is set.
	done chan struct{}
	err  error
}

// Join returns what comes of the work under key, and starts that unless it is under way.
func (g *Group[K]) Join(ctx context.Context, key K, work func(context.Context) error) error {
	g.mu.Lock()
	f := g.all[key]
	if f == nil {
		f = g.start(ctx, key, work)
	}
	f.waiting++
	g.mu.Unlock()
	defer g.leave(key, f)
	select {
	case <-f.done:
		return f.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *Group[K]) start(ctx context.Context, key K, work func(context.Context) error) *flight {
	f := &flight{done: make(chan struct{})}
	ctx, f.abort = context.WithCancel(context.WithoutCancel(ctx))
	if g.all == nil {
		g.all = map[K]*flight{}
	}
	g.all[key] = f
	go func() {
		defer close(f.done)
		f.err = work(ctx)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.close(key, f)
	}()
	return f
}

func (g *Group[K]) leave(key K, f *flight) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if f.waiting--; f.waiting == 0 {
		f.abort()
		g.close(key, f)
	}
}

// close lets no more join f.
func (g *Group[K]) close(key K, f *flight) {
	if g.all[key] == f {
		delete(g.all, key)
	}
}
