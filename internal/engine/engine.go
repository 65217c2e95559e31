package engine

import (
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// An Engine decides what becomes of jobs. It is not safe for concurrent use.
type Engine struct {
	// instance starts every token, and sets this store's apart from all others.
	instance string
	counters Counters
	pool     *scheduler.Pool
	users    []*user // by rising ID
	ranking  ranking

	singles map[job.ID]*group
	arrays  []*group // by rising first ID, and so by rising array ID
	runs    []*run   // by rising ID
	tasks   map[job.ID]*Task
	// active holds those of tasks that have an attempt under way.
	active map[job.ID]*Task
	survey survey
	// listing is kept from one market to the next for its memory alone.
	listing *listing
	// provisionedAt is when pilots were last compared with the demand.
	provisionedAt time.Time
	bets          bets
	alarms        alarms
	drained       Drained

	// notices wait while hushed is set.
	notices []notice
	hushed  bool
	// What has changed since the last Step.
	touched      []*group
	changed      []Span
	dirtyTasks   []*Task
	ended        []Ending
	orders       []job.Order
	drainedDirty bool
	// evictable holds the groups that may have no more reason to be in memory.
	evictable []*group
}

// New returns an engine with no jobs and no sites.
func New(instance string, counters Counters) *Engine {
	return &Engine{
		instance: instance,
		counters: counters,
		pool:     scheduler.NewPool(),
		ranking:  ranking{policy: defaultPolicy},
		singles:  map[job.ID]*group{},
		tasks:    map[job.ID]*Task{},
		active:   map[job.ID]*Task{},
	}
}

// Output is the result of a step.
type Output struct {
	// Records must be on disk, all or none, before anything else here is acted
	// on, and before any caller is told that its request was taken.
	Records Records
	Orders  []job.Order
	// Touched names, by first ID, the submissions in which a job changed state.
	Touched []job.ID
	// Changed holds those jobs themselves, in no order, and maybe more than once.
	Changed []Span
	// Wake is when to step again if nothing happens before. It may be zero.
	Wake time.Time
	// Stocked is set while so many jobs wait ahead at sites that news of them may wait
	// a moment, and share a step with more.
	Stocked bool
}

// A Span is the jobs from one ID up to another.
type Span struct{ From, To job.ID }

// Step sends to sites every job that can go, moves those that should, and returns
// all that has changed since the last step.
func (e *Engine) Step(now time.Time) Output {
	e.ring(now)
	for _, u := range e.users {
		u.grid.Review(now)
	}
	watched := e.look(now)
	e.reviewBets(now)
	var out Output
	for _, u := range e.users {
		out.Wake = job.Earlier(out.Wake, e.enforce(now, u))
	}
	e.pool.NewCycle()
	e.moveUrgent(now)
	patient := e.dispatch(now)
	e.moveIntoSlack(now, watched)
	out.Stocked = len(e.bets.all) >= stock
	out.Wake = job.Earlier(out.Wake, e.provision(now))
	for _, u := range e.users {
		u.flushLessons(now, &out.Records)
		if out.Wake = job.Earlier(out.Wake, u.grid.Wake(now)); u.meter.dirty {
			out.Records.Accounts, u.meter.dirty = append(out.Records.Accounts, &u.meter.Account), false
		}
	}
	for _, t := range [...]time.Time{patient, e.survey.wake, e.bets.due(), e.alarms.next()} {
		out.Wake = job.Earlier(out.Wake, t)
	}
	if e.drainedDirty {
		out.Records.Drained, e.drainedDirty = &e.drained, false
	}
	for _, g := range e.touched {
		if e.settle(now, g) {
			out.Records.Settled = append(out.Records.Settled, g.Submission)
		}
		g.flush(&out.Records)
		out.Touched = append(out.Touched, g.First)
	}
	for _, r := range e.runs {
		if r.touched {
			r.flush(now, &out.Records)
		}
	}
	for _, t := range e.dirtyTasks {
		t.dirty = false
		out.Records.Tasks = append(out.Records.Tasks, t)
		if g := e.group(t.ID); g.marks.at(g.index(t.ID)).status().finished() {
			if delete(e.tasks, t.ID); g.part != nil && g.Part.Scripted {
				g.part.node.keep(t)
			}
		}
	}
	if len(out.Records.Submissions) > 0 {
		out.Records.Counters = new(e.counters)
	}
	out.Records.Ended = slices.DeleteFunc(e.ended, func(x Ending) bool { return !slices.Contains(x.Task.Attempts, x.Attempt) })
	out.Orders, out.Changed = e.orders, e.changed
	e.touched, e.dirtyTasks, e.ended, e.orders, e.changed = e.touched[:0], nil, nil, nil, nil
	return out
}

// settle closes a group whose last job has just finished, and reports whether it is one.
func (e *Engine) settle(now time.Time, g *group) bool {
	if !g.finished() || !g.progress.EndedAt.IsZero() {
		return false
	}
	g.progress.EndedAt, g.progressDirty = now, true
	e.unlink(g)
	g.dropLanes()
	g.runs = nil
	g.roll().noteEnd(e.Ongoing)
	e.evictable = append(e.evictable, g)
	e.orders = append(e.orders, job.Order{Verb: job.Retire, User: g.Owner.User(), Submission: g.First})
	return true
}

// Evict lets go of finished submissions that nothing depends on. Call it only
// when the records of the last step are stored and nothing has changed since.
func (e *Engine) Evict() {
	e.evictRuns()
	arrays := false
	for _, g := range e.evictable {
		if g.Array == NoArray && g.spent() {
			delete(e.singles, g.First)
		}
		arrays = arrays || g.Array != NoArray && g.spent()
	}
	if arrays {
		e.arrays = slices.DeleteFunc(e.arrays, (*group).spent)
	}
	e.evictable = nil
}

func (e *Engine) touch(g *group) {
	if !g.touched {
		g.touched = true
		e.touched = append(e.touched, g)
	}
	if g.part != nil {
		g.part.run.touched = true
	}
}

// announce notes jobs as changed. A change to a whole array makes one span.
func (e *Engine) announce(s Span) {
	if n := len(e.changed); n > 0 && e.changed[n-1].From <= s.From && s.From <= e.changed[n-1].To {
		e.changed[n-1].To = max(e.changed[n-1].To, s.To)
	} else {
		e.changed = append(e.changed, s)
	}
}

func (e *Engine) save(t *Task) {
	if !t.dirty {
		t.dirty = true
		e.dirtyTasks = append(e.dirtyTasks, t)
	}
}

// set is the one place where a job changes status. It keeps the counts, the
// lines of ready jobs and the job's dependants in step with it.
func (e *Engine) set(g *group, i int, to status) {
	mark := g.marks.at(i)
	from := mark.status()
	if from == to {
		return
	}
	g.marks.put(i, mark.with(to))
	if g.counts.move(from, to); g.part != nil {
		g.part.recount(from, to)
	}
	e.touch(g)
	e.announce(Span{g.id(i), g.id(i + 1)})
	if g.user.counts.move(from, to); from == pending {
		e.laneOf(g, i).remove(i)
	}
	if to == pending {
		e.enqueue(g, i)
	}
	e.notify(notice{g, i, from, to})
}

// flag sets or clears one of a job's flags.
func (e *Engine) flag(g *group, i int, f mark, on bool) {
	m := g.marks.at(i) &^ f
	if on {
		m |= f
	}
	g.marks.put(i, m)
	e.touch(g)
}
