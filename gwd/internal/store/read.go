package store

import (
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

func (s *Store) raw(key []byte) (value []byte, err error) {
	err = s.db.View(func(txn *badger.Txn) error {
		item, err := txn.Get(key)
		if err == nil {
			value, err = item.ValueCopy(nil)
		}
		return err
	})
	return value, err
}

func get[T any](s *Store, key []byte) (v T, err error) {
	data, err := s.raw(key)
	if err != nil {
		return v, err
	}
	if v, err = codec.Decode[T](data); err != nil {
		return v, fmt.Errorf("the record %q is damaged: %w", key, err)
	}
	return v, nil
}

// floor returns the greatest number up to n that has a key of kind k.
func (s *Store) floor(k kind, n job.ID) (found job.ID, err error) {
	err = s.db.View(func(txn *badger.Txn) error {
		if _, err := txn.Get(key(k, n)); !errors.Is(err, ErrNotFound) {
			found = n // cheaper than an iterator, and the rule for single jobs
			return err
		}
		it := txn.NewIterator(badger.IteratorOptions{Reverse: true, Prefix: key(k)})
		defer it.Close()
		if it.Seek(key(k, n)); !it.Valid() {
			return ErrNotFound
		}
		found = number(it.Item().Key())
		return nil
	})
	return found, err
}

// Counters returns the next unused IDs.
func (s *Store) Counters() (engine.Counters, error) {
	return getOrZero[engine.Counters](s, kindCounters)
}

// Drained returns the sites that are closed to jobs.
func (s *Store) Drained() (engine.Drained, error) { return getOrZero[engine.Drained](s, kindDrained) }

func getOrZero[T any](s *Store, k kind) (T, error) {
	v, err := get[T](s, key(k))
	if errors.Is(err, ErrNotFound) {
		return v, nil
	}
	return v, err
}

// Live returns the first IDs of the unfinished submissions, lowest first.
func (s *Store) Live() (firsts []job.ID, err error) {
	err = s.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: key(kindLive)})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			firsts = append(firsts, number(it.Item().Key()))
		}
		return nil
	})
	return firsts, err
}

// Submission returns the submission that holds a job, whose ID has been used.
func (s *Store) Submission(id job.ID) (stored engine.Stored, err error) {
	first, err := s.floor(kindSubmission, id)
	if err != nil {
		return stored, err
	}
	if stored.Submission, err = get[*engine.Submission](s, key(kindSubmission, first)); err != nil {
		return stored, err
	}
	if stored.Progress, err = get[engine.Progress](s, key(kindProgress, first)); err != nil {
		return stored, err
	}
	for chunk := range stored.Submission.Chunks() {
		data, err := s.raw(key(kindMarks, first, job.ID(chunk)))
		if errors.Is(err, ErrNotFound) {
			continue // none of its jobs has ever changed
		}
		if err != nil {
			return stored, err
		}
		stored.Marks = append(stored.Marks, engine.Marks{First: first, Chunk: chunk, Data: data})
	}
	return stored, nil
}

// Task returns a job's record.
func (s *Store) Task(id job.ID) (*engine.Task, error) { return get[*engine.Task](s, key(kindTask, id)) }

// FirstOfArray returns the ID of an array's first job.
func (s *Store) FirstOfArray(id job.ArrayID) (job.ID, error) {
	return get[job.ID](s, key(kindArray, job.ID(id)))
}

// FirstOfRequest returns the ID of the first job that the request with a key made.
func (s *Store) FirstOfRequest(key string) (job.ID, error) { return get[job.ID](s, requestKey(key)) }

// LiveAtOrBelow returns the first ID of the newest unfinished submission that
// starts at or below id.
func (s *Store) LiveAtOrBelow(id job.ID) (first job.ID, ok bool, err error) {
	if id < 0 {
		return 0, false, nil
	}
	if first, err = s.floor(kindLive, id); errors.Is(err, ErrNotFound) {
		return 0, false, nil
	}
	return first, err == nil, err
}
