package gwd

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

// A set of jobs is kept as spans of IDs, so that its size follows its gaps and not its jobs.

// spansOf joins ordered jobs.
func spansOf(ids []job.ID) (spans []engine.Span) {
	for _, id := range ids {
		spans = extend(spans, id)
	}
	return spans
}

// extend adds a job, to the last span if it comes next.
func extend(spans []engine.Span, id job.ID) []engine.Span {
	if n := len(spans); n > 0 && spans[n-1].To == id {
		spans[n-1].To++
		return spans
	}
	return append(spans, engine.Span{From: id, To: id + 1})
}

// merge puts spans in order, and joins those that touch.
func merge(spans []engine.Span) (merged []engine.Span) {
	slices.SortFunc(spans, func(a, b engine.Span) int { return cmp.Compare(a.From, b.From) })
	for _, s := range spans {
		if n := len(merged); n > 0 && s.From <= merged[n-1].To {
			merged[n-1].To = max(merged[n-1].To, s.To)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// above cuts ordered spans down to the IDs from limit on.
func above(spans []engine.Span, limit job.ID) []engine.Span {
	for len(spans) > 0 && spans[0].To <= limit {
		spans = spans[1:]
	}
	if len(spans) > 0 {
		spans[0].From = max(spans[0].From, limit)
	}
	return spans
}

// below cuts ordered spans down to the IDs below limit.
func below(spans []engine.Span, limit job.ID) []engine.Span {
	for len(spans) > 0 && spans[len(spans)-1].From >= limit {
		spans = spans[:len(spans)-1]
	}
	if n := len(spans); n > 0 {
		spans[n-1].To = min(spans[n-1].To, limit)
	}
	return spans
}

// within yields the parts of ordered spans that lie in s.
func within(spans []engine.Span, s engine.Span) iter.Seq[engine.Span] {
	return func(yield func(engine.Span) bool) {
		for _, t := range spans[sort.Search(len(spans), func(i int) bool { return spans[i].To > s.From }):] {
			if t.From >= s.To || !yield(engine.Span{From: max(t.From, s.From), To: min(t.To, s.To)}) {
				return
			}
		}
	}
}
