package config

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"go.yaml.in/yaml/v3"
)

// AddSite appends s to the file at path, with only the fields that are set. A
// file that lists no sites means this machine; so that it stays a site, AddSite
// lists it too and reports that, unless s has the local driver.
func AddSite(path string, s Site) (listedLocal bool, err error) {
	added := s.node()
	alone := &decoder{}
	if alone.site(added); alone.err() != nil {
		return false, alone.err()
	}
	err = edit(path, func(sites *yaml.Node, listed bool) error {
		if listedLocal = !listed && s.driver() != Local; !listed && !listedLocal {
			sites.Content = nil
		}
		if slices.Contains(siteNames(sites), s.Name) {
			return fmt.Errorf("there is already a site called %q; choose another name, or remove that site first", s.Name)
		}
		if len(sites.Content) == 0 {
			sites.Style = 0 // [] would put every site on one line
		}
		sites.Content = append(sites.Content, added)
		return nil
	})
	return listedLocal && err == nil, err
}

// RemoveSite takes the named site, with the comments in and just above it, out
// of the file at path. Without its last site the file has an empty list.
func RemoveSite(path, name string) error {
	return edit(path, func(sites *yaml.Node, _ bool) error {
		names := siteNames(sites)
		i := slices.Index(names, name)
		switch {
		case len(names) == 0:
			return fmt.Errorf("there is no site called %q; %s lists none", name, path)
		case i < 0:
			return fmt.Errorf("there is no site called %q; %s", name, choices(name, names))
		}
		sites.Content = slices.Delete(sites.Content, i, i+1)
		return nil
	})
}

// edit lets change alter the file's list of sites, and saves the result if it
// is valid. If the file listed none, the list holds this machine.
func edit(path string, change func(sites *yaml.Node, listed bool) error) error {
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

func rewrite(path string, before []byte, change func(sites *yaml.Node, listed bool) error) ([]byte, error) {
	document, err := parseYAML(path, before)
	if err != nil {
		return nil, err
	}
	var after bytes.Buffer
	if isNull(rootOf(document)) {
		// The parser drops comments that have no node to belong to.
		after.Write(commentLines(before))
		document = &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	}
	sites, listed := sitesOf(rootOf(document))
	if sites == nil {
		_, err := parse(path, before)
		return nil, err
	}
	if err := change(sites, listed); err != nil {
		return nil, err
	}
	encoder := yaml.NewEncoder(&after)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(document), encoder.Close()); err != nil {
		return nil, fmt.Errorf("write the configuration: %w", err)
	}
	if _, err := parse(path, after.Bytes()); err != nil {
		// The user can look up only the lines of the file as it is.
		if _, old := parse(path, before); old != nil {
			return nil, old
		}
		return nil, fmt.Errorf("the file is unchanged, since the result would not be valid: %w", err)
	}
	return after.Bytes(), nil
}

// sitesOf returns the list of sites in root, or nil if either has the wrong
// form. If there is no list it adds one with this machine.
func sitesOf(root *yaml.Node) (sites *yaml.Node, listed bool) {
	if root.Kind != yaml.MappingNode {
		return nil, false
	}
	if sites = lookup(root, "sites"); sites == nil {
		sites = &yaml.Node{}
		root.Content = append(root.Content, scalarNode("sites"), sites)
	}
	switch {
	case isNull(sites):
		sites.Kind, sites.Tag, sites.Value = yaml.SequenceNode, "", ""
		sites.Content = []*yaml.Node{thisMachine().node()}
		return sites, false
	case sites.Kind == yaml.SequenceNode:
		return sites, true
	}
	return nil, false
}

func siteNames(sites *yaml.Node) []string {
	names := make([]string, len(sites.Content))
	for i, site := range sites.Content {
		if name := lookup(resolve(site), "name"); name != nil {
			names[i] = name.Value
		}
	}
	return names
}

func lookup(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if len(pair) == 2 && strings.EqualFold(pair[0].Value, key) {
			return resolve(pair[1])
		}
	}
	return nil
}

func (s Site) node() *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, f := range s.fields() {
		if f.written != nil {
			n.Content = append(n.Content, scalarNode(f.key), f.written)
		}
	}
	return n
}

func commentLines(text []byte) []byte {
	var comments []byte
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSpace(line); bytes.HasPrefix(line, []byte("#")) {
			comments = append(append(comments, line...), '\n')
		}
	}
	return comments
}
