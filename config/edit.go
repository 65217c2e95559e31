package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// AddSite appends s to the file at path, with only the fields that are set. A
// file that lists no sites means this machine; so that it stays a site, AddSite
// lists it too and reports that, unless s has the local driver.
func AddSite(path string, s Site) (listedLocal bool, err error) {
	// Checked alone, its mistakes cite no lines of a file that is never written.
	alone := &decoder{}
	alone.site(s.node())
	if err := alone.err(); err != nil {
		return false, err
	}
	err = edit(path, func(d *draft) error {
		names, added := d.names(), []Site{s}
		if listedLocal = !d.listsSites() && s.driver() != Local; listedLocal {
			names, added = []string{thisMachine().Name}, []Site{thisMachine(), s}
		}
		if slices.Contains(names, s.Name) {
			return fmt.Errorf("there is already a site called %q; choose another name, or remove that site first", s.Name)
		}
		return d.add(added...)
	})
	return listedLocal && err == nil, err
}

// RemoveSite takes the named site out of the file at path. Without its last
// site the file has an empty list.
func RemoveSite(path, name string) error {
	return edit(path, func(d *draft) error {
		names := d.names()
		if !d.listsSites() {
			names = []string{thisMachine().Name}
		}
		switch i := slices.Index(names, name); {
		case len(names) == 0:
			return fmt.Errorf("there is no site called %q; %s lists none", name, path)
		case i < 0:
			return fmt.Errorf("there is no site called %q; %s", name, choices(name, names))
		case d.listsSites():
			d.remove(i)
		default:
			d.setValue(" []")
		}
		return nil
	})
}

// edit changes the file at path under a lock, and saves the result if it is valid.
func edit(path string, change func(*draft) error) error {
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
	before, err := readText(path)
	if err != nil {
		return err
	}
	after, err := rewrite(path, before, change)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(target, after, 0o600); err != nil {
		return fmt.Errorf("save the configuration: %w", err)
	}
	return nil
}

func rewrite(path string, before []byte, change func(*draft) error) ([]byte, error) {
	d, err := newDraft(path, before)
	if err != nil {
		return nil, err
	}
	if err := change(d); err != nil {
		return nil, err
	}
	if _, err := parse(path, d.text()); err != nil {
		// The user can look up only the lines of the file as it is.
		if _, old := parse(path, before); old != nil {
			return nil, old
		}
		return nil, fmt.Errorf("the file is unchanged, since the result would not be valid: %w", err)
	}
	return d.text(), nil
}
