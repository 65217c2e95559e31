package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// An appraiser tells what a stage has made from what was there before it.
type appraiser struct {
	cwd      string
	products []job.Product
	// taken holds the names that no split may claim: the inputs, the other products and
	// the directories above them. To publish one would replace the user's own at home.
	taken map[string]bool
	// before is what the patterns matched in place when the stage began.
	before inventory
}

func newAppraiser(task *wire.Task, stage int, cwd string) *appraiser {
	s := &task.Stages[stage]
	v := &appraiser{cwd: cwd, products: s.Products, taken: map[string]bool{}}
	var patterns []tree.Selector
	for _, p := range s.Products {
		if v.take(p.Path); p.Pattern != "" {
			patterns = append(patterns, tree.Selector{Path: p.Path, Pattern: p.Pattern})
		}
	}
	if len(patterns) == 0 {
		return v
	}
	for _, in := range inputsOf(task, stage) {
		v.take(in.Name)
	}
	for _, h := range s.Handovers {
		v.take(h.Target)
	}
	// A program that goes on from a checkpoint has made some of its matches already.
	if !task.Staged() && len(task.Restore) == 0 {
		v.before, _ = takeInventory(cwd, patterns) // what cannot be read now counts as new
	}
	return v
}

func (v *appraiser) take(name string) {
	for ; name != "." && name != "/" && !v.taken[name]; name = filepath.Dir(name) {
		v.taken[name] = true
	}
}

// made returns what each product has come to, or why the stage has failed after all.
func (v *appraiser) made() (made []job.Made, fault *job.Fault) {
	var missing []string
	for _, p := range v.products {
		m, err := v.measure(p)
		switch {
		case p.Pattern == "" && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)):
			missing = append(missing, p.Path)
		case err != nil:
			return nil, job.NewFault(job.BlameJob, "bad output", err)
		}
		made = append(made, m)
	}
	if len(missing) > 0 {
		return nil, &job.Fault{Blame: job.BlameJob, Cause: job.CauseMissingOutput, Detail: strings.Join(missing, ", ")}
	}
	return made, nil
}

// A match is a file or directory that a pattern selects.
type match struct {
	name  string
	bytes int64
	// fresh is set if the stage has written to it.
	fresh bool
}

func (v *appraiser) measure(p job.Product) (m job.Made, err error) {
	matches, err := v.matches(p)
	if p.Pattern == "" && err == nil {
		return job.Made{Bytes: matches[0].bytes}, nil
	}
	if err != nil && (p.Pattern == "" || len(matches) > 0 || !errors.Is(err, fs.ErrNotExist)) {
		return m, err
	}
	for _, found := range matches {
		if found.fresh && !v.taken[found.name] && !slices.Contains(staysBehind, found.name) {
			m.Bytes, m.Paths = m.Bytes+found.bytes, append(m.Paths, found.name)
		}
	}
	if len(m.Paths) > wire.MaxMatches {
		return m, fmt.Errorf("%s has more than %d matches; split into fewer, larger items", filepath.Join(p.Path, p.Pattern), wire.MaxMatches)
	}
	slices.SortFunc(m.Paths, job.CompareNaturally)
	return m, nil
}

func (v *appraiser) matches(p job.Product) (matches []match, err error) {
	for e, err := range (tree.Selector{Path: p.Path, Pattern: p.Pattern}).Under(v.cwd).Entries() {
		if err != nil {
			return matches, err
		}
		name := filepath.Join(p.Path, e.Name)
		if len(matches) == 0 || !strings.HasPrefix(name, matches[len(matches)-1].name+"/") {
			if _, err := os.Stat(e.Path); e.Link != "" && err != nil { // it leads nowhere
				continue
			}
			matches = append(matches, match{name: name})
		}
		last := &matches[len(matches)-1]
		if e.Info.Mode().IsRegular() {
			last.bytes += e.Info.Size()
		}
		old, existed := v.before.entries[name]
		last.fresh = last.fresh || !existed || !sameVersion(old, e)
	}
	return matches, nil
}
