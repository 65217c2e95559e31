package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
)

// A DamageError says which files of a store are not as they were written.
type DamageError struct{ Files []error }

func (e *DamageError) Error() string { return errors.Join(e.Files...).Error() }

// OpenSuspect is [Open] for a store that may be damaged, which then gives a
// [*DamageError]. Badger would panic on some damage, in a goroutine of its own, so
// the tables are first verified one by one.
func OpenSuspect(dir string) (*Store, error) {
	if _, err := readFormat(dir); err != nil {
		return nil, fmt.Errorf("open the store %s: %w", dir, err)
	}
	if damage := verifyTables(dir); len(damage) > 0 {
		return nil, &DamageError{damage}
	}
	s, err := Open(dir)
	if _, full := errors.AsType[*FullError](err); err != nil && !full {
		err = &DamageError{[]error{err}}
	}
	return s, err
}

func verifyTables(dir string) (damage []error) {
	path := filepath.Join(dir, badger.ManifestFilename)
	ids, err := listTables(path)
	if err != nil {
		return []error{fmt.Errorf("%s is damaged: %w", path, err)}
	}
	for _, id := range ids {
		path := table.NewFilename(id, dir)
		if err := verifyTable(path, id); err != nil {
			damage = append(damage, fmt.Errorf("%s is damaged: %w", path, err))
		}
	}
	return damage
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

func verifyTable(path string, id uint64) (err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	defer func() {
		if recover() != nil {
			err = errors.New("its index cannot be read")
		}
	}()
	t, err := table.OpenInMemoryTable(data, id, &table.Options{})
	if err != nil || t.VerifyChecksum() != nil { // badger's words come with a dump of the block
		return errors.New("its checksum does not match")
	}
	return nil
}
