// Package legacy owns the import of other programs' configuration: GridWay's gwd.conf
// and sched.conf, and DRM4G's resources.conf. It is a part of the gw program, not a
// public API.
//
// A line that its own program could not have read is an error. Every other line is
// either carried over or listed with a reason, so that none is dropped in silence.
//
// Start at [Read].
package legacy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/config"
)

// An Import is what a set of files amounts to.
type Import struct {
	config.Additions
	// LeftOut is what has no place in the additions, in the order of the files.
	LeftOut []Note
	// Warnings are about what was carried over.
	Warnings []Note
}

// A Note is about one key or section, or about a whole file if it has no line.
type Note struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Key    string `json:"key"`
	Reason string `json:"reason"`
}

func (n Note) String() string {
	if n.Line == 0 {
		return n.File + ": " + n.Reason
	}
	return fmt.Sprintf("%s:%d: %s: %s", n.File, n.Line, n.Key, n.Reason)
}

// Read imports files, and the files of GridWay's or DRM4G's directories. A file that
// lies in no etc directory belongs to the installation at location, which may be empty.
func Read(paths []string, location string) (Import, error) {
	files, unread, err := readAll(paths, location)
	if err != nil {
		return Import{}, err
	}
	imported, err := convert(files, exists)
	if err != nil {
		return Import{}, err
	}
	imported.LeftOut = append(imported.LeftOut, unread...)
	return imported, nil
}

const (
	// maxMistakes is as many as are worth reading at once.
	maxMistakes = 20
	// maxItems bounds the sites, sources, rules and users of an import, taken together.
	maxItems = 1000
)

// A converter gathers an import.
type converter struct {
	Import
	exists   func(path string) bool
	mistakes []string
	// full is set once maxItems is passed.
	full bool
	// names holds those of the sites and sources so far, in lower case.
	names      map[string]bool
	priorities priorities
}

func convert(files []*file, exists func(path string) bool) (Import, error) {
	c := &converter{exists: exists, names: map[string]bool{}}
	var gridway []*setting
	for _, f := range files {
		gridway = append(gridway, f.settings...)
	}
	c.priorities = c.readPriorities(gridway)
	for _, f := range files {
		c.convertGridWay(f)
		c.convertResources(f)
	}
	c.convertUsers(gridway)
	c.convertPolicy(gridway)
	if c.mistakes != nil {
		return Import{}, errors.New(strings.Join(c.mistakes, "\n"))
	}
	for _, f := range files {
		c.listLeftOut(f)
	}
	return c.Import, nil
}

// listLeftOut notes each line of f that was not carried over.
func (c *converter) listLeftOut(f *file) {
	all, explain := slices.Clone(f.settings), explainGridWay
	for _, s := range f.sections {
		explain = explainResource
		// One note stands for the whole of a section that is left out.
		if all = append(all, s.header); s.header.carried {
			all = append(all, s.settings...)
		}
	}
	for _, s := range all {
		if !s.carried || s.partial {
			c.LeftOut = append(c.LeftOut, s.note(cmp.Or(s.reason, explain(s.key))))
		}
	}
}

func (c *converter) mistakef(s *setting, format string, args ...any) {
	// A line of [DEFAULT] is read once for each resource.
	if text := s.note(fmt.Sprintf(format, args...)).String(); len(c.mistakes) < maxMistakes && !slices.Contains(c.mistakes, text) {
		c.mistakes = append(c.mistakes, text)
	}
}

func (c *converter) warnf(s *setting, format string, args ...any) {
	c.Warnings = append(c.Warnings, s.note(fmt.Sprintf(format, args...)))
}

// fit reports whether config.yaml could hold what s has become, and if not, gives s the
// reason.
func fit(s *setting, a config.Additions) bool {
	err := a.Check()
	if err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		s.reason = "config.yaml cannot hold it: " + first
	}
	return err == nil
}

// add carries over the items that s has become, if they fit.
func (c *converter) add(s *setting, a config.Additions) bool {
	if c.full || !fit(s, a) {
		return false
	}
	c.Sites, c.Sources = append(c.Sites, a.Sites...), append(c.Sources, a.Sources...)
	c.Rules, c.Users = append(c.Rules, a.Rules...), append(c.Users, a.Users...)
	if c.full = c.Len() > maxItems; c.full {
		c.mistakef(s, "the import passes the limit of %d sites, sources, rules and users; leave some out", maxItems)
	}
	s.carried = true
	return true
}

// name returns a name for config.yaml that is near the one that s gives, and not taken.
func (c *converter) name(s *setting, given string) string {
	name := config.FreeName(given, func(name string) bool { return c.names[strings.ToLower(name)] })
	if c.names[strings.ToLower(name)] = true; name != given {
		c.warnf(s, "%q is taken or cannot be a name, so it is called %s", given, name)
	}
	return name
}
