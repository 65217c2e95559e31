package web

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/gridwright/gridwright/client"
)

func (d *Dashboard) sites(ctx context.Context, _ *http.Request) ([]client.Host, error) {
	return d.daemon.Hosts(ctx)
}

func (d *Dashboard) site(ctx context.Context, r *http.Request) (client.Host, error) {
	name := r.PathValue("name")
	all, err := d.daemon.Hosts(ctx)
	if err != nil {
		return client.Host{}, err
	}
	i := slices.IndexFunc(all, func(h client.Host) bool { return h.Name == name })
	if i < 0 {
		message := fmt.Sprintf("no site is named %q; write a job as 7, an array as a0 and a workflow's run as w3", name)
		return client.Host{}, &client.Error{Code: client.UnknownHost, Message: message}
	}
	return all[i], nil
}
