package store

import (
	"errors"

	"github.com/dgraph-io/badger/v4"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

// A write sets or deletes one key.
type write struct {
	Key    []byte `json:"k"`
	Value  []byte `json:"v,omitempty"`
	Delete bool   `json:"d,omitempty"`
}

// Commit stores a step's records, the rows that it adds or revises by their arrays'
// first IDs, and its notices for the hook. When it returns, they are on disk; after a
// crash, either all of them are or none.
func (s *Store) Commit(r engine.Records, rows map[job.ID]Rows, notices ...[]byte) error {
	if r.Empty() {
		return nil
	}
	writes := make([]write, 0, 2*(len(r.Submissions)+len(r.Progress)+1)+len(r.Marks)+len(r.Tasks))
	set := func(key, value []byte) { writes = append(writes, write{Key: key, Value: value}) }
	if r.Counters != nil {
		set(key(kindCounters), codec.Encode(r.Counters))
	}
	if r.Drained != nil {
		set(key(kindDrained), codec.Encode(r.Drained))
	}
	for _, f := range r.Flows {
		if err := s.raise(formatFlows); err != nil {
			return err
		}
		writes = append(writes, splitParts(key(kindFlow, job.ID(f.ID)), codec.Encode(f))...)
	}
	for _, a := range r.Accounts {
		if err := s.raise(formatUsers); err != nil {
			return err
		}
		set(key(kindUser, job.ID(a.Owner.User())), codec.Encode(a))
	}
	for _, l := range r.Lessons {
		if err := s.raise(formatLessons); err != nil {
			return err
		}
		set(lessonKey(l), codec.Encode(l))
	}
	for _, p := range r.FlowProgress {
		set(key(kindFlowProgress, job.ID(p.ID)), codec.Encode(p))
	}
	for _, sub := range r.Submissions {
		set(key(kindSubmission, sub.First), codec.Encode(sub))
		if sub.Array != engine.NoArray {
			set(key(kindArray, job.ID(sub.Array)), codec.Encode(sub.First))
		}
		if sub.Request.Key != "" {
			set(requestKey(sub.Request.Key), codec.Encode(sub.First))
		}
		if sub.Owner.Shared {
			set(ownedKey(kindOwned, sub), nil)
		}
		if sessionOf(sub) != "" {
			set(sessionKey(sub), codec.Encode(sub.End()))
		}
		writes = rows[sub.First].appendTo(writes, sub.First)
	}
	for _, array := range rows {
		var err error
		if writes, err = s.appendRevision(writes, array.Revised); err != nil {
			return err
		}
	}
	for _, p := range r.Progress {
		set(key(kindProgress, p.First), codec.Encode(p))
		writes = append(writes, write{Key: key(kindLive, p.First), Delete: !p.EndedAt.IsZero()})
	}
	for _, sub := range r.Settled {
		if sub.Owner.Shared {
			set(ownedKey(kindSettled, sub), nil)
		}
	}
	for _, m := range r.Marks {
		set(key(kindMarks, m.First, job.ID(m.Chunk)), m.Data)
	}
	for _, t := range r.Tasks {
		writes = appendTask(writes, t)
	}
	return s.commitNoticed(writes, notices, func(writes []write) error { return s.commitAccounted(writes, r.Ended) })
}

func (s *Store) commit(writes []write) error {
	for _, w := range writes {
		s.space.spend(len(w.Key) + len(w.Value))
	}
	if err := s.transact(writes); !errors.Is(err, badger.ErrTxnTooBig) {
		return err
	}
	parts := redoParts(writes)
	if err := s.transact(parts); err != nil {
		return err
	}
	return s.unpack(writes, len(parts))
}

func (s *Store) transact(writes []write) error { return s.medium.transact(writes) }

// A medium takes the store's writes.
type medium interface {
	// transact makes all of the writes or none, and none if they are too many.
	transact([]write) error
	// spread makes any number of writes, of which a crash may leave only some.
	spread([]write) error
}

// direct is the medium that writes straight to the database.
type direct struct{ db *badger.DB }

func (d direct) transact(writes []write) error {
	return d.db.Update(func(txn *badger.Txn) error { return apply(txn, writes) })
}

func (d direct) spread(writes []write) error {
	batch := d.db.NewWriteBatch()
	defer batch.Cancel()
	return errors.Join(apply(batch, writes), batch.Flush())
}

type writer interface {
	Set(key, value []byte) error
	Delete(key []byte) error
}

func apply(to writer, writes []write) (err error) {
	for _, w := range writes {
		if w.Delete {
			err = to.Delete(w.Key)
		} else {
			err = to.Set(w.Key, w.Value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// redoParts packs writes that are too many for one transaction into a few large
// values that are not. Storing those is the commit; applying them can be repeated.
func redoParts(writes []write) []write {
	const framing = 16 // more than the encoding adds to a write
	size := framing
	for _, w := range writes {
		size += len(w.Key) + len(w.Value) + framing
	}
	return splitParts(key(kindRedo), codec.Append(make([]byte, 0, size), writes))
}

// redo finishes a commit that a crash has left packed, if there is one.
func (s *Store) redo() error {
	packed, parts, err := s.unfinished()
	if err != nil || parts == 0 {
		return err
	}
	writes, err := codec.Decode[[]write](packed)
	if err != nil {
		return err
	}
	return s.unpack(writes, parts)
}

// unfinished returns the redo record that has yet to be dropped, if there is one.
//
// A dropped part can come back: in rewriting a file of the value log, badger may copy it
// to above its tombstone, which a compaction then removes. The copy keeps its version,
// so each drop stores the identity anew, and only parts that are later than that count.
func (s *Store) unfinished() (packed []byte, parts int, err error) {
	txn := s.db.NewTransaction(false)
	defer txn.Discard()
	dropped, err := version(txn, key(kindIdentity))
	if err != nil {
		return nil, 0, err
	}
	for ; ; parts++ {
		stored, err := version(txn, partKey(key(kindRedo), parts))
		if err != nil {
			return nil, 0, err
		}
		if stored <= dropped {
			return joinParts(txn, key(kindRedo), parts)
		}
	}
}

// version returns the number of the transaction that last set a key, or 0 if it is absent.
func version(txn *badger.Txn, key []byte) (uint64, error) {
	item, err := txn.Get(key)
	if errors.Is(err, ErrNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return item.Version(), nil
}

// unpack applies writes that are stored in so many parts, and then drops those.
func (s *Store) unpack(writes []write, parts int) error {
	if err := s.medium.spread(writes); err != nil {
		return err
	}
	identity, err := s.raw(key(kindIdentity))
	if err != nil {
		return err
	}
	drops := make([]write, parts)
	for i := range drops {
		drops[i] = write{Key: key(kindRedo, job.ID(i)), Delete: true}
	}
	return s.transact(append(drops, write{Key: key(kindIdentity), Value: identity})) // see unfinished
}
