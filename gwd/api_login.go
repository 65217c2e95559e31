package gwd

import (
	"fmt"
	"net/http"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
)

// getLogin asks the drivers, since a site that holds jobs keeps its old way through an
// edit of the configuration, and through its removal.
func (d *daemon) getLogin(r *http.Request) (client.Login, error) {
	ctx, name := r.Context(), r.PathValue("name")
	t, err := d.lodge(ctx, callerOf(ctx))
	if err != nil {
		return client.Login{}, err
	}
	route, needed, err := t.drivers.Route(ctx, name)
	if err != nil {
		return client.Login{}, unavailable("%v", err)
	}
	return read(ctx, d, func(now time.Time) (client.Login, error) {
		site, err := d.site(name)
		if err != nil && route.Site == "" {
			return client.Login{}, err
		}
		site.Name = name
		h := describeHost(site, d.grid().Site(now, name))
		switch {
		case route.Site == "" && h.State == client.HostUnreachable:
			return client.Login{}, invalid(fmt.Errorf("%s is unreachable: %s", name, h.Error))
		case route.SSH == "":
			return client.Login{}, invalid(fmt.Errorf("%s is not reached by ssh, so it has no login", name))
		}
		return client.Login{Host: h, SSH: route.SSH, SSHOptions: route.SSHOptions, Needed: needed, Dir: d.dirOf(t.id)}, nil
	})
}

func (d *daemon) postLogin(r *http.Request) (h client.Host, err error) {
	name := r.PathValue("name")
	if _, err := d.getLogin(r); err != nil {
		return h, err
	}
	err = d.change(r.Context(), func(now time.Time) error {
		t, err := d.tenant()
		if err == nil {
			t.drivers.LoginChanged(name)
			d.grid().Expect(now, name)
		}
		return err
	})
	if err != nil {
		return h, err
	}
	err = d.watch(r.Context(), func(now time.Time, _ []job.ID) (bool, error) {
		site, unknown := d.site(name)
		site.Name = name
		v := d.grid().Site(now, name)
		h = describeHost(site, v)
		// A removed site is let go with its last job, perhaps before it has described itself.
		return h.State != client.HostConnecting || unknown != nil && v.Own == 0, nil
	})
	return h, err
}
