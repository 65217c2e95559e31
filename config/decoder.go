package config

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gridwright/gridwright/internal/suggest"
)

// maxMistakes is as many as are worth reading at once.
const maxMistakes = 20

// A mistake is something that the user can correct. It has no line if it is
// not in a file.
type mistake struct {
	path string
	line int
	text string
}

func (m mistake) Error() string {
	if m.line == 0 {
		return m.text
	}
	return fmt.Sprintf("%s:%d: %s", m.path, m.line, m.text)
}

// A decoder reads YAML nodes, which know their line and how their value was
// typed. It goes on after a mistake, so that one run reports them all.
type decoder struct {
	path       string
	mistakes   []mistake
	valueBytes int
}

// afford counts a value that is about to be read, and reports whether it is
// within the limit.
func (d *decoder) afford(n *yaml.Node) bool {
	if d.valueBytes > maxValueBytes {
		return false
	}
	if d.valueBytes += len(resolve(n).Value) + 1; d.valueBytes > maxValueBytes {
		d.reportf(n, "with aliases written out, the values pass the limit of %d MiB; repeat less", maxValueBytes>>20)
		return false
	}
	return true
}

// exhausted reports whether reading on could add nothing to the report.
func (d *decoder) exhausted() bool {
	return len(d.mistakes) == maxMistakes || d.valueBytes > maxValueBytes
}

func (d *decoder) reportf(at *yaml.Node, format string, args ...any) {
	if len(d.mistakes) < maxMistakes {
		d.mistakes = append(d.mistakes, mistake{d.path, at.Line, fmt.Sprintf(format, args...)})
	}
}

func (d *decoder) err() error {
	slices.SortStableFunc(d.mistakes, func(a, b mistake) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, m := range slices.Compact(d.mistakes) {
		errs = append(errs, m)
	}
	return errors.Join(errs...)
}

// An entry is a key and its value in a mapping.
type entry struct{ key, value *yaml.Node }

// mapping returns the entries of n, those that it merges with << included, by
// their keys in lower case. An entry with no value is left out, unless it is among
// those that may be bare.
func (d *decoder) mapping(n *yaml.Node, what string, known []string, bare ...string) map[string]entry {
	entries := map[string]entry{}
	seen := map[*yaml.Node]bool{}
	for pending := []*yaml.Node{n}; len(pending) > 0; pending = pending[1:] {
		source := resolve(pending[0])
		if isNull(source) || seen[source] || !d.is(source, yaml.MappingNode, what, "key: value lines, such as "+known[0]+": ...") {
			continue
		}
		seen[source] = true
		own, merged := d.entries(source, known)
		for name, e := range own {
			if _, ok := entries[name]; !ok {
				entries[name] = e
			}
		}
		if len(seen)+len(pending) < maxEntries {
			pending = append(pending, merged...)
		}
	}
	for name, e := range entries {
		if isNull(e.value) && (!isBare(e.value) || !slices.Contains(bare, name)) {
			delete(entries, name)
		}
	}
	return entries
}

// entries returns a mapping's own entries, and the mappings that it merges.
func (d *decoder) entries(n *yaml.Node, known []string) (own map[string]entry, merged []*yaml.Node) {
	own = map[string]entry{}
	for pair := range slices.Chunk(n.Content, 2) {
		e := entry{pair[0], resolve(pair[1])}
		name := strings.ToLower(e.key.Value)
		switch first, repeated := own[name]; {
		case name == "<<" && e.value.Kind == yaml.SequenceNode:
			merged = append(merged, d.list(e.value, name, "[*a, *b]")...)
		case name == "<<":
			merged = append(merged, e.value)
		case repeated:
			d.reportf(e.key, "%s is already given on line %d; keep one of them", name, first.key.Line)
		case !slices.Contains(known, name):
			d.reportf(e.key, "unknown key %q; %s", e.key.Value, adviseKey(name, known))
		default:
			own[name] = e
		}
	}
	return own, merged
}

// list returns the items of n that are not empty.
func (d *decoder) list(n *yaml.Node, key, example string) []*yaml.Node {
	if !d.is(n, yaml.SequenceNode, key, "a list, like "+example) {
		return nil
	}
	var items []*yaml.Node
	for _, item := range n.Content {
		if !isNull(resolve(item)) {
			items = append(items, item)
		}
	}
	return items
}

// items yields the items of a top-level list, which may be nil, while there is a point
// in reading on.
func (d *decoder) items(n *yaml.Node, key, firstLine string) iter.Seq[*yaml.Node] {
	return func(yield func(*yaml.Node) bool) {
		if n == nil {
			return
		}
		for _, item := range d.list(n, key, `"- `+firstLine+`" on the next line`) {
			if d.exhausted() || !yield(item) {
				return
			}
		}
	}
}

// is reports whether n is of the given kind and within limits, and says so if not.
func (d *decoder) is(n *yaml.Node, kind yaml.Kind, what, form string) bool {
	switch {
	case n.Kind != kind:
		found := map[yaml.Kind]string{yaml.ScalarNode: "a single value", yaml.SequenceNode: "a list", yaml.MappingNode: "a mapping"}
		d.reportf(n, "%s cannot be %s; write %s", what, found[n.Kind], form)
	case len(n.Content) > maxEntries:
		d.reportf(n, "%s has more than the limit of %d entries; remove some", what, maxEntries)
	default:
		return true
	}
	return false
}

// adviseKey is choices for a key, which may be one that the nearest would mislead about.
func adviseKey(name string, known []string) string {
	switch {
	case name == "cpu_hours" && slices.Contains(known, "core_hours"):
		return "did you mean core_hours?"
	case (name == "admin_group" || name == "allow_root") && slices.Contains(known, "shared"):
		return "indent it under shared:"
	case name == "cpus" && slices.Contains(known, "cores"): // gpus is nearer
		return "did you mean cores?"
	case slices.Contains([]string{"max", "cores", "memory", "gpus", "walltime", "idle_timeout", "scratch", "listen"}, name) && slices.Contains(known, "pilots"):
		return "if it is for pilots, indent it under pilots:"
	}
	return choices(name, known)
}

// choices says what to write in place of a word that is not among known.
func choices(word string, known []string) string {
	if near, ok := suggest.Nearest(word, known); ok {
		return "did you mean " + near + "?"
	}
	return "choose from " + strings.Join(known, ", ")
}

func resolve(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n == nil || n.ShortTag() == "!!null" }

// isBare reports whether nothing was typed for a value, not even null.
func isBare(n *yaml.Node) bool { return isNull(n) && n.Value == "" }
