package simnode

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// announceAfter is how long a task runs before an agent tells of its start.
const announceAfter = 25 * time.Millisecond

// tasks gives a node's cores to its tasks, in the order in which they came.
type tasks struct {
	outbox *wire.Outbox
	length time.Duration

	mu    sync.Mutex
	free  int
	known map[job.Token]*task
	line  []*task
}

type task struct {
	token job.Token
	cores int
	// phase is stage_in in line, and stage_out from its end until it is forgotten.
	phase job.Phase
}

func newTasks(outbox *wire.Outbox, cores int, length time.Duration) *tasks {
	return &tasks{outbox: outbox, length: length, free: cores, known: map[job.Token]*task{}}
}

// obey carries out a request. A node has no use for a briefing, and suspends nothing.
func (ts *tasks) obey(r wire.Request) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	switch t := ts.known[r.Token()]; {
	case r.Start != nil && ts.known[r.Start.Token] == nil:
		t = &task{r.Start.Token, r.Start.Resources.Cores, job.PhaseStageIn}
		ts.known[t.token], ts.line = t, append(ts.line, t)
	case t == nil:
	case cmp.Or(r.Cancel, r.Forget) != "", r.Revoke != "" && t.phase == job.PhaseStageIn:
		ts.end(t, wire.Result{Cancelled: true})
	case r.Vacate != "":
		ts.end(t, wire.Result{Cancelled: true, Vacated: t.phase == job.PhaseRunning})
	}
	delete(ts.known, r.Forget)
	ts.serve()
}

// serve starts the tasks at the head of the line, for as long as they fit.
func (ts *tasks) serve() {
	for len(ts.line) > 0 && ts.line[0].cores <= ts.free {
		t := ts.line[0]
		ts.line, ts.free, t.phase = ts.line[1:], ts.free-t.cores, job.PhaseRunning
		if ts.length > announceAfter {
			ts.whileRunning(t, announceAfter, func() { ts.tell(t, nil) })
		}
		started := time.Now()
		ts.whileRunning(t, ts.length, func() {
			ts.end(t, wire.Result{Exit: &job.Exit{}, Ran: time.Since(started)})
			ts.serve()
		})
	}
}

// whileRunning calls f after a wait, unless the task has ended by then.
func (ts *tasks) whileRunning(t *task, wait time.Duration, f func()) {
	time.AfterFunc(wait, func() {
		ts.mu.Lock()
		defer ts.mu.Unlock()
		if t.phase == job.PhaseRunning {
			f()
		}
	})
}

func (ts *tasks) end(t *task, result wire.Result) {
	switch t.phase {
	case job.PhaseStageIn:
		ts.line = slices.DeleteFunc(ts.line, func(other *task) bool { return other == t })
	case job.PhaseRunning:
		ts.free += t.cores
	default:
		return
	}
	t.phase = job.PhaseStageOut
	ts.tell(t, &result)
}

// tell gathers news as an agent does, while there is more work in line than it tells of.
func (ts *tasks) tell(t *task, result *wire.Result) {
	wire.Gather(ts.outbox, wire.News{Status: &wire.Status{Token: t.token, Phase: t.phase, Result: result}}, len(ts.line))
}
