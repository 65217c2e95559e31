package engine

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/gridwright/gridwright/internal/job"
)

// Verify returns the first way in which a stored submission disagrees with itself
// or with the records of its jobs, which come by rising ID.
func Verify(stored Stored, tasks iter.Seq[*Task]) error {
	g := newGroup(stored.Submission)
	for _, chunk := range stored.Marks {
		if err := g.marks.load(chunk); err != nil {
			return err
		}
	}
	unfinished := slices.ContainsFunc(g.marks.all, func(m mark) bool { return !m.status().finished() })
	if unfinished != stored.Progress.EndedAt.IsZero() {
		return errors.New("its progress and the states of its jobs disagree on whether it has ended")
	}
	next := 0
	for t := range tasks {
		i := g.index(t.ID)
		if err := g.verifyBare(next, i); err != nil {
			return err
		}
		if err := verifyTask(g.marks.at(i), t); err != nil {
			return fmt.Errorf("job %d %w", t.ID, err)
		}
		next = i + 1
	}
	return g.verifyBare(next, g.size())
}

// verifyBare checks a run of jobs that have no records.
func (g *group) verifyBare(from, to int) error {
	for i := from; i < to; i++ {
		if s := g.status(i); g.marks.at(i).has(recorded) || s.active() || s.finished() && s != killed && (s != succeeded || g.Part == nil) {
			return fmt.Errorf("the record of job %d is missing", g.id(i))
		}
	}
	return nil
}

func verifyTask(m mark, t *Task) error {
	lacksOutcome := func(a *Attempt) bool { return a == nil || a.Phase == job.PhaseEnded && a.Outcome == nil }
	switch s := m.status(); {
	case !m.has(recorded):
		return errors.New("has a record that its state does not know of")
	case slices.ContainsFunc(t.Attempts, lacksOutcome):
		return errors.New("has an attempt that ended with no outcome")
	case s.active() != (len(t.live()) > 0):
		return fmt.Errorf("is %s, with %d attempts under way", s.state(), len(t.live()))
	case s.finished() && s != killed && t.Lead() == nil:
		return fmt.Errorf("is %s, with no attempt", s.state())
	}
	return nil
}
