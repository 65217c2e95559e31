package gwd

import (
	"context"
	"net/http"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

func (d *daemon) postPreview(r *http.Request) (client.Preview, error) {
	request, class, err := readRequest(r)
	if err == nil {
		err = d.awaitFirstAnswers(r.Context())
	}
	if err != nil {
		return client.Preview{}, err
	}
	preview, err := read(r.Context(), d, func(now time.Time) (client.Preview, error) {
		if err := d.loadParents(request.After); err != nil {
			return client.Preview{}, err
		}
		if err := d.engine.Check(now, d.caller.owner, &request); err != nil {
			return client.Preview{}, invalid(err)
		}
		grid := d.grid()
		warnings := append(grid.Warnings(now, class), d.adviseOfPilots(&request, class)...)
		return client.Preview{Queues: describeVerdicts(grid.Explain(now, class, 0)), Warnings: warnings}, nil
	})
	if err == nil {
		d.addScripts(r.Context(), &preview, request)
	}
	return preview, err
}

// addScripts asks each matching site what its batch system would be sent.
func (d *daemon) addScripts(ctx context.Context, p *client.Preview, request job.Request) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	c := callerOf(ctx)
	t, err := d.lodge(ctx, c)
	if err != nil {
		p.Warnings = append(p.Warnings, err.Error())
		return
	}
	s := engine.Submission{Owner: c.owner, Request: request}
	for _, m := range p.Queues {
		if !m.Match || m.Pilots {
			continue
		}
		a := &engine.Attempt{Resources: request.Template.Resources()}
		a.Queue = m.Queue
		text, err := t.drivers.Script(ctx, m.Host, "TOKEN", s.Work(0, a))
		if err != nil {
			p.Warnings = append(p.Warnings, "cannot ask "+m.Host+" for its batch script: "+err.Error())
		} else if text != "" {
			p.Scripts = append(p.Scripts, client.Script{Host: m.Host, Queue: m.Queue, Text: text})
		}
	}
}
