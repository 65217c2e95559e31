package engine

import (
	"cmp"
	"strconv"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/workflow"
)

// A node of a DAG with scripts is up to three jobs in a row, which stand or fall as one.

func isScripted(s *job.Step) bool { return len(s.Pre)+len(s.Post)+s.Retry > 0 }

var roles = [...]Role{RolePre, RoleJob, RolePost}

// rolesOf returns those of a step's submissions, in order.
func rolesOf(s *job.Step) []Role { return roles[1-min(1, len(s.Pre)) : 2+min(1, len(s.Post))] }

func templateOf(plan *job.Plan, u *workflow.Unit, role Role) job.Template {
	script := u.Step.Pre
	switch role {
	case RoleJob:
		return u.Template()
	case RolePost:
		script = u.Step.Post
	case RolePre:
	}
	return job.Template{Name: u.Name() + " (" + string(role) + ")", Command: script, Workdir: cmp.Or(u.Step.Home, plan.Home)}
}

// job returns the group of a scripted node's own job.
func (n *node) job() *group { return n.groups[min(1, len(n.Step.Pre))] }

// speaker returns the group whose status is a scripted node's: the first that has not
// let the next go on.
func (n *node) speaker() *group {
	for _, g := range n.groups[:len(n.groups)-1] {
		condition := job.AfterSuccess
		if g.Part.Role == RoleJob {
			condition = afterEnd
		}
		if judge(condition, g.status(0)) != met {
			return g
		}
	}
	return n.groups[len(n.groups)-1]
}

func (n *node) keep(t *Task) {
	if n.kept == nil {
		n.kept = map[job.ID]*Task{}
	}
	n.kept[t.ID] = t
}

// recordOf returns that of one of a scripted node's jobs, or nil if it has none.
func (e *Engine) recordOf(g *group) *Task { return cmp.Or(e.tasks[g.First], g.part.node.kept[g.First]) }

// noExit is DAGMan's $RETURN for a job that gave no proper exit code.
const noExit = -1001

// returned gives a finished job's result as DAGMan does: a signal is minus its number.
func (e *Engine) returned(g *group) int {
	const signalBase = 128
	a := e.recordOf(g).Lead()
	switch {
	case a == nil || a.Outcome == nil || a.Outcome.Exit == nil, a.Outcome.Exit.Code == 0 && a.Outcome.Fault != nil:
		return noExit
	case a.Outcome.Exit.Signal != "":
		return signalBase - a.Outcome.Exit.Code
	}
	return a.Outcome.Exit.Code
}

// rewind runs a scripted node again from its first job, if it has failed and has retries left.
func (e *Engine) rewind(now time.Time, p *part) {
	n := p.node
	if len(n.Step.Post) > 0 && p.group.Part.Role == RoleJob && !p.run.progress.Cancelled {
		// If its user has retried the job, the script's verdict is of an earlier run.
		if post := n.speaker(); post.Part.Role == RolePost && post.counts.failures() > 0 {
			e.restart(now, post)
		}
	}
	speaker, rounds := n.speaker(), &n.job().progress.Rounds
	switch s := speaker.status(0); {
	case s != exited && s != failed, *rounds >= n.Step.Retry, p.run.progress.Cancelled:
		return
	case n.Step.UnlessExit != nil && *n.Step.UnlessExit == e.returned(speaker):
		return
	}
	*rounds++
	n.job().progressDirty = true
	e.touch(n.job())
	for _, g := range n.groups {
		if s := g.status(0); s.finished() && s != killed {
			e.restart(now, g)
		}
	}
}

// restart has one of a scripted node's finished jobs run again.
func (e *Engine) restart(now time.Time, g *group) {
	e.tasks[g.First] = e.recordOf(g)
	e.renew(now, g)
	e.retry(now, pick{group: g}, job.Control{})
}

// supply adds to a job's work what its workflow knows of it.
func (e *Engine) supply(w *job.Work, p *part, t *Task) {
	g, v := p.group, &w.Variables
	if w.Template.IsCommand() {
		w.Inherit = p.run.Plan.Inherit
	}
	w.Stages = p.segment.Stages(g.index(t.ID))
	for i := range w.Stages {
		w.Stages[i].Flow = p.run.ID
	}
	switch {
	case len(w.Stages) > 0:
		for _, b := range w.Stages[0].Bindings {
			if !b.List {
				v.Columns, v.Row = append(v.Columns, b.Name), append(v.Row, b.Values[0])
			}
		}
	case g.Part.Role == RolePost:
		v.Columns, v.Row = []string{"RETRY", "RETURN"}, []string{strconv.Itoa(p.node.job().progress.Rounds), strconv.Itoa(e.returned(p.node.job()))}
	default:
		v.Columns, v.Row = []string{"RETRY"}, []string{strconv.Itoa(p.node.job().progress.Rounds)}
		for _, given := range p.node.Step.Vars {
			v.Columns, v.Row = append(v.Columns, given.Name), append(v.Row, given.Value)
		}
	}
	if template := g.template(); template.StdoutFile != nil || template.StderrFile != nil {
		t.Columns, t.Row = v.Columns, v.Row
	}
}
