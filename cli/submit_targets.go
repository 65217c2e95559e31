package cli

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
)

// warnOfSharedTargets catches a file that tasks of an array would take from each other.
func (d *draft) warnOfSharedTargets() {
	if d.Count() < 2 {
		return
	}
	t := &d.Template
	// Apart from their rows, two tasks differ wherever any can.
	one, renumbered, rowless := d.Variables(0, 0, 0), d.Variables(0, 0, 1), d.Variables(0, 0, 0)
	renumbered.Row, rowless.Row = one.Row, nil
	for _, target := range d.targets() {
		switch first := job.Substitute(target, t.Lookup(one)); {
		case first != job.Substitute(target, t.Lookup(renumbered)):
		case first == job.Substitute(target, t.Lookup(rowless)):
			d.warnf("every task writes %s, and only the last one's stays; put ${TASK_ID} in the name", job.Redact(target))
		default:
			d.warnOfClashingRows(target)
		}
	}
}

// targets returns the names, with their variables, of the files that each task replaces.
func (d *draft) targets() (names []string) {
	for _, s := range job.Streams {
		file, _ := d.Template.Destination(s)
		names = append(names, file)
	}
	for _, out := range d.Template.OutputFiles {
		name := cmp.Or(out.Target, out.Source)
		if strings.HasSuffix(out.Target, "/") || out.Target == "." {
			name = strings.TrimSuffix(out.Target, "/") + "/" + filepath.Base(out.Source)
		}
		// A name with no dot may be a directory, and those are merged.
		if !job.IsGlob(out.Source) && filepath.Ext(out.Source)+filepath.Ext(name) != "" {
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" || strings.HasPrefix(name, "/dev/") })
}

// warnOfClashingRows catches the rows that make one file of a target which differs by row alone.
func (d *draft) warnOfClashingRows(target string) {
	// One lookup serves all rows, which spares millions of allocations.
	v := d.Variables(0, 0, 0)
	v.Row = slices.Clone(v.Row)
	vars := d.Template.Lookup(v)
	lookup := func(row int) func(string) (string, bool) {
		copy(v.Row, d.Array.Rows[row])
		return vars
	}
	earlier, later, repeats := firstRepeat(d.Count(), func(row int) string { return filepath.Clean(job.Substitute(target, lookup(row))) })
	if repeats == 0 {
		return
	}
	var others string
	if repeats > 1 {
		others = fmt.Sprintf(" (in all, %d rows repeat an earlier one's name)", repeats)
	}
	d.warnf("rows %d and %d both write %.500s, and only the last one's stays%s; put ${TASK_ID} or another column in the name",
		earlier+1, later+1, job.Resolve(target, lookup(later)), others)
}

// firstRepeat finds the first of n names that repeats an earlier one, and counts all that do.
// It keeps only their hashes, since they may be millions.
func firstRepeat(n int, name func(int) string) (earlier, later, repeats int) {
	type entry struct {
		hash  uint64
		index int
	}
	seed, entries := maphash.MakeSeed(), make([]entry, n)
	for i := range entries {
		entries[i] = entry{maphash.String(seed, name(i)), i}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.index, b.index)) })
	for i := 1; i < n; i++ {
		a, b := entries[i-1], entries[i]
		if a.hash != b.hash || name(a.index) != name(b.index) {
			continue
		}
		if repeats++; repeats == 1 || b.index < later {
			earlier, later = a.index, b.index
		}
	}
	return earlier, later, repeats
}
