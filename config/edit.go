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

// AddSite appends s to the file at path, with only the fields that are set. A
// file that lists no sites means this machine; so that it stays a site, AddSite
// lists it too and reports that, unless s has the local driver.
func AddSite(path string, s Site) (listedLocal bool, err error) {
	// Checked alone, its mistakes cite no lines of a file that is never written.
	alone := &decoder{}
	alone.site(mappingOf(s.fields()))
	if err := alone.err(); err != nil {
		return false, err
	}
	err = edit(path, s.Name, func(d *draft) error {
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
	return edit(path, name, func(d *draft) error {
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

// edit adds or removes one site in the file at path under a lock, and saves the
// result if it is valid.
func edit(path, site string, change func(*draft) error) error {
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
	after, err := rewrite(path, site, before, change)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(target, after, 0o600); err != nil {
		return fmt.Errorf("save the configuration: %w", err)
	}
	return nil
}

func rewrite(path, site string, before []byte, change func(*draft) error) ([]byte, error) {
	if !bytes.HasSuffix(before, []byte("\n")) && len(before) > 0 {
		before = append(slices.Clip(before), '\n')
	}
	d, err := newDraft(path, before)
	if err != nil {
		return nil, err
	}
	if err := change(d); err != nil {
		return nil, err
	}
	old, oldErr := parse(path, before)
	edited, err := parse(path, d.text())
	switch {
	case err != nil && oldErr != nil:
		// The user can look up only the lines of the file as it is.
		return nil, oldErr
	case err != nil:
		return nil, fmt.Errorf("the file is unchanged, since the result would not be valid: %w", err)
	case oldErr == nil && !reflect.DeepEqual(d.untouched(old, site), d.untouched(edited, site)):
		// Splicing lines cannot follow every layout that YAML allows.
		return nil, fmt.Errorf("%s is unchanged, since the edit would alter more than the site %q; edit the file by hand", path, site)
	}
	return d.text(), nil
}

// untouched returns the part of c that adding or removing site must not alter.
func (d *draft) untouched(c Config, site string) Config {
	all := c.Sites
	c.Sites = nil
	for _, s := range all {
		implied := !d.listsSites() && s.Name == thisMachine().Name
		if s.Name != site && !implied {
			c.Sites = append(c.Sites, s)
		}
	}
	return c
}
