package stage

import (
	"path/filepath"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/tree"
)

type lookup = func(name string) (string, bool)

// An entry is one entry of a file list, worked out for one task: what it
// selects, and the directory that takes it.
type entry struct {
	tree.Selector
	dir string
}

// resolve works out an entry. With no target, a file goes to the name that
// fallback gives for its source.
func resolve(t job.Transfer, vars lookup, fallback func(source string) string) entry {
	if !job.IsGlob(t.Source) {
		return resolveName(t, vars, fallback)
	}
	e := entry{tree.Glob(job.Glob(t.Source, vars)), job.Substitute(t.Target, vars)}
	if e.Path = job.LocalPath("", e.Path); e.dir == "" && filepath.IsLocal(e.Path) {
		e.dir = e.Path
	}
	return e
}

// resolveName is resolve for a source that is no pattern, whatever it holds.
func resolveName(t job.Transfer, vars lookup, fallback func(source string) string) entry {
	source, target := job.Substitute(t.Source, vars), job.Substitute(t.Target, vars)
	switch {
	case target == "":
		target = fallback(source)
	case namesDirectory(target):
		target += "/" + filepath.Base(source)
	}
	target = job.LocalPath("", target)
	return entry{tree.Selector{Path: job.LocalPath("", source), As: filepath.Base(target)}, filepath.Dir(target)}
}

// namesDirectory reports whether a target takes a file under the file's own name.
func namesDirectory(target string) bool {
	return strings.HasSuffix(target, "/") || filepath.Base(target) == "." || filepath.Base(target) == ".."
}
