package config

import (
	"path"
	"slices"
	"strings"
)

// A Rule says how to reach the discovered hosts that meet all of its conditions.
type Rule struct {
	// Hosts and Interface are shell patterns, and Source is a name. An empty one sets
	// no condition.
	Hosts, Interface, Source string
	// Site has no name, and may have hostVariable in its texts.
	Site Site
}

const hostVariable = "${HOST}"

// Covers reports whether the rule is for a host that a source has listed.
func (r Rule) Covers(source, name string, interfaces []string) bool {
	fits := func(pattern, text string) bool {
		ok, _ := path.Match(strings.ToLower(pattern), strings.ToLower(text)) // it was checked when read
		return ok
	}
	return (r.Source == "" || r.Source == source) && (r.Hosts == "" || fits(r.Hosts, name)) &&
		(r.Interface == "" || slices.ContainsFunc(interfaces, func(kind string) bool { return fits(r.Interface, kind) }))
}

// For returns the site that the rule makes of a host, whose name must be one that a
// site can have.
func (r Rule) For(name string) Site {
	s := r.Site
	s.Name = name
	for _, text := range []*string{&s.SSH, &s.Workdir} {
		*text = strings.ReplaceAll(*text, hostVariable, name)
	}
	for _, list := range []*[]string{&s.SSHOptions, &s.Env} {
		*list = slices.Clone(*list)
		for i, text := range *list {
			(*list)[i] = strings.ReplaceAll(text, hostVariable, name)
		}
	}
	return s
}
