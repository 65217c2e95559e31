package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/internal/job"
)

// A file is written by the log's timer too.
type file struct {
	mu   sync.Mutex
	text bytes.Buffer
	err  error
}

func (f *file) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err != nil {
		return 0, f.err
	}
	return f.text.Write(p)
}

// take returns the entries that have been written since it was last called.
func (f *file) take(t *testing.T) (entries []Entry) {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	for line := range bytes.Lines(f.text.Next(f.text.Len())) {
		var e Entry
		if err := json.Unmarshal(line, &e); err != nil {
			t.Fatal(err)
		}
		entries = append(entries, e)
	}
	return entries
}

func newLog() (*Log, *file) {
	f := &file{}
	return New(f, slog.New(slog.DiscardHandler)), f
}

func by(uid int, result Result) Entry { return Entry{UID: &uid, Result: result} }

func from(format string, a ...any) Entry {
	return Entry{Address: fmt.Sprintf(format, a...), Result: "unauthorized"}
}

func TestFloods(t *testing.T) {
	const flood = 1000
	for name, c := range map[string]struct {
		entry func(i int) Entry
		lines int
	}{
		"a user's refusals":    {func(int) Entry { return by(1, "limited") }, allowance + 1},
		"one address":          {func(i int) Entry { return from("192.0.2.1:%d", 1+i) }, allowance + 1},
		"many addresses":       {func(i int) Entry { return from("[2001:db8::%x]:1", i) }, maxStrangers + allowance + 1},
		"changes":              {func(int) Entry { return by(1, OK) }, flood},
		"possible changes":     {func(int) Entry { return by(1, Interrupted) }, flood},
		"changes made in part": {func(int) Entry { return Entry{Result: "unavailable", Details: Details{Changed: new(1)}} }, flood},
	} {
		t.Run(name, func(t *testing.T) {
			l, f := newLog()
			for i := range flood {
				l.Record(c.entry(i))
			}
			l.Flush()
			entries, requests := f.take(t), 0
			for _, e := range entries {
				requests += max(1, e.Count)
			}
			if len(entries) != c.lines || requests != flood {
				t.Errorf("%d lines stand for %d requests, want %d for %d", len(entries), requests, c.lines, flood)
			}
		})
	}
}

func TestAFloodHidesNobodyElse(t *testing.T) {
	l, f := newLog()
	defer l.Flush()
	for range 100 {
		l.Record(by(0, "limited"))
		l.Record(from("192.0.2.1:1"))
	}
	f.take(t)
	for _, e := range []Entry{by(1, "limited"), by(0, "denied"), by(0, OK), from("192.0.2.2:1")} {
		if l.Record(e); len(f.take(t)) != 1 {
			t.Errorf("%+v was not written at once", e)
		}
	}
}

func TestAWindowEndsByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, f := newLog()
		for range 2 {
			for range allowance + 5 {
				l.Record(by(1, "denied"))
			}
			time.Sleep(window)
			synctest.Wait()
			if got := f.take(t); len(got) != allowance+1 || got[allowance].Count != 5 {
				t.Fatalf("got %+v", got)
			}
		}
	})
}

func TestALineIsShortAndPlain(t *testing.T) {
	l, f := newLog()
	e := by(1, OK)
	e.Jobs, e.Arrays = make([]job.ID, 1_000_000), []job.ArrayID{7}
	e.Name, e.Values = "a\n\x1b[2J\u009b\u202eé", map[string]string{"rank": strings.Repeat("x", 1<<20)}
	for i := range 1000 {
		e.AddOwner(fmt.Sprint("user", i/2))
	}
	if l.Record(e); f.text.Len() > 4<<10 {
		t.Errorf("the line has %d bytes", f.text.Len())
	}
	got := f.take(t)[0]
	if diff := cmp.Diff(
		[]any{maxListed, 1_000_000 - maxListed, []job.ArrayID{7}, "a��[2J��é", "user99"},
		[]any{len(got.Jobs), got.More, got.Arrays, got.Name, got.Owners[len(got.Owners)-1]},
	); diff != "" {
		t.Error(diff)
	}
}

func TestAFullDiskIsToldOnceAndPasses(t *testing.T) {
	f, told := &file{err: errors.New("no space")}, &bytes.Buffer{}
	l := New(f, slog.New(slog.NewTextHandler(told, nil)))
	l.Record(by(1, OK))
	l.Record(by(1, OK))
	f.err = nil
	l.Record(by(1, OK))
	if got := f.take(t); len(got) != 1 || strings.Count(told.String(), "no space") != 1 {
		t.Errorf("wrote %+v, and told %q", got, told)
	}
}
