package cli

import (
	"context"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/format/dag"
)

// notForGraphs lists the flags that say what only a job or an array can have.
var notForGraphs = []string{
	"tasks", "each", "start", "increment", "max-running",
	"after-done", "after", "after-each", "hold", "not-before", "not-after", "session",
}

// runGraph submits the nodes of a collection or a DAG as gw dag would, with the flags
// laid over each.
func (c *submitCommand) runGraph(ctx context.Context, s *source) error {
	for _, name := range notForGraphs {
		if c.set.Changed(name) || c.job.Given(name) {
			return usagef("--%s is for a job or an array, and %s is a collection or a DAG", name, s.name)
		}
	}
	var priority int
	for i := range s.Jobs {
		j := &s.Jobs[i]
		r := client.Request{Template: j.Template, Home: s.home}
		if _, err := c.job.Lay(&r, s.wd, s.cwd); err != nil {
			return usage(err)
		}
		j.Template, priority = r.Template, r.Priority
	}
	c.warn(s.Warnings()...)
	c.warn(c.job.Warnings()...)
	f, err := dag.New(s.name, s.Jobs, s.cwd, s.home)
	if err == nil {
		_, err = c.checkDAG(f)
	}
	if err != nil {
		return gridwayError{err, templateError}
	}
	f.Plan.Priority = priority
	// Whoever submits a file again wants all of it run, as with a template.
	run := &dagCommand{app: c.app, detach: !c.wait, dryRun: c.dryRun, force: true}
	return run.launch(ctx, f)
}
