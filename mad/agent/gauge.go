package agent

import (
	"context"
	"sync"

	"github.com/gridwright/gridwright/mad/internal/procs"
)

// A gauge tells whether a program gets its share of the CPU.
type gauge struct {
	group   int
	options procs.Options
	tell    func(starved bool)

	stop    context.CancelFunc
	working sync.WaitGroup
}

func (g *gauge) start() {
	ctx, cancel := context.WithCancel(context.Background())
	g.stop = cancel
	g.working.Go(func() { procs.Watch(ctx, g.group, g.options, g.tell) })
}

// clear stops the gauge, and takes back its verdict.
func (g *gauge) clear() {
	g.stop()
	g.working.Wait()
	g.tell(false)
}
