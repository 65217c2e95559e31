package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/internal/format/dag"
	"github.com/gridwright/gridwright/internal/format/flow"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/workflow"
)

// sourceOf returns the name under which the daemon knows the runs of a file.
func sourceOf(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// nearby shortens an absolute path that lies in the current directory.
func nearby(path string) string {
	if rel, err := filepath.Rel(sourceOf("."), path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// isDAG reports whether a file's name is that of a DAGMan file.
func isDAG(path string) bool {
	return slices.Contains([]string{".dag", ".dagman"}, strings.ToLower(filepath.Ext(path)))
}

// loadWorkflow reads a workflow's file, or a DAG's, prints its warnings and compiles it.
func (a *app) loadWorkflow(path string, settings ...flow.Setting) (*workflow.Graph, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, missing(path, err)
	}
	r, err := a.open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if isDAG(path) {
		f, err := dag.Read(path, r, sourceOf("."))
		if err != nil {
			return nil, err
		}
		a.warn(f.Warnings...)
		g, err := compilePlan(&f.Plan)
		if err != nil {
			return nil, f.Locate(err)
		}
		return g, nil
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(err, fmt.Errorf("%s is not a regular file; a workflow's paths start at its directory", path))
	}
	f, err := flow.Parse(path, sourceOf(path), r, settings...)
	if err != nil {
		return nil, err
	}
	a.warn(f.Warnings...)
	g, err := compilePlan(&f.Plan)
	return g, f.Locate(err)
}

// compilePlan finds every mistake in a plan that shows before it runs.
func compilePlan(p *job.Plan) (*workflow.Graph, error) {
	g, err := workflow.Compile(p)
	if err != nil {
		return nil, err
	}
	checked := map[[2]string]bool{}
	for i := range p.Steps {
		s := &p.Steps[i]
		if pair := [...]string{s.Template.Requirements, s.Template.Rank}; !checked[pair] {
			if err := (&draft{Request: job.Request{Template: s.Template}}).checkExpressions(); err != nil {
				return nil, &workflow.Error{Step: s.Name, Err: err}
			}
			checked[pair] = true
		}
	}
	return g, g.CheckFiles()
}
