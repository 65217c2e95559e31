package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
)

// maxNamedJobs bounds the jobs that one command line names one by one or in
// ranges. An array counts as one, whatever its size.
const maxNamedJobs = 50_000

// A selector is the -A flag, which names jobs together with the arguments.
type selector struct{ arrays []string }

func (s *selector) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&s.arrays, "array", "A", nil, "select every task of array `N`; the same as the argument aN")
}

// optional returns the selected jobs, which may be none.
func (s *selector) optional(args []string) (client.Selection, error) {
	return parseIDs(slices.Concat(args, asArrays(s.arrays)))
}

// required returns the selected jobs, of which there must be some.
func (s *selector) required(args []string) (client.Selection, error) {
	sel, err := s.optional(args)
	if err == nil && sel.Empty() {
		err = usagef("name a job (7), a range of jobs (3-9) or an array (a0)")
	}
	return sel, err
}

// selected returns the jobs that read finds in args, less the purged ones that only a
// range names. If nothing else is left they stay, so that the command fails on them.
func (a *app) selected(ctx context.Context, read func([]string) (client.Selection, error), args []string) (client.Selection, error) {
	sel, err := read(args)
	if err != nil {
		return sel, err
	}
	var alone []client.JobID
	for _, word := range words(args) {
		if n, ok := parseNumber(word); ok {
			alone = append(alone, client.JobID(n))
		}
	}
	slices.Sort(alone)
	ranged := without(sel.Jobs, alone)
	if len(ranged) == 0 {
		return sel, nil
	}
	gone, err := a.daemon.Gone(ctx, ranged)
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Code != client.UnknownJob {
		return sel, nil // a daemon from before purges has no such route
	}
	if left := (client.Selection{Jobs: without(sel.Jobs, gone), Arrays: sel.Arrays}); !left.Empty() {
		sel = left
	}
	return sel, err
}

// without returns the IDs that are not among some sorted others.
func without(ids, others []client.JobID) []client.JobID {
	return slices.DeleteFunc(slices.Clone(ids), func(id client.JobID) bool {
		_, found := slices.BinarySearch(others, id)
		return found
	})
}

// words splits lists of IDs at blanks and commas.
func words(lists []string) []string {
	return strings.FieldsFunc(strings.Join(lists, " "), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// asArrays makes the bare numbers in lists name arrays.
func asArrays(lists []string) []string {
	ids := words(lists)
	for i, id := range ids {
		if _, ok := parseNumber(id); ok {
			ids[i] = "a" + id
		}
	}
	return ids
}

// parseIDs reads lists of jobs (7), ranges (3-9) and arrays (a0). The result is
// sorted, and has each once.
func parseIDs(lists []string) (client.Selection, error) {
	var sel client.Selection
	for _, word := range words(lists) {
		if rest, isArray := strings.CutPrefix(strings.ToLower(word), "a"); isArray {
			if n, ok := parseNumber(rest); ok {
				sel.Arrays = append(sel.Arrays, client.ArrayID(n))
				continue
			}
		}
		first, last, ok := parseRange(word)
		switch {
		case !ok:
			return sel, usagef("%q is not a job (7), a range of jobs (3-9) or an array (a0)", word)
		case last < first:
			return sel, usagef("the range %s runs backwards", word)
		case last-first >= int64(maxNamedJobs-len(sel.Jobs)):
			return sel, usagef("more than %d jobs are named one by one; name their array instead", maxNamedJobs)
		}
		for i := range last - first + 1 {
			sel.Jobs = append(sel.Jobs, client.JobID(first+i))
		}
	}
	slices.Sort(sel.Jobs)
	slices.Sort(sel.Arrays)
	return client.Selection{Jobs: slices.Compact(sel.Jobs), Arrays: slices.Compact(sel.Arrays)}, nil
}

// parseJob reads the ID of one job.
func parseJob(text string) (client.JobID, error) {
	n, ok := parseNumber(strings.TrimSpace(text))
	if !ok {
		return 0, usagef("%q is not the ID of one job, such as 7; gw ps a0 lists the jobs of array 0", text)
	}
	return client.JobID(n), nil
}

func parseRange(word string) (first, last int64, ok bool) {
	from, to, isRange := strings.Cut(word, "-")
	if first, ok = parseNumber(from); !ok || !isRange {
		return first, first, ok
	}
	last, ok = parseNumber(to)
	return first, last, ok
}

func parseNumber(text string) (int64, bool) {
	n, err := strconv.ParseUint(text, 10, 63)
	return int64(n), err == nil
}

// formatIDs writes a sorted selection the way that parseIDs reads it.
func formatIDs(sel client.Selection) string {
	var ids []string
	for jobs := sel.Jobs; len(jobs) > 0; {
		run := 1
		for run < len(jobs) && jobs[run] == jobs[run-1]+1 {
			run++
		}
		if run == 1 {
			ids = append(ids, fmt.Sprint(jobs[0]))
		} else {
			ids = append(ids, fmt.Sprintf("%d-%d", jobs[0], jobs[run-1]))
		}
		jobs = jobs[run:]
	}
	for _, id := range sel.Arrays {
		ids = append(ids, fmt.Sprintf("a%d", id))
	}
	return strings.Join(ids, " ")
}

func oneJob(id client.JobID) client.Selection { return client.Selection{Jobs: []client.JobID{id}} }
