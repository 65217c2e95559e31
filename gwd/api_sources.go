package gwd

import (
	"net/http"
	"time"

	"github.com/gridwright/gridwright/client"
)

func (d *daemon) getSources(r *http.Request) ([]client.Source, error) {
	return read(r.Context(), d, func(time.Time) ([]client.Source, error) {
		sources := make([]client.Source, len(d.hosts.news))
		for i, n := range d.hosts.news {
			sources[i] = client.Source{Name: n.Source, Hosts: len(n.Hosts), AnsweredAt: instant(n.At), Error: n.Trouble, Warnings: n.Warnings}
			if n.Recalled {
				sources[i].Error = "it has not answered yet"
			}
		}
		return sources, nil
	})
}
