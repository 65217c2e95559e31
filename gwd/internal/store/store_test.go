package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

var epoch = time.Date(2030, time.January, 1, 0, 0, 0, 1, time.UTC)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect returns a check that a read gives want.
func expect[T any](t *testing.T, want T) func(T, error) {
	return func(got T, err error) {
		t.Helper()
		check(t, err)
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(engine.Task{}, engine.Attempt{})); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
}

func fresh(t *testing.T) *Store {
	t.Helper()
	s, err := Open(t.TempDir())
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func reopen(t *testing.T, s *Store) {
	t.Helper()
	check(t, s.Close())
	again, err := Open(s.space.dir)
	check(t, err)
	s.db, s.medium, s.identity, s.format, s.rows, s.closed = again.db, again.medium, again.identity, again.format, rowCache{}, false
}

// submitted returns the records of a new submission; with tasks, of an array.
func submitted(first job.ID, tasks int) engine.Records {
	s := &engine.Submission{First: first, Array: engine.NoArray, At: epoch}
	if tasks > 0 {
		s.Array, s.Request.Array = 7, &job.Array{Count: tasks}
	}
	return engine.Records{Submissions: []*engine.Submission{s}, Progress: []*engine.Progress{{First: first}}}
}

func TestRoundTrip(t *testing.T) {
	s := fresh(t)
	expect(t, engine.Counters{})(s.Counters())
	instance := s.Instance()

	r := submitted(1, 5000)
	r.Counters = &engine.Counters{Job: 5001, Array: 8}
	request := &r.Submissions[0].Request
	request.Key = "once"
	// A choice of zero is not the same as no choice.
	request.After = []job.Dependency{{Condition: job.AfterDone, Job: new(job.ID(0))}}
	request.Template = job.Template{Executable: "program", StdoutFile: new(""), RescheduleOnFailure: new(false), NumberOfRetries: new(0)}
	r.Progress[0].Failures = []engine.Failure{{Cause: "exit code 1", Count: 1, Example: 2}}
	r.Marks = []engine.Marks{{First: 1, Chunk: 0, Data: []byte{1}}, {First: 1, Chunk: 2, Data: []byte{2}}}
	attempt := &engine.Attempt{Token: "token", Phase: job.PhaseEnded, Outcome: &job.Outcome{Exit: &job.Exit{}}, DispatchedAt: epoch}
	attempt.Site, attempt.Rank = "desk", 1.5
	r.Tasks = []*engine.Task{{ID: 2, Serial: 1, Attempts: []*engine.Attempt{attempt}}}
	check(t, s.Commit(r, nil))
	reopen(t, s)

	expect(t, *r.Counters)(s.Counters())
	expect(t, engine.Stored{Submission: r.Submissions[0], Progress: *r.Progress[0], Marks: r.Marks})(s.Submission(5000))
	expect(t, r.Tasks[0])(s.Task(2))
	expect(t, job.ID(1))(s.FirstOfArray(7))
	expect(t, job.ID(1))(s.FirstOfRequest("once"))
	if _, err := s.FirstOfRequest("on"); !errors.Is(err, ErrNotFound) {
		t.Errorf("an unknown key: %v", err)
	}
	if other := fresh(t).Instance(); s.Instance() != instance || other == instance {
		t.Errorf("the instance was %s and is %s; another store's is %s", instance, s.Instance(), other)
	}
}

func TestFloors(t *testing.T) {
	s := fresh(t)
	for first, tasks := range map[job.ID]int{0: 0, 1: 300, 301: 0, 302: 0} {
		check(t, s.Commit(submitted(first, tasks), nil))
	}
	check(t, s.Commit(engine.Records{Progress: []*engine.Progress{{First: 0, EndedAt: epoch}, {First: 301, EndedAt: epoch}}}, nil))

	expect(t, []job.ID{1, 302})(live(s))
	for id, want := range map[job.ID]job.ID{0: 0, 1: 1, 256: 1, 300: 1, 301: 301} {
		stored, err := s.Submission(id)
		check(t, err)
		if stored.Submission.First != want {
			t.Errorf("Submission(%d) starts at %d, want %d", id, stored.Submission.First, want)
		}
	}
	if _, err := s.Submission(303); !errors.Is(err, ErrNotFound) {
		t.Errorf("a job past the last submission: %v", err)
	}
	var unfinished []job.ID
	err := s.Unfinished(func(stored engine.Stored) error {
		expect(t, stored)(s.Submission(stored.Submission.First))
		unfinished = append(unfinished, stored.Submission.First)
		return nil
	})
	expect(t, []job.ID{1, 302})(unfinished, err)
}

func TestRowsAcrossChunks(t *testing.T) {
	const first = 10
	s := fresh(t)
	rows := make([][]string, 1500)
	for i := range rows {
		rows[i] = []string{fmt.Sprint(i), "", strings.Repeat("x", i)}
	}
	packed := PackRows(rows)
	if len(packed.chunks) <= len(s.rows.chunks) {
		t.Fatalf("%d chunks all fit in the cache", len(packed.chunks))
	}
	check(t, s.Commit(submitted(first, len(rows)), map[job.ID]Rows{first: packed}))
	reopen(t, s)
	for n := range rows {
		i := n * 7 % len(rows) // every row, in several passes
		expect(t, rows[i])(s.Row(first + job.ID(i)))
	}
	for _, id := range []job.ID{first - 1, first + job.ID(len(rows))} {
		if _, err := s.Row(id); !errors.Is(err, ErrNotFound) {
			t.Errorf("Row(%d): %v", id, err)
		}
	}
}

func TestACommitTooLargeForOneTransaction(t *testing.T) {
	// More than one redo part of values, and a delete.
	writes := []write{{Key: key(kindLive, 0), Delete: true}}
	for id := range job.ID(5000) {
		writes = append(writes, write{Key: key(kindTask, id), Value: fmt.Appendf(nil, "%1000d", id)})
	}
	stores := func(s *Store) error { return s.transact(redoParts(writes)) }
	for name, commit := range map[string]func(*Store) error{
		"whole":                   func(s *Store) error { return s.commit(writes) },
		"cut off before applying": stores,
		"cut off in mid-applying": func(s *Store) error { return errors.Join(stores(s), s.transact(writes[:100])) },
	} {
		t.Run(name, func(t *testing.T) {
			s := fresh(t)
			check(t, s.Commit(submitted(0, 0), nil))
			if err := s.transact(writes); !errors.Is(err, badger.ErrTxnTooBig) {
				t.Fatalf("the writes are not too large: %v", err)
			}
			check(t, commit(s))
			if name != "whole" {
				reopen(t, s)
			}
			expect(t, []job.ID(nil))(live(s))
			for _, w := range writes[1:] {
				if got, err := s.raw(w.Key); err != nil || !slices.Equal(got, w.Value) {
					t.Fatalf("task %d: %.20q, %v", number(w.Key), got, err)
				}
			}
			// Parts that stayed would undo later commits at the next start.
			if _, err := s.floor(kindRedo, 100); !errors.Is(err, ErrNotFound) {
				t.Errorf("redo parts are left: %v", err)
			}
		})
	}
}

func TestAFinishedRedoIsNotRepeated(t *testing.T) {
	s := fresh(t)
	large := make([]write, 8000)
	for id := range large {
		large[id] = write{Key: key(kindTask, job.ID(id)), Value: make([]byte, 200)}
	}
	atOnce := func(f func() error) error { return f() }
	compact := func() {
		check(t, s.commit([]write{{Key: key(kindDebris), Value: codec.Encode(1)}}))
		check(t, s.compact(atOnce))
	}
	// A file of the value log, of whose redo records badger knows all but the last to be dead.
	check(t, errors.Join(s.commit(large), s.commit(large), s.commit(large)))
	compact()
	check(t, s.commit(large))
	later := write{Key: large[0].Key, Value: []byte("later")}
	check(t, s.commit([]write{later}))
	reopen(t, s)

	check(t, s.Reclaim(t.Context(), atOnce))
	compact()
	if _, err := s.raw(key(kindRedo, 0)); err != nil {
		t.Fatalf("badger has not brought the record back, so this tests nothing: %v", err)
	}
	reopen(t, s)
	expect(t, later.Value)(s.raw(later.Key))
}

func TestAnUnknownFormatIsLeftUntouched(t *testing.T) {
	for text, want := range map[string]string{
		fmt.Sprintln(Format + 1): "use the newer gw",
		"":                       "does not hold a format number",
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "FORMAT")
		check(t, os.WriteFile(path, []byte(text), 0o600))
		if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("format %q: got %v, want %q", text, err, want)
		}
		expect(t, []string{path})(filepath.Glob(filepath.Join(dir, "*")))
		expect(t, []byte(text))(os.ReadFile(path))
	}
}

func TestRoom(t *testing.T) {
	s := fresh(t)
	if err := s.Room(1 << 60); err == nil || !strings.Contains(err.Error(), "free some space") {
		t.Errorf("room for an exbibyte: %v", err)
	}
	check(t, s.Room(0))
}

// live returns the first IDs of the unfinished submissions.
func live(s *Store) (firsts []job.ID, err error) {
	err = s.Unfinished(func(stored engine.Stored) error {
		firsts = append(firsts, stored.Submission.First)
		return nil
	})
	return firsts, err
}

func TestARevisionReplacesOnlyItsRows(t *testing.T) {
	const first = 10
	s := fresh(t)
	rows := make([][]string, 3000)
	for i := range rows {
		rows[i] = []string{fmt.Sprint(i), strings.Repeat("x", 100)}
	}
	r := submitted(first, len(rows))
	r.Submissions[0].Request.Array.Columns = []string{"n", "text"}
	packed := PackRows(rows)
	check(t, s.Commit(r, map[job.ID]Rows{first: packed}))
	verify := func() {
		t.Helper()
		for i, row := range rows {
			if got, err := s.Row(first + job.ID(i)); err != nil || !slices.Equal(got, row) {
				t.Fatalf("row %d is %.20q, want %.20q: %v", i, got, row, err)
			}
		}
		check(t, s.scan(func(c *cursors) error { return checkRows(c, r.Submissions[0]) }))
	}
	// At the ends of the array and of a chunk, rows grow until they split their chunks, and then shrink.
	edge := packed.chunks[1].index
	for _, text := range []string{strings.Repeat("y", rowChunkBytes), ""} {
		verify() // which fills the cache
		revision := Revision{}
		for _, i := range []int{0, 5, edge - 1, edge, len(rows) - 1} {
			rows[i] = []string{"new", text}
			revision[first+job.ID(i)] = rows[i]
		}
		check(t, s.Commit(engine.Records{Progress: r.Progress}, map[job.ID]Rows{first: {Revised: revision}}))
	}
	verify()
	reopen(t, s)
	verify()
}
