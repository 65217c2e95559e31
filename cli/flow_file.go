package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gridwright/gridwright/internal/format/flow"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/ledger"
	"github.com/gridwright/gridwright/internal/workflow"
)

// isDAG reports whether a file's name is that of one that gw dag runs.
func isDAG(path string) bool {
	return slices.Contains([]string{".dag", ".dagman", ".jdl"}, strings.ToLower(filepath.Ext(path)))
}

// loadWorkflow reads a workflow's file, or a DAG's, prints its warnings and compiles it.
func (a *app) loadWorkflow(path string, settings ...flow.Setting) (*workflow.Graph, error) {
	if err := checkFile(path); err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file; a workflow's paths start at its directory", path)
	}
	r, err := a.open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if isDAG(path) {
		_, g, err := a.readDAG(path, r)
		return g, err
	}
	f, err := flow.Parse(path, sourceOf(path), r, settings...)
	if err != nil {
		return nil, err
	}
	a.warn(f.Warnings...)
	g, err := compilePlan(&f.Plan)
	if err == nil {
		err = g.CheckOutputs(sparing(&f.Plan))
	}
	return g, f.Locate(err)
}

// sparing returns the check that no output replaces the workflow's own file, or a directory
// of files that it has not made.
func sparing(p *job.Plan) func(path string) error {
	made := sync.OnceValues(func() (*ledger.Ledger, error) { return ledger.Open(p.Home) })
	return func(path string) error {
		whole := filepath.Join(p.Home, path)
		if whole == p.Source {
			return errors.New("it would replace the workflow's own file; write it elsewhere")
		}
		if entries, _ := os.ReadDir(whole); len(entries) == 0 { // absent, empty, or no directory
			return nil
		}
		l, err := made()
		if err != nil {
			return err
		}
		if _, ours := l.Maker(path); !ours {
			return fmt.Errorf("it would replace the directory %s, with files that the workflow has not made; move them, or write elsewhere", path)
		}
		return nil
	}
}

// compilePlan finds every mistake in a plan that shows before it runs.
func compilePlan(p *job.Plan) (*workflow.Graph, error) {
	g, err := workflow.Compile(p)
	if err != nil {
		return nil, err
	}
	for _, s := range p.Steps {
		d := draft{Request: job.Request{Template: s.Template}}
		if err := d.checkExpressions(); err != nil {
			return nil, &workflow.Error{Step: s.Name, Err: err}
		}
	}
	return g, g.CheckFiles()
}
