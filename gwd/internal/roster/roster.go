// Package roster owns the list of hosts: which the configuration and the sources name,
// how each is reached, and whose word counts about it. It does no I/O.
package roster

import (
	"slices"
	"strings"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad/info"
)

// A Member is a host, with all that has been said of it except by its own driver.
type Member struct {
	// Site has only a name if Unreachable says why there is no more.
	config.Site
	Unreachable string
	// Found is set if only sources list it, and Named if its rule has a pattern of names. A rule
	// for whichever hosts they list gives settings, and says nothing of whom the user trusts.
	Found, Named bool
	// Listings come from the sources that have the host, the strongest first.
	Listings []Listing
}

// A Listing is a source's word on a host.
type Listing struct {
	info.Listing
	Source string
}

// Members returns the configured sites and then the discovered hosts. views holds each
// source's view, in the order of the configuration.
func Members(sites []config.Site, rules []config.Rule, views []info.View) []Member {
	members := make([]Member, len(sites))
	index := make(map[string]int, len(sites))
	for i, s := range sites {
		members[i], index[strings.ToLower(s.Name)] = Member{Site: s}, i
	}
	for _, v := range views {
		for _, l := range v.Hosts {
			key := strings.ToLower(l.Name) // as in the DNS
			i, known := index[key]
			if !known {
				i, index[key] = len(members), len(members)
				members = append(members, Member{Site: config.Site{Name: l.Name}})
			}
			if v.Trouble != "" {
				l.Trouble = v.Trouble
			}
			members[i].Listings = append(members[i].Listings, Listing{l, v.Source})
		}
	}
	for i := range members {
		m := &members[i]
		if m.Found = i >= len(sites); m.Found {
			m.follow(rules)
		} else {
			m.Site, _ = m.By(m.interfaces()) // a site names its driver
		}
		if m.Driver == config.External || m.Endpoint != "" {
			m.briefExternal()
		}
	}
	return members
}

// follow applies the first rule that covers the host, and can make a site of it.
func (m *Member) follow(rules []config.Rule) {
	if !slices.ContainsFunc(m.Listings, func(l Listing) bool { return !l.Blank }) {
		m.Unreachable = "its source could not describe it"
		return
	}
	for _, r := range append(slices.Clip(rules), config.Published()) {
		if !slices.ContainsFunc(m.Listings, func(l Listing) bool { return r.Covers(l.Source, m.Name, l.InterfaceTypes()) }) {
			continue
		}
		if site, ok := r.For(m.Name).By(m.interfaces()); ok {
			m.Site, m.Named = site, strings.Trim(r.Hosts, "*?.") != ""
			return
		}
	}
	m.Unreachable = "no rule says how to reach it; add one under rules in config.yaml"
	if len(m.interfaces()) > 0 {
		m.Unreachable = "no driver can use an interface that it publishes, and " + m.Unreachable
	}
}

func (m Member) interfaces() (all []config.Interface) {
	for _, l := range m.Listings {
		for _, way := range l.Interfaces {
			all = append(all, config.Interface(way))
		}
	}
	return all
}

// InterfaceTypes returns the types of the listing's interfaces.
func (l Listing) InterfaceTypes() []string {
	kinds := make([]string, len(l.Interfaces))
	for i, way := range l.Interfaces {
		kinds[i] = way.Type
	}
	return kinds
}

// briefing names what an external driver must be told of its host, which it cannot ask.
// None of it changes often, as each change sets the driver up afresh.
var briefing = [...]string{host.Arch, host.OSName, host.OSVersion, host.CPUModel, host.LRMSName, host.LRMSType, host.SEHostname}

// briefExternal gives an external site what only its sources know.
func (m *Member) briefExternal() {
	var listed host.Attributes
	for _, l := range slices.Backward(m.Listings) {
		listed = union(listed, l.Attributes)
	}
	m.Attributes = slices.Clone(m.Attributes)
	for _, name := range briefing {
		set := slices.ContainsFunc(m.Attributes, func(a config.Attribute) bool { return a.Name == name && a.Queue == "" })
		if value := listed[name]; value.IsText && !set {
			m.Attributes = append(m.Attributes, config.Attribute{Name: name, Value: `"` + value.Text + `"`})
		}
	}
}

// JobCap returns the most jobs that the site may hold, or 0 for any number. GridWay's
// drivers may start all that they are sent, so they get no more than the host has cores.
func (m Member) JobCap() int {
	if m.MaxJobs > 0 || m.Driver != config.External {
		return m.MaxJobs
	}
	if m.Slots > 0 {
		return m.Slots
	}
	most := 1
	listed, _ := m.listed()
	for _, q := range listed.Queues {
		most = max(most, int(q.Attributes[host.QueueNodeCount].Number))
	}
	return most
}
