package config

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Additions are items for the ends of a file's lists. Only the fields that are set are
// written, and each source needs its name.
type Additions struct {
	Sites   []Site
	Sources []Source
	Rules   []Rule
	// Users and Policy, which may be nil, give way to those that the file has.
	Users  []User
	Policy *Policy
}

// IsEmpty reports whether there is nothing to add.
func (a Additions) IsEmpty() bool { return a.Len() == 0 && a.Policy == nil }

// Len returns the number of items for all lists.
func (a Additions) Len() int { return len(a.Sites) + len(a.Sources) + len(a.Rules) + len(a.Users) }

// ExplicitZero is the Priority or MaxJobs of a site or rule that is to be written as 0.
// A plain 0 is not set, and so gives the default.
const ExplicitZero = math.MinInt

// A Result is a file with its additions.
type Result struct {
	Text string
	// Added is the additions, less the users and the policy that the file has already.
	// Overruled names those of them that it has otherwise.
	Added     Additions
	Overruled []string
	// ListedLocal is set if this machine was added too. A file that lists no sites means
	// this machine, which would otherwise cease to be a site.
	ListedLocal bool
}

// Add appends to the file at path, and changes nothing that is there. It refuses a name
// that is taken.
func Add(path string, a Additions) (result Result, err error) {
	if err := a.Check(); err != nil {
		return Result{}, err
	}
	err = edit(path, func(before []byte) ([]byte, error) {
		result, err = a.appendTo(path, before)
		return []byte(result.Text), err
	})
	if err != nil {
		return Result{}, err
	}
	return result, nil
}

// Preview returns what [Add] would, and writes nothing.
func Preview(path string, a Additions) (Result, error) {
	before, err := readLines(path)
	if err != nil {
		return Result{}, err
	}
	return a.appendTo(path, before)
}

// Check reports the mistakes that each item has on its own. They cite no lines, since
// they are in no file.
func (a Additions) Check() error {
	d := &decoder{}
	for _, s := range a.Sites {
		d.site(mappingOf(s.fields()))
	}
	for _, s := range a.Sources {
		d.source(mappingOf(s.fields()), s.BDII != nil)
	}
	for _, r := range a.Rules {
		d.rule(mappingOf(r.fields()))
	}
	for _, u := range a.Users {
		d.user(mappingOf(u.fields(pattern)), pattern)
	}
	if a.Policy != nil {
		d.policy(mappingOf(a.Policy.fields()))
	}
	return d.err()
}

func (a Additions) appendTo(path string, before []byte) (Result, error) {
	sites, err := newDraft(path, "sites", before)
	if err != nil {
		return Result{}, err
	}
	old, err := parse(path, before)
	if err != nil {
		return Result{}, err
	}
	replacesLocal := !sites.hasList() && slices.ContainsFunc(a.Sites, func(s Site) bool { return s.driver() == Local })
	listLocal := !sites.hasList() && len(a.Sites) > 0 && !replacesLocal
	if replacesLocal {
		old.Sites = nil
	}
	if err := a.clash(old); err != nil {
		return Result{}, err
	}
	result := a.yieldTo(old, hasValue(path, before, "policy"))
	if a = result.Added; listLocal {
		a.Sites = append([]Site{thisMachine()}, a.Sites...)
	}
	after, err := a.splice(path, before)
	if err == nil {
		err = verify(path, result.Added.subject(), before, after, func(c Config) Config { return a.takenFrom(c, old) })
	}
	result.Text, result.ListedLocal = string(after), listLocal
	return result, err
}

// yieldTo returns a result, with no text, that leaves the users and policy of old alone.
func (a Additions) yieldTo(old Config, hasPolicy bool) (r Result) {
	a.Users = without(a.Users, func(u User) bool {
		i := slices.IndexFunc(old.Users, u.SameAs)
		if i >= 0 && !reflect.DeepEqual(u, old.Users[i]) {
			r.Overruled = append(r.Overruled, u.title())
		}
		return i >= 0
	})
	if a.Policy != nil && (hasPolicy || old.Policy != DefaultPolicy()) {
		if *a.Policy != old.Policy {
			r.Overruled = append(r.Overruled, "the policy")
		}
		a.Policy = nil
	}
	r.Added = a
	return r
}

// hasValue reports whether a text that is valid gives a value to a top-level key.
func hasValue(path string, text []byte, key string) bool {
	document, err := parseYAML(path, text)
	return err == nil && rootOf(document) != nil && !isNull(lookup(rootOf(document), key).value)
}

func (a Additions) subject() string {
	if len(a.Sites) == 1 && a.Len() == 1 && a.Policy == nil {
		return fmt.Sprintf("the site %q", a.Sites[0].Name)
	}
	return "the new items"
}

func (a Additions) clash(old Config) error {
	for _, s := range a.Sites {
		if slices.ContainsFunc(old.Sites, func(o Site) bool { return o.Name == s.Name }) {
			return fmt.Errorf("there is already a site called %q; choose another name, or change that one with gw site set", s.Name)
		}
	}
	for _, s := range a.Sources {
		if slices.ContainsFunc(old.Sources, func(o Source) bool { return strings.EqualFold(o.Name, s.Name) }) {
			return fmt.Errorf("there is already a source called %q; choose another name, or remove that source and its rules first", s.Name)
		}
	}
	return nil
}

func (a Additions) splice(path string, text []byte) ([]byte, error) {
	values := map[string]*yaml.Node{}
	add := func(key string, fields []field) {
		values[key] = cmp.Or(values[key], &yaml.Node{Kind: yaml.SequenceNode})
		values[key].Content = append(values[key].Content, mappingOf(fields))
	}
	for _, s := range a.Sites {
		add("sites", s.fields())
	}
	for _, s := range a.Sources {
		if s.BDII != nil {
			add("bdii", s.fields())
		} else {
			add("sources", s.fields())
		}
	}
	for _, r := range a.Rules {
		add("rules", r.fields())
	}
	for _, u := range a.Users {
		add("users", u.fields(pattern))
	}
	if a.Policy != nil {
		values["policy"] = mappingOf(a.Policy.fields())
	}
	for _, key := range []string{"sites", "sources", "bdii", "rules", "users", "policy"} {
		if values[key] == nil {
			continue
		}
		d, err := newDraft(path, key, text)
		if err == nil {
			err = d.add(values[key])
		}
		if err != nil {
			return nil, err
		}
		text = d.text()
	}
	return text, nil
}

// takenFrom returns c without what was added to old.
func (a Additions) takenFrom(c, old Config) Config {
	isNew := func(s Source) bool {
		return !slices.ContainsFunc(old.Sources, func(o Source) bool { return o.Name == s.Name })
	}
	c.Sources = without(c.Sources, isNew)
	c.Rules = append([]Rule(nil), c.Rules[:min(len(c.Rules), len(old.Rules))]...)
	c.Sites = append([]Site(nil), c.Sites[:min(len(c.Sites), len(old.Sites))]...)
	c.Users = append([]User(nil), c.Users[:min(len(c.Users), len(old.Users))]...)
	if a.Policy != nil {
		c.Policy = old.Policy
	}
	return c
}
