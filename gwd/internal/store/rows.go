package store

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
)

// rowChunkBytes is above badger's value threshold, so that rows stay out of its
// tables, and small enough to read for one task.
const rowChunkBytes = 96 << 10

// Rows are what is to be stored of an array's rows: all those of a new one, from
// [PackRows], or a revision of those that are there.
type Rows struct {
	Revised Revision
	chunks  []rowChunk
	size    int
}

// A Revision has new rows for some jobs of one array.
type Revision map[job.ID][]string

// Size returns about the bytes that the new rows take.
func (r Revision) Size() (size int) {
	for _, row := range r {
		size += rowSize(row)
	}
	return size
}

func rowSize(row []string) (size int) {
	for _, value := range row {
		size += len(value) + 1
	}
	return size
}

type rowChunk struct {
	index int // of its first row
	data  []byte
}

// PackRows encodes rows. It needs no store, so that a caller can do it without
// holding up others.
func PackRows(rows [][]string) (packed Rows) {
	for start, i, size := 0, 0, 0; i < len(rows); i++ {
		if size += rowSize(rows[i]); size >= rowChunkBytes || i == len(rows)-1 {
			data := codec.Encode(rows[start : i+1])
			packed.chunks = append(packed.chunks, rowChunk{start, data})
			packed.size += len(data)
			start, size = i+1, 0
		}
	}
	return packed
}

// Size returns the bytes that the rows take.
func (r Rows) Size() int { return r.size }

// rowCache holds the chunks last read. Tasks start in order, but those of a few
// arrays may take turns.
type rowCache struct {
	chunks [8]cachedRows
	next   int
}

type cachedRows struct {
	first job.ID
	rows  [][]string
}

// Row returns the row of a job that has one.
func (s *Store) Row(id job.ID) ([]string, error) {
	for _, c := range s.rows.chunks {
		if row, ok := c.row(id); ok {
			return row, nil
		}
	}
	c, err := s.readChunk(id)
	if err != nil {
		return nil, err
	}
	s.rows.chunks[s.rows.next] = c
	s.rows.next = (s.rows.next + 1) % len(s.rows.chunks)
	return c.rows[id-c.first], nil
}

// readChunk reads the chunk that has a job's row.
func (s *Store) readChunk(id job.ID) (c cachedRows, err error) {
	if c.first, err = s.floor(kindRows, id); err == nil {
		c.rows, err = get[[][]string](s, key(kindRows, c.first))
	}
	if _, ok := c.row(id); err == nil && !ok {
		err = ErrNotFound
	}
	if err != nil {
		return c, fmt.Errorf("read the row of job %d: %w", id, err)
	}
	return c, nil
}

// appendRevision adds the writes that replace the chunks which a revision touches. A chunk
// that has grown is split; its first part keeps its key, so nothing is left to delete.
func (s *Store) appendRevision(writes []write, r Revision) ([]write, error) {
	for ids := slices.Sorted(maps.Keys(r)); len(ids) > 0; {
		c, err := s.readChunk(ids[0])
		if err != nil {
			return nil, err
		}
		for ; len(ids) > 0 && ids[0] < c.first+job.ID(len(c.rows)); ids = ids[1:] {
			c.rows[ids[0]-c.first] = r[ids[0]]
		}
		writes, s.rows = PackRows(c.rows).appendTo(writes, c.first), rowCache{}
	}
	return writes, nil
}

// appendTo adds the writes of packed rows, of which the first is that of the given job.
func (r Rows) appendTo(writes []write, first job.ID) []write {
	for _, chunk := range r.chunks {
		writes = append(writes, write{Key: key(kindRows, first+job.ID(chunk.index)), Value: chunk.data})
	}
	return writes
}

func (c cachedRows) row(id job.ID) ([]string, bool) {
	if id < c.first || id >= c.first+job.ID(len(c.rows)) {
		return nil, false
	}
	return c.rows[id-c.first], true
}
