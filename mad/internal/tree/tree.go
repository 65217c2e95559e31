// Package tree owns what an entry of a file list selects: a file, a directory
// with all in it, or the matches of a glob. Inputs on the daemon's side and
// outputs on the agent's go by the same rules. A [Version] tells whether
// a file has been written to.
package tree

import (
	"cmp"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Holding starts the name of a directory in which outputs wait to be published.
// Nothing in one is ever selected.
const Holding = ".gw-"

// A Selector picks files.
type Selector struct {
	// Path is a file or a directory. With Pattern it is the directory to search.
	Path    string `json:"path"`
	Pattern string `json:"pattern,omitempty"`
	// As names Path at its destination. Matches keep their names below Path.
	As string `json:"as,omitempty"`
}

// Glob returns the selector of a pattern, which may use ** to cross directories.
func Glob(pattern string) Selector {
	// The base that this returns would keep an escaped backslash doubled.
	_, rest := doublestar.SplitPattern(pattern)
	base := escaped.ReplaceAllString(strings.TrimSuffix(pattern, rest), "$1")
	return Selector{Path: cmp.Or(base, "."), Pattern: rest}
}

var escaped = regexp.MustCompile(`(?s)\\(.)`)

func (s Selector) String() string { return filepath.Join(s.Path, s.Pattern) }

// Under returns s with a relative Path taken to start at dir.
func (s Selector) Under(dir string) Selector {
	if !filepath.IsAbs(s.Path) {
		s.Path = filepath.Join(dir, s.Path)
	}
	return s
}

// An Entry is one selected file, directory or link.
type Entry struct {
	// Path is where it is, and Name where it goes below the destination.
	Path, Name string
	Info       fs.FileInfo
	// Link is the target of a link that is to stay one.
	Link string
}

// Covers reports whether an entry of s could have name, which is clean.
func (s Selector) Covers(name string) bool {
	if !filepath.IsLocal(name) {
		return false
	}
	for ; name != "."; name = filepath.Dir(name) {
		if name == s.As || s.Pattern != "" && doublestar.MatchUnvalidated(filepath.Clean(s.Pattern), name) {
			return true
		}
	}
	return s.As == "."
}

// Exists reports whether s selects anything that can be copied.
func (s Selector) Exists() bool {
	for _, err := range s.Entries() {
		return err == nil
	}
	return false
}

// Entries yields what s selects, each directory before its contents. If that is
// nothing, it yields an error that is [fs.ErrNotExist].
//
// A link that is selected itself is followed. Inside a directory, a link to a
// file stands for the file, other links stay links, and devices, pipes and
// sockets are left out.
func (s Selector) Entries() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if s.Pattern == "" {
			visit(s.Path, s.As, true, yield)
			return
		}
		names, err := doublestar.Glob(os.DirFS(s.Path), s.Pattern, doublestar.WithNoFollow())
		if err == nil && len(names) == 0 {
			err = fs.ErrNotExist
		}
		if err != nil {
			yield(Entry{}, fmt.Errorf("match %s: %w", s, err))
			return
		}
		// In this order a directory comes just before the matches inside it,
		// which it brings along.
		slices.SortFunc(names, func(a, b string) int { return strings.Compare(a+"/", b+"/") })
		covered := "\x00"
		for _, name := range names {
			if name == "." || strings.HasPrefix(name, covered) || strings.Contains("/"+name, "/"+Holding) {
				continue
			}
			if !visit(filepath.Join(s.Path, name), name, false, yield) {
				return
			}
			covered = name + "/"
		}
	}
}

func visit(path, name string, named bool, yield func(Entry, error) bool) bool {
	e, err := look(path, name, named)
	switch {
	case err != nil:
		yield(Entry{}, err)
		return false
	case e.Link != "", e.Info.Mode().IsRegular():
		return yield(e, nil)
	case !e.Info.IsDir() && named:
		yield(Entry{}, fmt.Errorf("%s is neither a file nor a directory", path))
		return false
	case !e.Info.IsDir():
		return true
	}
	children, err := os.ReadDir(path)
	if !yield(e, err) || err != nil {
		return false
	}
	for _, child := range children {
		if strings.HasPrefix(child.Name(), Holding) {
			continue
		}
		if !visit(filepath.Join(path, child.Name()), filepath.Join(name, child.Name()), false, yield) {
			return false
		}
	}
	return true
}

func look(path, name string, named bool) (e Entry, err error) {
	e = Entry{Path: path, Name: name}
	if e.Info, err = os.Stat(path); named || err == nil && e.Info.Mode().IsRegular() {
		return e, err
	}
	if e.Info, err = os.Lstat(path); err == nil && e.Info.Mode()&fs.ModeSymlink != 0 {
		e.Link, err = os.Readlink(path)
	}
	return e, err
}

// Remove removes a tree, even one whose directories a job made read-only.
func Remove(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what this could not mend
		}
		return nil
	})
	return os.RemoveAll(path)
}
