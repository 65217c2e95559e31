package drmaa

import (
	"container/list"
	"maps"
	"slices"
	"sync"

	"github.com/gridwright/gridwright/client"
)

// A table holds a session's unreaped jobs, and whether each was last heard to have
// ended. It only says when the daemon is worth asking: a retry or a purge may have
// made it wrong, so no result comes from here.
type table struct {
	mu      sync.Mutex
	entries map[JobID]*entry
	// Every entry is on one of these lists.
	going, ended list.List
	// news rings when a job ends or leaves the table.
	news bell
	// now counts the news, which orders it against a question to the daemon.
	now moment
	// submits are those in progress.
	submits map[*submission]bool
	// doubtful holds the jobs whose reaping failed, but may have reached the daemon.
	doubtful map[JobID]bool
}

type moment uint64

type entry struct {
	// place is in the table's list ended if endedAt is not 0, and else in going.
	place   *list.Element
	endedAt moment
	// over rings when the job ends or leaves the table.
	over bell
}

// A submission gathers the unknown jobs that end before its answer has come.
type submission struct{ ended []JobID }

// A bell wakes those who listen to it. Its zero value is ready, and costs nothing.
type bell struct{ c chan struct{} }

func (b *bell) listen() <-chan struct{} {
	if b.c == nil {
		b.c = make(chan struct{})
	}
	return b.c
}

func (b *bell) ring() {
	if b.c != nil {
		close(b.c)
		b.c = nil
	}
}

func newTable() *table {
	return &table{entries: map[JobID]*entry{}, submits: map[*submission]bool{}, doubtful: map[JobID]bool{}}
}

// restore adds a job that the session had before it was opened.
func (t *table) restore(j client.Job) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.add(j.ID)
	if j.State.Finished() {
		t.markEnded(j.ID)
	}
}

// expect is called before a submit, and admit with the jobs that it made, if any.
func (t *table) expect() (admit func([]JobID)) {
	s := new(submission)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.submits[s] = true
	return func(ids []JobID) {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.submits, s)
		for _, id := range ids {
			t.add(id)
		}
		for _, id := range s.ended {
			if len(ids) > 0 && ids[0] <= id && id <= ids[len(ids)-1] {
				t.markEnded(id)
			}
		}
	}
}

func (t *table) add(id JobID) { t.entries[id] = &entry{place: t.going.PushBack(id)} }

// end notes that jobs have ended.
func (t *table) end(ids ...JobID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range ids {
		if t.entries[id] != nil {
			t.markEnded(id)
			continue
		}
		for s := range t.submits {
			s.ended = append(s.ended, id)
		}
	}
}

func (t *table) markEnded(id JobID) {
	e := t.entries[id]
	if e.endedAt == 0 {
		t.going.Remove(e.place)
		e.place = t.ended.PushBack(id)
		e.over.ring()
		t.news.ring()
	}
	t.now++
	e.endedAt = t.now
}

// clock returns the moment to pass to goOn with the answer to a question not yet asked.
func (t *table) clock() moment {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.now
}

// goOn notes that jobs had not ended, unless news that came after the question says so.
func (t *table) goOn(asked moment, ids ...JobID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range ids {
		if e := t.entries[id]; e != nil && e.endedAt != 0 && e.endedAt <= asked {
			t.ended.Remove(e.place)
			e.place, e.endedAt = t.going.PushBack(id), 0
		}
	}
}

// forget removes jobs that were reaped or purged.
func (t *table) forget(ids ...JobID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range ids {
		delete(t.doubtful, id)
		if e := t.entries[id]; e != nil {
			// A list ignores an element that is not its own.
			t.going.Remove(e.place)
			t.ended.Remove(e.place)
			delete(t.entries, id)
			e.over.ring()
			t.news.ring()
		}
	}
}

// doubt notes that a job's result was not given, whatever the daemon says.
func (t *table) doubt(id JobID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.doubtful[id] = true
}

// owes reports whether the session has yet to give a job's result.
func (t *table) owes(id JobID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.entries[id] != nil || t.doubtful[id]
}

// ending returns a channel that is closed when a job ends or leaves the table. It is
// nil if the job has ended already, or is not in the table.
func (t *table) ending(id JobID) (over <-chan struct{}, listed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.entries[id]
	if e == nil || e.endedAt != 0 {
		return nil, e != nil
	}
	return e.over.listen(), true
}

// next returns a job that has ended, each in turn, so that waiters get different ones.
// If there is none, it returns the newest job and a channel that is closed on news.
func (t *table) next() (id JobID, news <-chan struct{}, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if first := t.ended.Front(); first != nil {
		t.ended.MoveToBack(first)
		return first.Value.(JobID), nil, true
	}
	if last := t.going.Back(); last != nil {
		return last.Value.(JobID), t.news.listen(), true
	}
	return 0, nil, false
}

func (t *table) ids() []JobID {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Keys(t.entries))
}
