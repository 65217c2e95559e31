package gwd

import (
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/vitals"
)

// Vitals returns what a daemon in dir would, for a command that has found none to ask.
func Vitals(dir home.Dir) client.Vitals {
	v := measure(dir)
	if !v.Disk.Hangs {
		v.Config = new(client.ConfigState)
		if _, err := config.Load(dir.Config()); err != nil {
			v.Config.Error = err.Error()
		}
	}
	return v
}

// Glance returns why the store of a directory in which no daemon runs would not open, as far
// as that shows without a write. Unlike [Check], it takes no time to speak of.
func Glance(dir home.Dir) (damaged bool, err error) {
	err = store.Glance(dir.Store())
	return store.Damaged(err), err
}

func measure(dir home.Dir) client.Vitals {
	r := vitals.Take(dir.Store())
	return client.Vitals{AskedAt: r.AskedAt, AnsweredAt: r.AnsweredAt, Disk: *describeDisk(&r.Disk), NeededBytes: store.Reserve}
}

// getVitals keeps out of the loop, which may hang.
func (d *daemon) getVitals(r *http.Request) (client.Vitals, error) {
	v := measure(d.home)
	if v.Disk.Hangs || !callerOf(r.Context()).admin {
		return v, nil
	}
	if cfg, err := d.loadConfig(); err != nil {
		v.Config = &client.ConfigState{Error: err.Error()}
	} else {
		v.Config = &client.ConfigState{Changed: !reflect.DeepEqual(&cfg, d.settings.Load())}
	}
	v.AnsweredAt = vitals.Now()
	return v, nil
}

func (d *daemon) getSiteVitals(r *http.Request) (v client.SiteVitals, _ error) {
	ctx := r.Context()
	names, err := read(ctx, d, func(time.Time) ([]string, error) { return d.siteNames(r.URL.Query()["site"]) })
	if err != nil {
		return v, err
	}
	t, err := d.lodge(ctx, callerOf(ctx))
	if err != nil {
		return v, err
	}
	found, err := t.drivers.Vitals(ctx, names)
	if err != nil {
		return v, unavailable("%v", err)
	}
	v = client.SiteVitals{Hosts: []client.HostVitals{}, SSHAgent: (*client.SSHAgent)(found.SSHAgent)}
	for _, s := range found.Sites {
		v.Hosts = append(v.Hosts, client.HostVitals{
			Name: s.Name, SSH: s.SSH, Dozes: s.Dozes, Disk: describeDisk(s.Disk), Clock: (*client.Skew)(s.Clock), Silent: s.Silent, Error: s.Error,
		})
	}
	return v, nil
}

// siteNames returns each of the given names once, or with none given those of all sites.
func (d *daemon) siteNames(given []string) (names []string, _ error) {
	given = slices.Compact(slices.Sorted(slices.Values(given)))
	for _, name := range given {
		if _, err := d.site(name); err != nil {
			return nil, err
		}
	}
	for _, m := range d.hosts.members {
		if _, named := slices.BinarySearch(given, m.Name); named || len(given) == 0 {
			names = append(names, m.Name)
		}
	}
	return names, nil
}

func describeDisk(d *vitals.Disk) *client.Disk {
	if d == nil {
		return nil
	}
	return &client.Disk{
		Dir: d.Dir, Kind: d.Kind, FreeBytes: d.FreeBytes, FreeInodes: d.FreeInodes,
		Hangs: d.Hangs, Error: d.Error, Lacks: d.Lacks, Clock: (*client.Skew)(d.Clock),
	}
}
