package engine

import (
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// maxHistory bounds the record of a job that moves again and again.
const maxHistory = 100

// send starts an attempt of a job that is in no lane. spare says why, if the job has
// one under way already.
func (e *Engine) send(now time.Time, g *group, t *Task, choice scheduler.Choice, spare string) {
	t.Serial++
	a := &Attempt{
		Token:        job.Token(fmt.Sprintf("%s.%d.%d", e.instance, t.ID, t.Serial)),
		Choice:       choice,
		Resources:    g.need(t).Resources,
		Phase:        job.PhaseStageIn,
		Spare:        spare,
		DispatchedAt: now,
	}
	a.booked = remaining(a.Resources, t).Walltime
	if g.template().Checkpoints() {
		a.Resources.Walltime, a.Stint = stage(a.Resources.Walltime, t.Spent, a.Limit)
	}
	if spare != "" {
		g.spares++
	}
	t.Attempts = append(t.Attempts, a)
	if len(t.Attempts) > maxHistory && t.Attempts[0].Phase == job.PhaseEnded {
		t.Attempts, t.Dropped = t.Attempts[1:], t.Dropped+1
	}
	e.active[t.ID] = t
	if a.Ahead {
		e.bets.add(subject{g, t, a})
	}
	if g.Owner.Shared && a.Resources.GPUs > 0 && a.Pilot == "" && !g.user.grid.IsBatch(a.Site) {
		a.Devices = e.freeDevices(a.Site, a.Resources.GPUs)
	}
	a.watch, a.timed = g.user.grid.Watch(a.Site), a.Pilot == "" && g.user.grid.IsBatch(a.Site)
	g.enter(a)
	e.survey.call(subject{g, t, a})
	e.order(job.Run, g, a, e.work(g, t, a))
	e.refresh(g, t)
}

// enter puts an attempt that is under way in the user's books.
func (g *group) enter(a *Attempt) {
	u := g.user
	if u.grid.Send(g.ownRuns(), a.Choice, a.DispatchedAt); a.inBatchQueue() {
		u.grid.Enqueue(a.Choice, a.QueuedAt, a.watch)
	}
	u.grid.Advance(a.Place, a.Resources, "", a.Phase)
	u.meter.count(a, +1)
}

// freeDevices returns the places of n GPUs that no attempt holds at a site. Each user has
// an agent of their own there, and none of those knows what the others have handed out.
func (e *Engine) freeDevices(site string, n int) (free []int) {
	taken := map[int]bool{}
	for _, t := range e.active {
		for _, a := range t.live() {
			for _, device := range a.Devices {
				taken[device] = taken[device] || a.Site == site && a.Phase.Before(job.PhaseStageOut)
			}
		}
	}
	for device := 0; len(free) < n; device++ {
		if !taken[device] {
			free = append(free, device)
		}
	}
	return free
}

// stage returns the wall time of the next attempt of a job that can go on from a
// checkpoint: what it has left, or else a stint as long as the queue allows.
func stage(walltime, spent, limit job.Seconds) (_ job.Seconds, stint bool) {
	if walltime > 0 {
		walltime = max(1, walltime-spent)
	}
	if limit > 0 && (walltime == 0 || walltime > limit) {
		return limit, true
	}
	return walltime, false
}

// record returns the record of a job, which the caller is about to change. If
// the job has one, it must be in memory.
func (e *Engine) record(g *group, i int) *Task {
	t := e.tasks[g.id(i)]
	if t == nil {
		t = &Task{ID: g.id(i)}
		e.tasks[t.ID] = t
		e.flag(g, i, recorded, true)
	}
	e.save(t)
	return t
}

func (e *Engine) work(g *group, t *Task, a *Attempt) *job.Work {
	w := g.Work(t.ID, a)
	w.Restarts, w.Generation = t.Dropped+slices.Index(t.Attempts, a), g.progress.Generation
	w.Fresh, w.Ahead = t.Fresh, a.Ahead
	w.Piped, w.Stint, w.Spare = g.perTask != nil, a.Stint, a.Spare != ""
	if g.part != nil {
		e.supply(w, g.part, t)
	}
	return w
}

// Work returns the work of an attempt of one of the submission's jobs, less its
// row and its past.
func (s *Submission) Work(id job.ID, a *Attempt) *job.Work {
	variables := s.Request.Variables(s.First, s.Array, int(id-s.First))
	variables.Arch = a.Arch
	umask := fs.FileMode(0o022)
	if s.Request.Umask != nil {
		umask = s.Request.Umask.Perm()
	}
	return &job.Work{
		Template:  &s.Request.Template,
		Variables: variables,
		Home:      s.Request.Home,
		Inherit:   s.Request.Inherit,
		Umask:     umask,
		User:      s.Owner.Name,
		Queue:     a.Queue,
		Resources: a.Resources,
		Devices:   a.Devices,
		Pilot:     a.Pilot,
	}
}

func (e *Engine) order(verb job.Verb, g *group, a *Attempt, work *job.Work) {
	e.orders = append(e.orders, job.Order{Verb: verb, User: g.Owner.User(), Site: a.Site, Token: a.Token, Submission: g.First, Work: work})
}
