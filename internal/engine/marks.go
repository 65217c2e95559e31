package engine

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/gridwright/gridwright/internal/job"
)

// A status is a job's state in the engine's finer terms. The numbers are stored.
type status uint8

const (
	waiting   status = iota // for its dependencies or its start time; every job starts here
	pending                 // for room at a site
	blocked                 // by a dependency that can no longer be met
	halted                  // by its array's MAX_FAILURES
	held                    // by its user
	stopped                 // by its user, who took it off its site
	stagingIn               // from here to stranded, it has an attempt under way
	queued
	running
	stagingOut
	migrating
	stranded  // it runs in place, and its site has long been out of reach
	succeeded // from here on, it is finished
	exited    // with a code other than 0
	failed
	killed
	statuses // the number of them
)

var states = [statuses]job.State{
	waiting: job.Held, pending: job.Pending, blocked: job.Held, held: job.Held,
	halted: job.Held, stranded: job.Held, stopped: job.Stopped, migrating: job.Migrating,
	stagingIn: job.Staging, queued: job.Queued, running: job.Running, stagingOut: job.Staging,
	succeeded: job.Done, exited: job.Done, failed: job.Failed, killed: job.Killed,
}

func (s status) state() job.State { return states[s] }
func (s status) gated() bool      { return s <= halted }
func (s status) active() bool     { return s >= stagingIn && s <= stranded }
func (s status) finished() bool   { return s >= succeeded && s <= killed }
func (s status) settled() bool    { return s == blocked || s == halted || s.finished() }
func (s status) retriable() bool  { return s.finished() && s != succeeded }

// A mark is all that the engine keeps of most jobs: a status and three flags.
type mark uint8

const (
	statusBits mark = 1<<5 - 1
	recorded   mark = 1 << 5 // the job has a Task record
	dismissed  mark = 1 << 6
	forced     mark = 1 << 7 // its user released it from its dependencies
)

func (m mark) status() status     { return status(m & statusBits) }
func (m mark) with(s status) mark { return m&^statusBits | mark(s) }
func (m mark) has(f mark) bool    { return m&f != 0 }

// marksPerChunk trades the bytes rewritten for one change against the records
// written for a change to a whole array.
const marksPerChunk = 2048

// marks holds a mark for each job of a submission, and knows which chunks have
// changed.
type marks struct {
	all   []mark
	dirty bitset
}

func (m *marks) at(i int) mark { return m.all[i] }

func (m *marks) put(i int, value mark) {
	if m.all[i] != value {
		m.all[i] = value
		m.dirty.add(i / marksPerChunk)
	}
}

func (m *marks) chunk(n int) []mark {
	return m.all[n*marksPerChunk : min((n+1)*marksPerChunk, len(m.all))]
}

// flush appends the changed chunks to out, each as runs of equal marks: a mark,
// then the run's length. A chunk that was never stored is all zeros.
func (m *marks) flush(first job.ID, out []Marks) []Marks {
	for m.dirty.count > 0 {
		n := m.dirty.lowest()
		m.dirty.remove(n)
		var data []byte
		for rest := m.chunk(n); len(rest) > 0; {
			run := 1
			for run < len(rest) && rest[run] == rest[0] {
				run++
			}
			data = binary.AppendUvarint(append(data, byte(rest[0])), uint64(run))
			rest = rest[run:]
		}
		out = append(out, Marks{first, n, data})
	}
	return out
}

var errDamagedMarks = errors.New("the stored states of its jobs are damaged")

func (m *marks) load(stored Marks) error {
	if stored.Chunk < 0 || stored.Chunk*marksPerChunk >= len(m.all) {
		return errDamagedMarks
	}
	rest, data := m.chunk(stored.Chunk), stored.Data
	for len(data) > 0 {
		run, n := binary.Uvarint(data[1:])
		if n <= 0 || run > uint64(len(rest)) || mark(data[0]).status() >= statuses {
			return errDamagedMarks
		}
		copy(rest, slices.Repeat([]mark{mark(data[0])}, int(run)))
		rest, data = rest[run:], data[1+n:]
	}
	if len(rest) > 0 {
		return errDamagedMarks
	}
	return nil
}

// counts holds the number of a submission's jobs in each status.
type counts [statuses]int32

func (c *counts) sum(from, to status) (n int) {
	for _, count := range c[from : to+1] {
		n += int(count)
	}
	return n
}

func (c *counts) move(from, to status) {
	c[from]--
	c[to]++
}

func (c *counts) add(more *counts) {
	for s, n := range more {
		c[s] += n
	}
}

func (c *counts) active() int   { return c.sum(stagingIn, stranded) }
func (c *counts) failures() int { return c.sum(exited, failed) }
func (c *counts) finished() int { return c.sum(succeeded, killed) }
