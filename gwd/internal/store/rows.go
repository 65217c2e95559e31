package store

import (
	"fmt"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
)

// rowChunkBytes is above badger's value threshold, so that rows stay out of its
// tables, and small enough to read for one task.
const rowChunkBytes = 96 << 10

// Rows are an array's rows, ready to be stored.
type Rows struct {
	chunks []rowChunk
	size   int
}

type rowChunk struct {
	index int // of its first row
	data  []byte
}

// PackRows encodes rows. It needs no store, so that a caller can do it without
// holding up others.
func PackRows(rows [][]string) (packed Rows) {
	for start, i, size := 0, 0, 0; i < len(rows); i++ {
		for _, value := range rows[i] {
			size += len(value) + 1
		}
		if size >= rowChunkBytes || i == len(rows)-1 {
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
	var c cachedRows
	var err error
	if c.first, err = s.floor(kindRows, id); err == nil {
		c.rows, err = get[[][]string](s, key(kindRows, c.first))
	}
	row, ok := c.row(id)
	if err == nil && !ok {
		err = ErrNotFound
	}
	if err != nil {
		return nil, fmt.Errorf("read the row of job %d: %w", id, err)
	}
	s.rows.chunks[s.rows.next] = c
	s.rows.next = (s.rows.next + 1) % len(s.rows.chunks)
	return row, nil
}

func (c cachedRows) row(id job.ID) ([]string, bool) {
	if id < c.first || id >= c.first+job.ID(len(c.rows)) {
		return nil, false
	}
	return c.rows[id-c.first], true
}
