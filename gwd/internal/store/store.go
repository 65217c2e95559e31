// Package store owns the daemon's database: its format, its keys, and the promise
// that a step's records reach the disk together or not at all.
package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/google/renameio/v2"

	"github.com/gridwright/gridwright/internal/codec"
)

// Format is the version of the keys in this package and of the records in the
// engine's. It lies in a plain file, so that a newer store is refused before
// anything has touched it.
const Format = 1

// ErrNotFound is returned for a job, array or key that the store does not have.
var ErrNotFound = badger.ErrKeyNotFound

// A Store is an open database. It is not safe for concurrent use.
type Store struct {
	db       *badger.DB
	identity identity
	space    space
	rows     rowCache
}

// An identity sets a store's attempts apart from every other store's.
type identity struct {
	ID string `json:"id"`
	// Epoch rises when the store is put back to an earlier state, after which
	// job IDs and serial numbers would repeat.
	Epoch int `json:"epoch"`
}

// Open opens the store in dir, and makes it if there is none.
func Open(dir string) (*Store, error) {
	s := &Store{space: space{dir: dir}}
	if err := s.open(dir); err != nil {
		return nil, fmt.Errorf("open the store %s: %w", dir, err)
	}
	return s, nil
}

func (s *Store) open(dir string) (err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := s.space.check(0); err != nil {
		return err
	}
	if err := checkFormat(filepath.Join(dir, "FORMAT")); err != nil {
		return err
	}
	if s.db, err = badger.Open(badgerOptions(dir)); err != nil {
		// A kill during an open or a close can leave an empty log file, which makes
		// the next open fail and, in failing, mend it.
		if s.db, err = badger.Open(badgerOptions(dir)); err != nil {
			return err
		}
	}
	if err := errors.Join(s.redo(), s.identify()); err != nil {
		return errors.Join(err, s.db.Close())
	}
	return nil
}

// badgerOptions fit the limits of a login node. The defaults map 2 GiB files and
// fail under a ulimit.
func badgerOptions(dir string) badger.Options {
	return badger.DefaultOptions(dir).
		WithSyncWrites(true).
		WithMemTableSize(8 << 20).
		WithNumMemtables(2).
		WithValueLogFileSize(16 << 20).
		WithValueThreshold(64 << 10).
		WithNumCompactors(2).
		WithBlockCacheSize(0).
		WithCompression(options.None).
		WithDetectConflicts(false).
		WithMetricsEnabled(false).
		WithLogger(nil)
}

func checkFormat(path string) error {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return renameio.WriteFile(path, fmt.Appendln(nil, Format), 0o600, renameio.WithTempDir(filepath.Dir(path)))
	}
	if err != nil {
		return err
	}
	switch format, err := strconv.Atoi(strings.TrimSpace(string(text))); {
	case err != nil || format < 1:
		return fmt.Errorf("%s does not hold a format number", path)
	case format > Format:
		return fmt.Errorf("it has format %d, and this program knows formats up to %d; use the newer gw that wrote it", format, Format)
	}
	return nil
}

func (s *Store) identify() (err error) {
	if s.identity, err = get[identity](s, key(kindIdentity)); !errors.Is(err, ErrNotFound) {
		return err
	}
	s.identity = identity{ID: strings.ToLower(rand.Text()[:10])}
	return s.commit([]write{{Key: key(kindIdentity), Value: codec.Encode(s.identity)}})
}

// Instance returns a short text that no other store, and no other life of this
// one, has.
func (s *Store) Instance() string { return fmt.Sprintf("%s-%d", s.identity.ID, s.identity.Epoch) }

// Close closes the store.
func (s *Store) Close() error { return s.db.Close() }
