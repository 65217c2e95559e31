package gwd

import (
	"reflect"
	"slices"
	"time"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/gwd/internal/roster"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad/info"
	"github.com/gridwright/gridwright/scheduler"
)

// hosts is what the loop knows of hosts, from the configuration and the sources.
type hosts struct {
	config config.Config
	// news holds the latest of each of config.Sources.
	news    []info.News
	members []roster.Member
	index   map[string]int
}

func (h *hosts) member(name string) (m roster.Member, ok bool) {
	if i, ok := h.index[name]; ok {
		return h.members[i], true
	}
	return m, false
}

// configure takes a configuration. A source that stays keeps its view until it has answered.
func (h *hosts) configure(cfg config.Config) {
	news := make([]info.News, len(cfg.Sources))
	for i, s := range cfg.Sources {
		if old := h.newsOf(s.Name); old != nil {
			news[i] = *old
		}
		news[i].Source, news[i].Recalled = s.Name, true
	}
	h.config, h.news = cfg, news
}

func (h *hosts) newsOf(source string) *info.News {
	if i := slices.IndexFunc(h.news, func(n info.News) bool { return n.Source == source }); i >= 0 {
		return &h.news[i]
	}
	return nil
}

func (h *hosts) awaitsSource() bool {
	return slices.ContainsFunc(h.news, func(n info.News) bool { return n.Recalled })
}

// hearSources takes new views.
func (d *daemon) hearSources(now time.Time, news []info.News) {
	changed := false
	for _, n := range news {
		if old := d.hosts.newsOf(n.Source); old != nil {
			// After a reload a source first recalls the view that is already in use.
			known := n.Recalled && old.Recalled && n.At.Equal(old.At) && n.Trouble == old.Trouble
			*old, changed = n, changed || !known
		}
	}
	if changed {
		d.muster(now, false)
	}
}

// hearDriver takes a site's description of itself, which also shows that it answers.
func (d *daemon) hearDriver(t *tenant, own *host.Host) {
	// Each user's agent would take all of a machine's slots for its own to fill.
	own.TakesAhead = own.TakesAhead && !d.shared
	t.described[own.Name] = own
	delete(d.strays, stray{t.id, own.Name})
	m, _ := d.hosts.member(own.Name) // one that has left is as its driver says
	h, _ := m.Host(own)
	d.engine.Grid(t.id).Observe(h)
}

// muster brings the scheduler and the drivers up to date with the configuration and the
// views. Unless the user has asked for it, drivers that are down keep their pauses.
func (d *daemon) muster(now time.Time, asked bool) {
	h := &d.hosts
	views := make([]info.View, len(h.news))
	for i, n := range h.news {
		views[i] = n.View
	}
	h.members = roster.Members(h.config.Sites, h.config.Rules, views)
	h.index = make(map[string]int, len(h.members))
	for i, m := range h.members {
		h.index[m.Name] = i
	}
	for _, t := range d.lodgers() {
		d.furnish(now, t, asked)
	}
}

// furnish is one tenant's part of [daemon.muster].
func (d *daemon) furnish(now time.Time, t *tenant, asked bool) {
	c, grid, before := d.callerFor(t.account), d.engine.Grid(t.id), *t
	d.engine.SetTerms(c.owner, userTerms(c.terms))
	t.terms, t.sites = nil, nil
	for _, m := range d.hosts.members {
		m, access := c.memberFor(m)
		if t.terms = append(t.terms, termsOf(m, access)); m.Unreachable == "" {
			t.sites = append(t.sites, driverOf(m, d.hosts.config.Migration))
		} else {
			delete(t.described, m.Name)
		}
	}
	if asked || !reflect.DeepEqual(t.terms, before.terms) {
		grid.Configure(now, t.terms)
	}
	if awaits := d.hosts.awaitsSource(); asked || !awaits {
		grid.ExpectHosts(now, awaits)
	}
	var fresh []string
	if asked {
		fresh = t.drivers.Configure(t.sites)
	} else if !reflect.DeepEqual(t.sites, before.sites) {
		fresh = t.drivers.Amend(t.sites)
	}
	for _, name := range fresh {
		grid.Expect(now, name)
	}
	for i, m := range d.hosts.members {
		if t.terms[i].Unreachable != m.Unreachable && m.Priority > 0 { // it is closed to this user, so no job matches
			grid.Describe(host.Host{Name: m.Name})
			continue
		}
		// A description that is no news would void the count of what was sent since.
		if merged, ok := m.Host(t.described[m.Name]); ok && !merged.Equal(grid.Described(m.Name)) {
			grid.Describe(merged)
		}
	}
}

// grid returns the caller's picture of the sites.
func (d *daemon) grid() *scheduler.Grid { return d.engine.Grid(d.caller.user()) }
