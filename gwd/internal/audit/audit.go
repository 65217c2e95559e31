// Package audit owns the record of who changed what: its lines, their bounds, and the rule
// that keeps one caller's flood of refusals from pushing the others' lines out.
package audit

import (
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	// A source gets its allowance of lines in each window, and one more for all the rest.
	window    = 10 * time.Minute
	allowance = 10
	// maxStrangers is how many addresses are told apart in a window, since anybody may
	// have any number of them. The others are one source.
	maxStrangers = 8
)

// A source is a user or a stranger, with one kind of refusal: a flood that meets a rate
// limit must not hide a try at another user's job.
type source struct {
	known   bool
	uid     int
	address netip.Addr
	result  Result
}

type tally struct {
	refusals int
	last     Entry
}

// A Log writes entries. It is safe for concurrent use.
type Log struct {
	trouble *slog.Logger

	mu        sync.Mutex
	lines     io.Writer
	failing   bool
	sources   map[source]*tally
	strangers int
	// timer runs while a window is open.
	timer *time.Timer
}

// New returns a log that gives each line to w in one write, and tells trouble if that fails.
func New(w io.Writer, trouble *slog.Logger) *Log {
	return &Log{trouble: trouble, lines: w, sources: map[source]*tally{}}
}

// Record writes an entry with the time of now, or counts it if it is part of a flood.
func (l *Log) Record(e Entry) {
	e = e.bounded()
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.Time = time.Now(); e.refused() {
		t := l.tallyOf(&e)
		if t.refusals++; t.refusals > allowance {
			t.last = e
			return
		}
	}
	l.write(e)
}

func (l *Log) tallyOf(e *Entry) *tally {
	s := source{known: e.UID != nil, result: e.Result}
	if s.known {
		s.uid = *e.UID
	} else if from, err := netip.ParseAddrPort(e.Address); err == nil {
		s.address = from.Addr()
	}
	if !s.known && l.sources[s] == nil {
		if l.strangers++; l.strangers > maxStrangers {
			s.address = netip.Addr{}
		}
	}
	if l.sources[s] == nil {
		l.sources[s] = &tally{}
	}
	if l.timer == nil {
		l.timer = time.AfterFunc(window, l.Flush)
	}
	return l.sources[s]
}

// Flush ends the window, with a line for each source whose refusals were only counted.
func (l *Log) Flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	byTime := func(a, b *tally) int { return a.last.Time.Compare(b.last.Time) }
	for _, t := range slices.SortedFunc(maps.Values(l.sources), byTime) {
		if t.last.Count = t.refusals - allowance; t.last.Count > 0 {
			l.write(t.last)
		}
	}
	if l.timer != nil {
		l.timer.Stop()
	}
	l.sources, l.strangers, l.timer = map[source]*tally{}, 0, nil
}

func (l *Log) write(e Entry) {
	encoder := json.NewEncoder(l.lines) // a new one, as one that has failed writes no more
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(e)
	if err != nil && !l.failing {
		l.trouble.Error("the audit log loses lines", "error", err)
	}
	l.failing = err != nil
}
