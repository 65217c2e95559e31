package config

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// A Source tells of hosts. Exactly one of BDII, File, Command and MAD is set.
type Source struct {
	// Name is unique, and safe as a file name.
	Name string

	BDII *BDII
	// File is the absolute path of a list of hosts in one of GridWay's forms. Root, if
	// set, is where the relative paths in it start.
	File, Root string
	// Command prints lines of attributes. Host is the one that a line with no HOSTNAME
	// is about.
	Command []string
	Host    string
	MAD     MAD

	DiscoveryInterval, MonitoringInterval time.Duration
	// Timeout bounds one refresh.
	Timeout time.Duration
	// ExpireAfter is how long a host stays after the source has left it out.
	ExpireAfter time.Duration
}

// A MAD is a program that speaks one of GridWay's line protocols.
type MAD struct {
	Program string
	// Args reaches it as one argument, as in GridWay.
	Args string
}

// fields lists the keys of an item of sources, or of bdii if BDII is set.
func (s *Source) fields() []field {
	own := []field{
		one("file", &s.File, localPath),
		one("root", &s.Root, localPath).only(beside("file", func() bool { return s.File != "" })),
		command("command", &s.Command, "[/usr/local/bin/licences, --free]"),
		one("host", &s.Host, nameOf("host")).only(beside("command", func() bool { return s.Command != nil })),
		one("mad", &s.MAD.Program, program),
		one("args", &s.MAD.Args, anyText).only(beside("mad", func() bool { return s.MAD.Program != "" })),
	}
	if s.BDII != nil {
		own = s.BDII.fields()
	}
	return slices.Concat([]field{one("name", &s.Name, nameOf("source"))}, own, []field{
		one("discovery_interval", &s.DiscoveryInterval, duration),
		one("monitoring_interval", &s.MonitoringInterval, duration),
		one("timeout", &s.Timeout, duration),
		one("expire_after", &s.ExpireAfter, durationOr("at once")),
	})
}

func beside(key string, given func() bool) func() string {
	return func() string { return unless(given(), "applies only to a source with "+key+"; remove it") }
}

// sources reads the two lists, and reports whether they were free of mistakes.
func (d *decoder) sources(others, directories *yaml.Node) (sources []Source, ok bool) {
	before := len(d.mistakes)
	// Names are also those of files, where letter case may not count.
	lines := map[string]int{}
	read := func(item *yaml.Node, isBDII bool) {
		s := d.source(item, isBDII)
		if first, ok := lines[strings.ToLower(s.Name)]; ok && s.Name != "" {
			d.reportf(item, "a source called %q is also on line %d; give each its own name", s.Name, first)
		}
		lines[strings.ToLower(s.Name)] = item.Line
		sources = append(sources, s)
	}
	for item := range d.items(others, "sources", "file: /opt/gw/etc/host.list") {
		read(item, false)
	}
	for item := range d.items(directories, "bdii", "url: ldap://bdii.example.org:2170") {
		read(item, true)
	}
	if len(d.mistakes) > before {
		return nil, false
	}
	nameSources(sources, lines)
	return sources, true
}

func (d *decoder) source(n *yaml.Node, isBDII bool) (s Source) {
	if isBDII {
		s.BDII = &BDII{}
	}
	entries, ok := d.record(n, "a source", s.fields())
	switch kinds := slices.DeleteFunc(s.origins(), func(origin string) bool { return origin == "" }); {
	case !ok:
		return s
	case len(kinds) == 0 && s.BDII != nil:
		d.reportf(n, "the directory has no server; add one, like url: ldap://bdii.example.org:2170")
		return s
	case len(kinds) != 1:
		d.reportf(n, "a source needs exactly one of file, command and mad; give each an item of its own")
		return s
	case s.BDII != nil:
		d.settleBDII(s.BDII, entries)
	}
	d.restrict(s.fields(), entries)
	d.checkVariables(s.fields(), entries)
	s.MonitoringInterval = cmp.Or(s.MonitoringInterval, time.Minute)
	// A file or command is read whole each time, so a host that it brings back need not wait.
	if s.File != "" || s.Command != nil {
		s.DiscoveryInterval = cmp.Or(s.DiscoveryInterval, s.MonitoringInterval)
	}
	s.DiscoveryInterval = cmp.Or(s.DiscoveryInterval, 5*time.Minute)
	s.Timeout = cmp.Or(s.Timeout, time.Minute)
	// A directory or MAD may leave a host out by mistake; a file or command means it.
	if entries["expire_after"].value == nil && s.File == "" && s.Command == nil {
		s.ExpireAfter = time.Hour
	}
	return s
}

// origins gives, for each kind of source, the file, program or server that s has, or "".
func (s Source) origins() []string {
	origins := []string{s.File, s.MAD.Program, cmp.Or(s.Command...)}
	if s.BDII != nil {
		origins = append(origins, s.BDII.firstHost())
	}
	return origins
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// nameSources names the sources that have no name, apart from one another and from the
// keys of taken, which are in lower case.
func nameSources(sources []Source, taken map[string]int) {
	for i, s := range sources {
		if s.Name != "" {
			continue
		}
		name := FreeName(path.Base(cmp.Or(s.origins()...)), func(name string) bool { return taken[strings.ToLower(name)] != 0 })
		sources[i].Name, taken[strings.ToLower(name)] = name, 1
	}
}

// FreeName makes of any text a name for a site or source that is not taken.
func FreeName(text string, taken func(name string) bool) string {
	if namePattern.MatchString(text) && !taken(text) {
		return text
	}
	stem := cmp.Or(strings.Trim(notInName.ReplaceAllString(text, "-"), "._-"), "unnamed")
	stem = stem[:min(len(stem), 58)] // leaves room for a number
	name := stem
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	return name
}
