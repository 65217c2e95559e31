// Package store owns the daemon's database: its format, its keys, and the promise
// that a step's records reach the disk together or not at all.
//
// Start at keys.go, which lists every kind of record, and [Store.Commit], which writes a step.
// read.go gives records back, and a [Snapshot] serves checks, backups and the accounts beside
// the steps. A change that an older program could not read needs a new format, in format.go.
package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/gofrs/flock"

	"github.com/gridwright/gridwright/internal/codec"
)

// ErrNotFound is returned for a job, array or key that the store does not have.
var ErrNotFound = badger.ErrKeyNotFound

// A Store is an open database. It is not safe for concurrent use, except where a
// method says so.
type Store struct {
	db       *badger.DB
	medium   medium
	identity identity
	space    space
	rows     rowCache
	format   int
	notices  noticeBook
	current  currentBook

	// users is held, for reading, by all that works beside the store's owner.
	users  sync.RWMutex
	closed bool
}

// An identity sets a store's attempts apart from every other store's.
type identity struct {
	ID string `json:"id"`
	// Epoch changes when the store is put back to an earlier state, after which
	// job IDs and serial numbers would repeat.
	Epoch int64 `json:"epoch"`
	// Shared is set in a shared daemon's.
	Shared bool `json:"shared,omitempty"`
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
	if s.format, err = readFormat(dir); errors.Is(err, fs.ErrNotExist) {
		s.format, err = formatWhole, writeFormat(dir, formatWhole)
	}
	if err != nil {
		return err
	}
	awaitUnlocked(dir)
	if err := verifyTables(dir, indexOnly); err != nil {
		return err
	}
	if s.db, err = badger.Open(badgerOptions(dir)); err != nil {
		// A kill during an open or a close can leave an empty log file, which makes
		// the next open fail and, in failing, mend it.
		if s.db, err = badger.Open(badgerOptions(dir)); err != nil {
			return err
		}
	}
	s.medium = direct{s.db}
	if err := errors.Join(s.redo(), s.identify(), s.countNotices()); err != nil {
		return errors.Join(err, s.db.Close())
	}
	return nil
}

// OpenToRead is [OpenSuspect] for a caller that only takes a snapshot. It works on a
// full disk too, unless a crash has left writes to finish.
func OpenToRead(dir string) (*Store, error) {
	s, err := OpenSuspect(dir)
	if _, full := errors.AsType[*FullError](err); !full {
		return s, err
	}
	s, why := openReadOnly(dir)
	if why != nil {
		return nil, fmt.Errorf("%w (it cannot be read as it is: %w)", err, why)
	}
	return s, nil
}

var errUnfinished = errors.New("its last daemon left writes to finish")

func openReadOnly(dir string) (_ *Store, err error) {
	s := &Store{space: space{dir: dir}}
	if s.format, err = readFormat(dir); err != nil {
		return nil, err
	}
	if logs, _ := fs.Glob(os.DirFS(dir), "*.mem"); len(logs) > 0 { // a close leaves none
		return nil, errUnfinished
	}
	awaitUnlocked(dir)
	if s.db, err = badger.Open(badgerOptions(dir).WithReadOnly(true)); err != nil {
		return nil, err
	}
	if _, parts, err := s.unfinished(); err != nil || parts > 0 {
		return nil, errors.Join(cmp.Or(err, errUnfinished), s.db.Close())
	}
	return s, nil
}

// awaitUnlocked waits a moment for badger's lock to be free. A child that the last daemon
// was just starting holds it until its exec. If it stays taken, badger says so.
func awaitUnlocked(dir string) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if free, _ := lock.TryLockContext(ctx, 10*time.Millisecond); free {
		_ = lock.Unlock() // which, unlike a close, frees it in a child's hands too
	}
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
		WithVerifyValueChecksum(true).
		WithNumCompactors(2).
		WithBlockCacheSize(0).
		WithCompression(options.None).
		WithDetectConflicts(false).
		WithMetricsEnabled(false).
		WithLogger(nil)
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

// aside runs f, which may be beside the store's owner, unless the store is closed.
func (s *Store) aside(f func() error) error {
	s.users.RLock()
	defer s.users.RUnlock()
	if s.closed {
		return badger.ErrDBClosed
	}
	return f()
}

// Close closes the store, once all that works beside its owner has ended.
func (s *Store) Close() error {
	s.users.Lock()
	defer s.users.Unlock()
	s.closed = true
	return s.db.Close()
}

// SyncDir makes the names in a directory durable.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
