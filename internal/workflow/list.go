package workflow

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gridwright/gridwright/internal/job"
)

// A list is an input of the workflow, or what one task's split has made.
type list struct {
	*job.List
	// Labels are made when they are first asked for.
	labels [][]string
	names  []string
}

func (l *list) len() int { return len(l.Columns[0].Values) }

func (g *Graph) addLists() error {
	for i := range g.Plan.Lists {
		l := &list{List: &g.Plan.Lists[i]}
		err := l.check()
		if g.lists[l.Name] != nil {
			err = errors.New("another input has this name")
		}
		if err != nil {
			return fmt.Errorf("input %s: %w", l.Name, err)
		}
		g.lists[l.Name] = l
	}
	return nil
}

func (l *list) check() error {
	switch {
	case l.Name == "" || len(l.Columns) == 0:
		return errors.New("it needs a name and a column")
	case l.Single && l.len() != 1:
		return fmt.Errorf("a constant has one value, not %d", l.len())
	}
	for _, c := range l.Columns {
		if len(c.Values) != l.len() {
			return errors.New("its columns differ in length")
		}
		if c.Files && slices.Contains(c.Values, "") {
			return fmt.Errorf("item %d names no file", slices.Index(c.Values, "")+1)
		}
		for _, value := range c.Values {
			if err := checkText(value); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkText(text string) error {
	if len(text) > job.MaxTextBytes {
		return fmt.Errorf("more than %d KiB of text; put it in a file", job.MaxTextBytes>>10)
	}
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return fmt.Errorf("%.60q holds a NUL or is not UTF-8", text)
	}
	return nil
}

// column finds a column by its name, which may be left out if there is only one.
func (l *list) column(name string) (int, error) {
	var names []string
	for i, c := range l.Columns {
		if c.Name == name || name == "" && len(l.Columns) == 1 {
			return i, nil
		}
		names = append(names, l.Name+"."+c.Name)
	}
	switch {
	case name == "":
		return 0, fmt.Errorf("%s is a table; name a column, as in %s", l.Name, names[0])
	case l.Columns[0].Name == "":
		return 0, fmt.Errorf("%s is no table, and has no column %s", l.Name, name)
	}
	return 0, unknown("column", l.Name+"."+name, names)
}

// label returns what an item's value in a column stands for in a path. A file stands for
// its name, less its extension if the list's names differ without theirs.
func (l *list) label(column, i int) string {
	if l.labels == nil {
		l.labels = make([][]string, len(l.Columns))
	}
	if l.labels[column] == nil {
		l.labels[column] = labelsOf(l.Columns[column])
	}
	return l.labels[column][i]
}

func labelsOf(c job.Column) []string {
	labels, stems := make([]string, len(c.Values)), make([]string, len(c.Values))
	for i, value := range c.Values {
		if c.Files {
			value = filepath.Base(value)
			stems[i] = safe(strings.TrimSuffix(value, filepath.Ext(value)))
		}
		labels[i] = safe(value)
	}
	if c.Files && distinct(stems) == distinct(labels) {
		return stems
	}
	return labels
}

func distinct(texts []string) int { return len(slices.Compact(slices.Sorted(slices.Values(texts)))) }

// safe makes text a part of a file's name. It leaves no comma or tilde, which have a
// meaning in the names of items.
func safe(text string) string {
	const longest = 80
	label := []rune(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._+-=@", r) {
			return r
		}
		return '_'
	}, text))
	if strings.Trim(text, ".") == "" {
		return "_" + text[:min(len(text), longest)]
	}
	return string(label[:min(len(label), longest)])
}

// name returns a label for an item that no other item of the list has.
func (l *list) name(i int) string {
	if l.names == nil {
		seen := make(map[string]int, l.len())
		for j := range l.len() {
			name := l.label(0, j)
			if seen[name]++; seen[name] > 1 {
				name += "~" + strconv.Itoa(seen[name])
			}
			l.names = append(l.names, name)
		}
	}
	return l.names[i]
}
