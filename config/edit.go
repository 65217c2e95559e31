package config

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// AddSite appends s to the file at path, as [Add] does.
func AddSite(path string, s Site) (listedLocal bool, err error) {
	result, err := Add(path, Additions{Sites: []Site{s}})
	return result.ListedLocal, err
}

// RemoveSite takes the named site out of the file at path. Without its last
// site the file has an empty list.
func RemoveSite(path, name string) error {
	return edit(path, func(before []byte) ([]byte, error) { return withoutSite(path, before, name) })
}

func withoutSite(path string, before []byte, name string) ([]byte, error) {
	d, err := newDraft(path, "sites", before)
	if err != nil {
		return nil, err
	}
	names := d.names()
	if !d.hasList() {
		names = []string{thisMachine().Name}
	}
	switch i, err := findSite(path, name, names, " (to close a discovered host, use gw site drain, or change its rule)"); {
	case err != nil:
		return nil, err
	case d.hasList():
		d.remove(i)
	default:
		d.setValue(" []")
	}
	if old, err := parse(path, before); err == nil {
		if err := old.checkUnnamed(name); err != nil {
			return nil, err
		}
	}
	return d.text(), verify(path, fmt.Sprintf("the site %q", name), before, d.text(), func(c Config) Config {
		c.Sites = without(c.Sites, func(s Site) bool { return s.Name == name })
		return c
	})
}

// findSite returns the index of a name among a file's sites. advice ends the error.
func findSite(path, name string, names []string, advice string) (int, error) {
	i := slices.Index(names, name)
	switch {
	case len(names) == 0:
		return i, fmt.Errorf("there is no site called %q; %s lists none%s", name, path, advice)
	case i < 0:
		return i, fmt.Errorf("there is no site called %q; %s%s", name, choices(name, names), advice)
	}
	return i, nil
}

// edit replaces the text of the file at path under a lock.
func edit(path string, change func(before []byte) ([]byte, error)) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return fmt.Errorf("make the configuration's directory: %w", err)
	}
	// A rename onto a link would cut it off from the file that it names.
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		target = path
	}
	// The file itself cannot hold the lock, since each edit replaces it.
	lock := flock.New(target + ".lock")
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("lock the configuration: %w", err)
	}
	defer lock.Close()
	before, err := readLines(path)
	if err != nil {
		return err
	}
	after, err := change(before)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(target, after, 0o600); err != nil {
		return fmt.Errorf("save the configuration: %w", err)
	}
	return nil
}

// readLines returns the text of a file with an end to its last line.
func readLines(path string) ([]byte, error) {
	text, err := readText(path)
	if !bytes.HasSuffix(text, []byte("\n")) && len(text) > 0 {
		text = append(text, '\n')
	}
	return text, err
}

// verify checks that an edit of subject gives a valid text, and has kept the part of
// the configuration that untouched returns.
func verify(path, subject string, before, after []byte, untouched func(Config) Config) error {
	old, oldErr := parse(path, before)
	edited, err := parse(path, after)
	switch {
	case err != nil && oldErr != nil:
		// The user can look up only the lines of the file as it is.
		return oldErr
	case err != nil:
		return fmt.Errorf("the file is unchanged, since the result would not be valid: %w", err)
	case oldErr == nil && !reflect.DeepEqual(untouched(old), untouched(edited)):
		// Splicing lines cannot follow every layout that YAML allows.
		return fmt.Errorf("%s is unchanged, since the edit would alter more than %s; edit the file by hand", path, subject)
	}
	return nil
}

// without returns the items for which drop is false, or nil if there are none.
func without[T any](items []T, drop func(T) bool) (kept []T) {
	for _, item := range items {
		if !drop(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
