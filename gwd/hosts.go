package gwd

import (
	"reflect"
	"slices"
	"time"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/gwd/internal/roster"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad"
	"github.com/gridwright/gridwright/mad/info"
	"github.com/gridwright/gridwright/scheduler"
)

// hosts is what the loop knows of hosts, from the configuration, sources and drivers.
type hosts struct {
	config config.Config
	// news holds the latest of each of config.Sources.
	news    []info.News
	members []roster.Member
	index   map[string]int
	// described holds the latest word of each site's driver.
	described map[string]*host.Host
	// The members as the scheduler and the drivers last got them.
	terms []scheduler.Terms
	sites []mad.Site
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
	if len(news) == 0 {
		return
	}
	for _, n := range news {
		if old := d.hosts.newsOf(n.Source); old != nil {
			*old = n
		}
	}
	d.muster(now, false)
	if !d.hosts.awaitsSource() {
		d.engine.Grid().ExpectHosts(now, false)
	}
}

// hearDriver takes a site's description of itself, which also shows that it answers.
func (d *daemon) hearDriver(own *host.Host) {
	d.hosts.described[own.Name] = own
	m, _ := d.hosts.member(own.Name) // one that has left is as its driver says
	h, _ := m.Host(own)
	d.engine.Grid().Observe(h)
}

// muster brings the scheduler and the drivers up to date with the configuration and the
// views. Unless the user has asked for it, drivers that are down keep their pauses.
func (d *daemon) muster(now time.Time, asked bool) {
	h, grid := &d.hosts, d.engine.Grid()
	views := make([]info.View, len(h.news))
	for i, n := range h.news {
		views[i] = n.View
	}
	before := *h
	h.members = roster.Members(h.config.Sites, h.config.Rules, views)
	h.index, h.terms, h.sites = make(map[string]int, len(h.members)), nil, nil
	for i, m := range h.members {
		h.index[m.Name], h.terms = i, append(h.terms, termsOf(m))
		if m.Unreachable == "" {
			h.sites = append(h.sites, driverOf(m.Site, h.config.Migration))
		}
	}
	if asked || !reflect.DeepEqual(h.terms, before.terms) {
		grid.Configure(now, h.terms)
	}
	var fresh []string
	if asked {
		fresh = d.drivers.Configure(h.sites)
	} else if !reflect.DeepEqual(h.sites, before.sites) {
		fresh = d.drivers.Amend(h.sites)
	}
	for _, name := range fresh {
		grid.Expect(now, name)
	}
	for _, m := range h.members {
		if m.Unreachable != "" {
			delete(h.described, m.Name)
		}
		// A description that is no news would void the count of what was sent since.
		if merged, ok := m.Host(h.described[m.Name]); ok && !merged.Equal(grid.Described(m.Name)) {
			grid.Describe(merged)
		}
	}
}
