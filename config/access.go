package config

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Access is a user's leave to use some sites.
type Access struct {
	// Name is a shell pattern.
	Name string
	// As is the user's name at the sites, if it differs from the one here.
	As string
	// MaxJobs and MaxQueued are as a site's, for this user's jobs alone.
	MaxJobs, MaxQueued int
}

const userVariable = "${USER}"

// Access returns the first of the user's Sites that fits the named site, and reports
// whether the user may use that site.
func (t Terms) Access(site string) (Access, bool) {
	if t.Sites == nil {
		return Access{Name: "*"}, true
	}
	for _, a := range t.Sites {
		if fits(a.Name, site) {
			return a, true
		}
	}
	return Access{}, false
}

// For returns the site as one user reaches it. The user's name there, which is a.As or
// else user, replaces ${USER}, and a.As is whom ssh logs in as.
func (s Site) For(user string, a Access) Site {
	if a.As != "" {
		user = a.As
	}
	s.Workdir = strings.ReplaceAll(s.Workdir, userVariable, user)
	for _, list := range []*[]string{&s.SSHOptions, &s.Env, &s.SubmitOptions} {
		*list = replaceInEach(*list, userVariable, user)
	}
	if a.As != "" && s.SSH != "" {
		s.SSH, s.SSHOptions = withLogin(s.SSH, a.As), withoutLogin(s.SSHOptions)
	}
	return s
}

// Apart is [Site.For] in a shared daemon: it also divides a workdir that would be the
// same for all. Each part has its user's name here, as several may share one there.
func (s Site) Apart(user string, a Access) Site {
	common := path.IsAbs(s.Workdir) && !strings.Contains(s.Workdir, userVariable)
	if s = s.For(user, a); common {
		s.Workdir = path.Join(s.Workdir, user)
	}
	return s
}

func (a *Access) fields(site parser[string]) []field {
	return []field{
		one("name", &a.Name, site),
		one("as", &a.As, remoteLogin),
		one("max_jobs", &a.MaxJobs, atLeast(0)),
		one("max_queued", &a.MaxQueued, atLeast(0)),
	}
}

// accessList is a list of names and mappings, in which to be empty is not to be unset.
func accessList(key string, variable *[]Access, site parser[string]) field {
	f := field{key: key, read: func(d *decoder, n *yaml.Node) {
		*variable = []Access{}
		for _, item := range d.list(n, key, "[cluster1, 'gpu*']") {
			if !d.exhausted() {
				*variable = append(*variable, d.access(item, key, site))
			}
		}
	}}
	if *variable != nil {
		f.written = &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, a := range *variable {
			f.written.Content = append(f.written.Content, mappingOf(a.fields(site)))
		}
	}
	return f
}

func (d *decoder) access(n *yaml.Node, key string, site parser[string]) (a Access) {
	if resolve(n).Kind != yaml.MappingNode {
		a.Name, _ = scalar(d, n, "an item of "+key, site)
	} else if _, ok := d.record(n, "an item of "+key, a.fields(site)); ok && a.Name == "" {
		d.reportf(n, "the item of %s has no name; add one, like name: cluster1", key)
	}
	return a
}

// siteOrPattern parses a pattern, or a name that one of c's sites has or may come to have.
func (c *Config) siteOrPattern() parser[string] {
	var names []string
	known := map[string]bool{}
	for _, s := range c.Sites {
		names, known[strings.ToLower(s.Name)] = append(names, s.Name), true
	}
	return func(text string) (string, error) {
		switch _, err := pattern(text); {
		case err != nil:
			return "", err
		case isPattern(text) || known[strings.ToLower(text)]:
		case c.mayDiscover(text):
			known[strings.ToLower(text)] = true
		case len(names) == 0:
			return "", fmt.Errorf("there is no site called %q; list it under sites", text)
		default:
			return "", fmt.Errorf("there is no site called %q; %s", text, choices(text, names))
		}
		return text, nil
	}
}

// mayDiscover reports whether a source and a rule could make a site of this name.
func (c *Config) mayDiscover(name string) bool {
	// A directory's hosts need no rule.
	return slices.ContainsFunc(c.Sources, func(s Source) bool { return s.BDII != nil }) ||
		len(c.Sources) > 0 && slices.ContainsFunc(c.Rules, func(r Rule) bool { return r.Hosts == "" || fits(r.Hosts, name) })
}

// checkUnnamed returns an error if an entry of users would be wrong without the site.
func (c *Config) checkUnnamed(site string) error {
	for _, u := range c.Users {
		if slices.ContainsFunc(u.Sites, func(a Access) bool { return strings.EqualFold(a.Name, site) }) && !c.mayDiscover(site) {
			return fmt.Errorf("%s has %q among its sites; take it out of users first", u.title(), site)
		}
	}
	return nil
}
