package store

import (
	"errors"
	"fmt"
	"iter"

	"github.com/dgraph-io/badger/v4"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
)

// A cursor goes forward through the keys of one kind. Cursors side by side join the
// records of many submissions at a fraction of the cost of looking up each.
type cursor struct {
	*badger.Iterator
	kind  kind
	begun bool
}

// cursors opens a cursor on each kind as it is asked for.
type cursors struct {
	txn  *badger.Txn
	open map[kind]*cursor
}

func (c *cursors) of(k kind) *cursor {
	if c.open[k] == nil {
		c.open[k] = &cursor{Iterator: c.txn.NewIterator(badger.IteratorOptions{Prefix: key(k)}), kind: k}
	}
	return c.open[k]
}

func scan(txn *badger.Txn, f func(*cursors) error) error {
	c := &cursors{txn, map[kind]*cursor{}}
	defer func() {
		for _, open := range c.open {
			open.Close()
		}
	}()
	return f(c)
}

func (s *Store) scan(f func(*cursors) error) error {
	return s.db.View(func(txn *badger.Txn) error { return scan(txn, f) })
}

// between yields the items whose numbers run from one up to another. Each call must
// start at or after the place where the last one stopped.
func (c *cursor) between(from, to job.ID) iter.Seq[*badger.Item] {
	return func(yield func(*badger.Item) bool) {
		if !c.begun || c.Valid() && number(c.Item().Key()) < from {
			c.Seek(key(c.kind, from))
			c.begun = true
		}
		for c.Valid() && number(c.Item().Key()) < to && yield(c.Item()) {
			c.Next()
		}
	}
}

// at decodes the record that has the number n.
func at[T any](c *cursor, n job.ID) (v T, err error) {
	found := false
	for item := range c.between(n, n+1) {
		v, err = decode[T](item)
		found = true
	}
	if !found {
		err = missing(key(c.kind, n))
	}
	return v, err
}

func decode[T any](item *badger.Item) (v T, err error) {
	err = item.Value(func(data []byte) (err error) {
		if len(data) == 0 { // which is how badger tells of a bad checksum in the value log
			return errors.New("it cannot be read")
		}
		v, err = codec.Decode[T](data)
		return err
	})
	if err != nil {
		return v, fmt.Errorf("%s is damaged: %w", describe(item.Key()), err)
	}
	return v, nil
}
