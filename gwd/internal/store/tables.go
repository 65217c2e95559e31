package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
	"golang.org/x/sys/unix"
)

// A DamageError says which files of a store are not as they were written.
type DamageError struct{ Files []error }

func (e *DamageError) Error() string { return errors.Join(e.Files...).Error() }

// OpenSuspect is [Open] for a store that may be damaged, which then gives a
// [*DamageError]. It first reads every table whole.
func OpenSuspect(dir string) (*Store, error) {
	if _, err := readFormat(dir); err != nil {
		return nil, fmt.Errorf("open the store %s: %w", dir, err)
	}
	if err := verifyTables(dir, (*table.Table).VerifyChecksum); err != nil {
		return nil, err
	}
	s, err := Open(dir)
	if Damaged(err) {
		err = &DamageError{[]error{err}}
	}
	return s, err
}

// Glance makes those checks of [Open] that only read. A store that has yet to be made passes.
func Glance(dir string) error {
	if _, err := readFormat(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return verifyTables(dir, indexOnly)
}

// hindrances are the system's refusals that say nothing of what a file holds.
var hindrances = []syscall.Errno{
	syscall.EACCES, syscall.EPERM, syscall.EROFS, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM,
	syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EAGAIN, syscall.ENOLCK, syscall.ESTALE,
}

// Damaged reports whether a failure to open or read a store is due to what it holds.
func Damaged(err error) bool {
	if _, full := errors.AsType[*FullError](err); err == nil || full || errors.Is(err, errNewer) {
		return false
	}
	// Badger keeps only the text of the errors that it passes on.
	return !slices.ContainsFunc(hindrances, func(e syscall.Errno) bool { return strings.Contains(err.Error(), e.Error()) })
}

// verifyTables opens each table, and hands it to verify. Badger would panic on some
// damage, in a goroutine of its own.
func verifyTables(dir string, verify func(*table.Table) error) error {
	path := filepath.Join(dir, badger.ManifestFilename)
	ids, err := listTables(path)
	if Damaged(err) {
		return &DamageError{[]error{fmt.Errorf("%s is damaged: %w", path, err)}}
	} else if err != nil {
		return err
	}
	var damage []error
	for _, id := range ids {
		path := table.NewFilename(id, dir)
		if err := verifyTable(path, id, verify); Damaged(err) {
			damage = append(damage, fmt.Errorf("%s is damaged: %w", path, err))
		} else if err != nil {
			return err
		}
	}
	if len(damage) > 0 {
		return &DamageError{damage}
	}
	return nil
}

func listTables(path string) ([]uint64, error) {
	file, err := os.Open(path)
	// With no manifest, badger would take every table for a leftover and remove it.
	if tables, _ := fs.Glob(os.DirFS(filepath.Dir(path)), "*.sst"); errors.Is(err, fs.ErrNotExist) && len(tables) == 0 {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	manifest, _, err := badger.ReplayManifestFile(file, 0, badgerOptions(""))
	return slices.Sorted(maps.Keys(manifest.Tables)), err
}

func verifyTable(path string, id uint64, verify func(*table.Table) error) (err error) {
	data, err := mapFile(path)
	if err != nil {
		return err
	}
	defer unix.Munmap(data) //nolint:errcheck // it fails only for what is no mapping
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errors.New("its index cannot be read")
		}
	}()
	t, err := table.OpenInMemoryTable(data, id, &table.Options{})
	if err != nil || verify(t) != nil { // badger's words come with a dump of the block
		return errors.New("its checksum does not match")
	}
	return nil
}

// mapFile spares the reading of what nobody looks at.
func mapFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() == 0 {
		return nil, errors.New("it is empty")
	}
	return unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
}

// indexOnly is the verification that a table has had by being opened.
func indexOnly(*table.Table) error { return nil }
