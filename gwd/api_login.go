package gwd

import (
	"fmt"
	"net/http"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
)

// login asks the drivers, since a site that holds jobs keeps its old way through an
// edit of the configuration, and through its removal.
func (d *daemon) login(now time.Time, name string) (client.Login, error) {
	route, needed := d.drivers.Route(name)
	site, err := d.site(name)
	if err != nil && route.Site == "" {
		return client.Login{}, err
	}
	site.Name = name
	h := describeHost(site, d.engine.Grid().Site(now, name))
	switch {
	case h.State == client.HostUnreachable:
		return client.Login{}, invalid(fmt.Errorf("%s is unreachable: %s", name, h.Error))
	case route.SSH == "":
		return client.Login{}, invalid(fmt.Errorf("%s is not reached by ssh, so it has no login", name))
	}
	return client.Login{Host: h, SSH: route.SSH, SSHOptions: route.SSHOptions, Needed: needed}, nil
}

func (d *daemon) getLogin(r *http.Request) (client.Login, error) {
	return read(r.Context(), d, func(now time.Time) (client.Login, error) { return d.login(now, r.PathValue("name")) })
}

func (d *daemon) postLogin(r *http.Request) (client.Host, error) {
	name := r.PathValue("name")
	var l client.Login
	err := d.change(r.Context(), func(now time.Time) (err error) {
		if l, err = d.login(now, name); err == nil {
			d.drivers.LoginChanged(name)
			d.engine.Grid().Expect(now, name)
		}
		return err
	})
	if err != nil {
		return l.Host, err
	}
	err = d.watch(r.Context(), func(now time.Time, _ []job.ID) (_ bool, err error) {
		l, err = d.login(now, name)
		return l.Host.State != client.HostConnecting, err
	})
	return l.Host, err
}
