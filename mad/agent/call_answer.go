package agent

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/console"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/tether"
)

// A caller is a client that has opened its line.
type caller struct {
	console.Call
	console.Server
}

// calls takes an attempt's callers to its program.
type calls chan caller

// put hands a line over, unless the attempt is over first.
func (cs calls) put(call console.Call, line io.ReadWriteCloser, over <-chan struct{}) {
	server, err := console.Accept(line)
	if err != nil {
		return
	}
	select {
	case cs <- caller{call, server}:
	case <-over:
		caller{call, server}.refuse(errJobEnded)
	}
}

// refuse tells the caller why it gets no process.
func (c caller) refuse(why error) {
	defer time.AfterFunc(killGrace, c.Close).Stop()
	c.Finish(console.End{Error: why.Error()})
}

// pickUp answers the calls that wait in an attempt's directory, and reports whether there were any.
func (cs calls) pickUp(ctx context.Context, dir attemptDir, over <-chan struct{}) (found bool) {
	entries, _ := os.ReadDir(string(dir)) // the next look may fare better
	for _, e := range entries {
		if d := callDir(dir.file(e.Name())); strings.HasPrefix(e.Name(), callPrefix) && os.Mkdir(d.node(), 0o700) == nil {
			found = true
			go cs.answer(ctx, d, over)
		}
	}
	return found
}

func (cs calls) answer(ctx context.Context, d callDir, over <-chan struct{}) {
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	line, err := tether.Dial(ctx, d.node())
	if err != nil { // the caller has left, or gives up too
		return
	}
	call, err := load[console.Call](d.call())
	if err != nil {
		slog.Warn("read a call", "error", errors.Join(err, line.Close()))
		return
	}
	cs.put(call, line, over)
}

// watch picks up calls until ctx ends, for a runner that nobody can ring.
func (cs calls) watch(ctx context.Context, dir attemptDir) {
	for changedAt := time.Now(); ; {
		select {
		case <-nextLook(changedAt):
		case <-ctx.Done():
			return
		}
		if cs.pickUp(ctx, dir, ctx.Done()) {
			changedAt = time.Now()
		}
	}
}

// ring has a pilot pick up the calls for one of its tasks.
func (a *agent) ring(ctx context.Context, token job.Token) {
	if t := a.find(token); t != nil {
		go t.calls.pickUp(ctx, t.dir, t.done)
	}
}
