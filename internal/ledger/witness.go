package ledger

import (
	"fmt"
	"slices"

	"github.com/gridwright/gridwright/internal/job"
)

// Witness reports whether a stage is up to date: the latest entry for its outputs has the
// same recipe, its inputs still have the content that they had, and all that it made is
// still there. t is the template of the stage's step. made has an entry for each product.
func (l *Ledger) Witness(t *job.Template, stage *job.Stage) (made []job.Made, ok bool) {
	e, why := l.examine(t, stage)
	if why != "" {
		return nil, false
	}
	for _, out := range e.Outputs {
		var m job.Made
		for _, f := range out.Files {
			if m.Bytes += f.Size; out.Pattern != "" {
				m.Paths = append(m.Paths, f.Path)
			}
		}
		made = append(made, m)
	}
	return made, true
}

// Why says why a stage is not up to date, as in "the input a.txt has changed". It is empty
// if the stage is.
func (l *Ledger) Why(t *job.Template, stage *job.Stage) string {
	_, why := l.examine(t, stage)
	return why
}

func (l *Ledger) examine(t *job.Template, stage *job.Stage) (e *Entry, why string) {
	now := NewEntry(l.Home, t, stage)
	keys := now.keys()
	e = l.latest[keys[0]]
	for _, k := range keys {
		switch other := l.latest[k]; {
		case e == nil:
			return nil, "it has not succeeded before"
		case other != e:
			return nil, "its outputs have changed"
		}
	}
	switch {
	case e.Unfinished:
		return nil, "its last run did not succeed"
	case e.Recipe != now.Recipe:
		return nil, difference(e, &now)
	}
	if why = l.examineOutputs(e); why == "" {
		why = l.examineInputs(e)
	}
	return e, why
}

func difference(then, now *Entry) string {
	switch {
	case then.Run != now.Run:
		return "its command has changed"
	case then.Container != now.Container:
		return "its container has changed"
	}
	for i, b := range now.Bindings {
		if i >= len(then.Bindings) || !slices.Equal(b.Values, then.Bindings[i].Values) {
			return fmt.Sprintf("${%s} has changed", b.Name)
		}
	}
	return "its environment or its list of files has changed"
}

func (l *Ledger) examineOutputs(e *Entry) (why string) {
	for _, out := range e.Outputs {
		for _, f := range out.Files {
			path := l.Locate(e, f)
			if maker := l.makers[path]; maker != e {
				return fmt.Sprintf("the output %s was since made by step %s", f.Path, maker.Step)
			}
			if !exists(path) {
				return fmt.Sprintf("the output %s is missing", f.Path)
			}
		}
	}
	return ""
}

func (l *Ledger) examineInputs(e *Entry) (why string) {
	for _, f := range e.Inputs {
		switch {
		case l.Unchanged(e, f):
		case !exists(l.Locate(e, f)):
			return fmt.Sprintf("the input %s is missing", f.Path)
		default:
			return fmt.Sprintf("the input %s has changed", f.Path)
		}
	}
	return ""
}

// Below this size, reading a file again is cheap, and safe from an edit within one tick of
// the file system's clock.
const trustTimeFrom = 64 << 10

// Unchanged reports whether one of an entry's files still has the content that it had.
func (l *Ledger) Unchanged(e *Entry, then File) bool {
	path := l.Locate(e, then)
	now := l.look(sighting{path: path})
	sameTimes := now.Modified.Equal(then.Modified) && now.Listing == then.Listing
	switch {
	case !then.Known() || !now.Known() || now.Size != then.Size:
		return false
	case then.Hash == "":
		return sameTimes
	case sameTimes && now.Size >= trustTimeFrom:
		return true
	}
	return l.look(sighting{path, true}).Hash == then.Hash
}

type sighting struct {
	path   string
	hashed bool
}

func (l *Ledger) look(s sighting) File {
	f, ok := l.seen[s]
	if !ok {
		hasher := noHash
		if s.hashed {
			hasher = readHash
		}
		f, _ = Describe("", s.path, hasher) // what cannot be read counts as changed
		l.seen[s] = f
	}
	return f
}
