package store

import (
	"context"
	"errors"
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

// A submission is purged in two parts. [Store.Purge] puts a grave in the place of
// the few records that lead to it, at once. [Store.Sweep] then deletes the rest,
// which nothing reads any more, and the grave last, so that a crash loses nothing
// but time.

// A Grave is a purged submission whose other records and files may still be there.
type Grave struct {
	First job.ID `json:"first"`
	End   job.ID `json:"end"`
	// Bytes is the size of what has been deleted already.
	Bytes int64 `json:"bytes"`
	// User has the files.
	User job.UID `json:"user,omitempty"`
}

const (
	// PurgePage is the most submissions that one call purges or sweeps.
	PurgePage = 256
	// sweepChunk is the deletions in one transaction, and so bounds how long a step's
	// commit waits behind it.
	sweepChunk = 2048
	// endedScan bounds the records that one call of Ended looks at.
	endedScan = 4 * PurgePage
)

// Ended returns the first IDs of submissions, from an ID on, that ended no later
// than a time. It looks only so far, and next is where to go on while more is set.
func (s *Store) Ended(from job.ID, by time.Time) (firsts []job.ID, next job.ID, more bool, err error) {
	err = s.scan(func(c *cursors) error {
		seen := 0
		for item := range c.of(kindProgress).between(from, noID) {
			next = number(item.Key())
			if more = seen == endedScan || len(firsts) == PurgePage; more {
				break
			}
			p, err := decode[engine.Progress](item)
			if err != nil {
				return err
			}
			if seen++; !p.EndedAt.IsZero() && !p.EndedAt.After(by) {
				firsts = append(firsts, next)
			}
		}
		return nil
	})
	return firsts, next, more, err
}

// Purge removes finished submissions on which no unfinished one depends, and returns
// their graves.
func (s *Store) Purge(submissions []*engine.Submission) (graves []Grave, err error) {
	if len(submissions) == 0 {
		return nil, nil
	}
	if err := Spare(s.space.dir, purgeReserve); err != nil {
		return nil, err
	}
	if err := s.raise(formatGaps); err != nil {
		return nil, err
	}
	writes, flowBytes, err := s.flowDrops(submissions)
	if err != nil {
		return nil, err
	}
	drop := func(key []byte) { writes = append(writes, write{Key: key, Delete: true}) }
	for _, sub := range submissions {
		drop(key(kindSubmission, sub.First))
		drop(key(kindProgress, sub.First))
		if sub.Array != engine.NoArray {
			drop(key(kindArray, job.ID(sub.Array)))
		}
		if sub.Request.Key != "" {
			drop(requestKey(sub.Request.Key))
		}
		if sub.Owner.Shared {
			drop(ownedKey(kindOwned, sub))
			drop(ownedKey(kindSettled, sub))
		}
		if sessionOf(sub) != "" {
			drop(sessionKey(sub))
		}
		grave := Grave{sub.First, sub.End(), int64(len(codec.Encode(sub))) + flowBytes, sub.Owner.User()}
		flowBytes = 0
		writes = append(writes, write{Key: key(kindGrave, sub.First), Value: codec.Encode(grave)})
		graves = append(graves, grave)
	}
	return graves, s.commit(writes)
}

// Graves returns up to a page of graves from an ID on, in order.
func (s *Store) Graves(from job.ID) (graves []Grave, err error) {
	err = s.scan(func(c *cursors) error {
		for item := range c.of(kindGrave).between(from, noID) {
			g, err := decode[Grave](item)
			if graves = append(graves, g); err != nil || len(graves) == PurgePage {
				return err
			}
		}
		return nil
	})
	return graves, err
}

// Sweep deletes what is left of purged submissions. It may run beside the store's
// other methods, but not beside itself or [Store.Reclaim].
func (s *Store) Sweep(ctx context.Context, graves []Grave) error {
	return s.aside(func() error {
		debris, err := getOrZero[int64](s, kindDebris)
		if err != nil {
			return err
		}
		b := &broom{store: s, debris: debris}
		if err := s.scan(func(c *cursors) error { return b.sweep(ctx, c, graves) }); err != nil {
			return err
		}
		for _, g := range graves {
			b.drop(key(kindGrave, g.First), g.Bytes)
		}
		return b.flush(ctx)
	})
}

// A broom deletes keys a chunk at a time, and counts the bytes that they held.
type broom struct {
	store  *Store
	writes []write
	debris int64
}

func (b *broom) sweep(ctx context.Context, c *cursors, graves []Grave) error {
	for _, k := range [...]kind{kindMarks, kindRows, kindTask} {
		for _, g := range graves {
			for item := range c.of(k).between(g.First, g.End) {
				if b.drop(item.KeyCopy(nil), item.EstimatedSize()); len(b.writes) < sweepChunk {
					continue
				}
				if err := b.flush(ctx); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (b *broom) drop(key []byte, size int64) {
	b.writes, b.debris = append(b.writes, write{Key: key, Delete: true}), b.debris+size
}

func (b *broom) flush(ctx context.Context) error {
	if err := errors.Join(ctx.Err(), Spare(b.store.space.dir, purgeReserve)); err != nil {
		return err
	}
	b.writes = append(b.writes, write{Key: key(kindDebris), Value: codec.Encode(b.debris)})
	err := b.store.db.Update(func(txn *badger.Txn) error { return apply(txn, b.writes) })
	b.writes = nil
	return err
}
