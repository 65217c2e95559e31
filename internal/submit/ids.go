package submit

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/gridwright/gridwright/client"
)

// MaxNamedJobs bounds the jobs that one command line names one by one or in
// ranges. An array counts as one, whatever its size.
const MaxNamedJobs = 50_000

// NotAnID is the error for a word that names no job in any way.
type NotAnID string

func (word NotAnID) Error() string {
	return fmt.Sprintf("%q is not a job (7), a range of jobs (3-9) or an array (a0)", string(word))
}

// SplitIDs splits lists of IDs at blanks and commas.
func SplitIDs(lists []string) []string {
	return strings.FieldsFunc(strings.Join(lists, " "), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// AsArrays makes the bare numbers in lists name arrays.
func AsArrays(lists []string) []string {
	ids := SplitIDs(lists)
	for i, id := range ids {
		if _, ok := ParseNumber(id); ok {
			ids[i] = "a" + id
		}
	}
	return ids
}

// ParseIDs reads lists of jobs (7), ranges (3-9) and arrays (a0). The result is
// sorted, and has each once.
func ParseIDs(lists []string) (client.Selection, error) {
	var sel client.Selection
	for _, word := range SplitIDs(lists) {
		if rest, isArray := strings.CutPrefix(strings.ToLower(word), "a"); isArray {
			if n, ok := ParseNumber(rest); ok {
				sel.Arrays = append(sel.Arrays, client.ArrayID(n))
				continue
			}
		}
		first, last, ok := parseRange(word)
		switch {
		case !ok:
			return sel, NotAnID(word)
		case last < first:
			return sel, fmt.Errorf("the range %s runs backwards", word)
		case last-first >= int64(MaxNamedJobs-len(sel.Jobs)):
			return sel, fmt.Errorf("more than %d jobs are named one by one; name their array instead", MaxNamedJobs)
		}
		for i := range last - first + 1 {
			sel.Jobs = append(sel.Jobs, client.JobID(first+i))
		}
	}
	slices.Sort(sel.Jobs)
	slices.Sort(sel.Arrays)
	return client.Selection{Jobs: slices.Compact(sel.Jobs), Arrays: slices.Compact(sel.Arrays)}, nil
}

func parseRange(word string) (first, last int64, ok bool) {
	from, to, isRange := strings.Cut(word, "-")
	if first, ok = ParseNumber(from); !ok || !isRange {
		return first, first, ok
	}
	last, ok = ParseNumber(to)
	return first, last, ok
}

// ParseNumber reads the digits of an ID.
func ParseNumber(text string) (int64, bool) {
	n, err := strconv.ParseUint(text, 10, 63)
	return int64(n), err == nil
}
