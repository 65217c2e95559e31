package config

import (
	"fmt"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
)

// SetSite changes the named site of the file at path. change is given the site with its
// defaults, and only the keys that it alters are written. One that it clears is taken out.
func SetSite(path, name string, change func(*Site)) error {
	return edit(path, func(before []byte) ([]byte, error) { return withChangedSite(path, before, name, change) })
}

func withChangedSite(path string, before []byte, name string, change func(*Site)) ([]byte, error) {
	old, err := parse(path, before)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, s := range old.Sites {
		names = append(names, s.Name)
	}
	i, err := findSite(path, name, names, " (to add one, use gw site add; a discovered host has its settings in a rule)")
	if err != nil {
		return nil, err
	}
	d, err := newDraft(path, "sites", before)
	if err != nil {
		return nil, err
	}
	after := before
	if !d.hasList() {
		if after, err = (Additions{Sites: []Site{thisMachine()}}).splice(path, before); err != nil {
			return nil, err
		}
	}
	for _, f := range changedFields(old.Sites[i], change) {
		if d, err = newDraft(path, "sites", after); err != nil {
			return nil, err
		}
		if !slices.Equal(d.names(), names) || d.list.value.Content[i].Kind != yaml.MappingNode {
			return nil, fmt.Errorf("%s is unchanged, since the site is not written out in its list; edit the file by hand", path)
		}
		if err := d.set(i, f.key, f.written); err != nil {
			return nil, err
		}
		after = d.text()
	}
	return after, verify(path, fmt.Sprintf("the site %q", name), before, after, func(c Config) Config {
		c.Sites = without(c.Sites, func(s Site) bool { return s.Name == name })
		return c
	})
}

// changedFields returns the fields of s that change alters, as it leaves them.
func changedFields(s Site, change func(*Site)) (changed []field) {
	before := s.fields()
	if s.Pilots != nil {
		s.Pilots = new(*s.Pilots)
	}
	change(&s)
	for i, f := range s.fields() {
		if !reflect.DeepEqual(f.written, before[i].written) {
			changed = append(changed, f)
		}
	}
	return changed
}
