package gwd

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/gwd/internal/roster"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/suggest"
	"github.com/gridwright/gridwright/scheduler"
)

// awaitFirstAnswers gives the sites their time to answer after a start or a
// reload, so that the command which started the daemon sees them all.
func (d *daemon) awaitFirstAnswers(ctx context.Context) error {
	return d.watch(ctx, func(now time.Time, _ []job.ID) (bool, error) { return d.grid().Settled(now), nil })
}

// awaitSources is [daemon.awaitFirstAnswers] for a caller who needs only the hosts' names.
func (d *daemon) awaitSources(ctx context.Context) error {
	return d.watch(ctx, func(now time.Time, _ []job.ID) (bool, error) {
		return !d.hosts.awaitsSource() || d.grid().Settled(now), nil
	})
}

func (d *daemon) afterFirstAnswers(h handler) handler {
	return func(w *response, r *http.Request) error {
		if err := d.awaitFirstAnswers(r.Context()); err != nil {
			return err
		}
		return h(w, r)
	}
}

func (d *daemon) getHosts(r *http.Request) ([]client.Host, error) {
	return read(r.Context(), d, func(now time.Time) ([]client.Host, error) {
		hosts := make([]client.Host, len(d.hosts.members))
		for i, s := range d.hosts.members {
			hosts[i] = d.showHost(now, s)
		}
		return hosts, nil
	})
}

// showHost describes a host as the caller's drivers find it. One who has none sees it by
// the configuration, and an admin as the user who fares best there does.
func (d *daemon) showHost(now time.Time, m roster.Member) client.Host {
	if d.caller == nil || d.tenants[d.caller.user()] != nil && d.caller.terms.Submit {
		return d.ownHost(now, m)
	}
	var witnesses []*tenant
	if d.caller.admin {
		witnesses = d.lodgers()
	}
	return describeHost(m, d.bestView(now, m, witnesses))
}

// ownHost describes a host as the caller's drivers find it, with the caller's pilots.
func (d *daemon) ownHost(now time.Time, m roster.Member) client.Host {
	v := d.grid().Site(now, m.Name)
	h := describeHost(m, v)
	h.RoundTripSeconds = d.grid().Described(m.Name).RoundTrip.Seconds()
	if c := v.Credential; c != nil {
		h.Credential = &client.Credential{Kind: string(c.Kind), Subject: c.Subject, ExpiresAt: instant(c.Expires.Local()), Warning: c.Warning(now)}
	}
	if sum := v.Pilots; sum != (scheduler.FleetSum{}) || pilotTerms(m.Pilots).Max > 0 && v.Health != scheduler.Unreachable {
		h.Pilots = &client.HostPilots{
			Queued: sum.Queued, Running: sum.Running, Slots: sum.Slots, FreeSlots: sum.Free, Trouble: v.PilotTrouble,
		}
		h.Slots, h.FreeSlots = capacity(h)
	}
	return h
}

// bestView returns a host as the tenant who fares best there finds it.
func (d *daemon) bestView(now time.Time, m roster.Member, tenants []*tenant) scheduler.SiteView {
	v := d.grid().Site(now, m.Name)
	v.Health, v.Trouble, v.Step = scheduler.Health(client.HostIdle), "", ""
	if m.Unreachable != "" {
		v.Health, v.Trouble = scheduler.Unreachable, m.Unreachable
	} else if d.engine.IsDrained(m.Name) {
		v.Health = scheduler.Drained
	}
	for i := 0; i < len(tenants) && v.Health != scheduler.Up; i++ {
		if theirs := d.engine.Grid(tenants[i].id).Site(now, m.Name); theirs.Health != scheduler.Unreachable {
			v = theirs
		}
	}
	return v
}

func (d *daemon) site(name string) (roster.Member, error) {
	if m, ok := d.hosts.member(name); ok {
		return m, nil
	}
	names, advice := make([]string, len(d.hosts.members)), "if you have just added it, run: gw reload"
	for i, s := range d.hosts.members {
		names[i] = s.Name
	}
	if near, ok := suggest.Nearest(name, names); ok {
		advice = "did you mean " + near + "?"
	}
	return roster.Member{}, &client.Error{Code: client.UnknownHost, Message: fmt.Sprintf("there is no site %q; %s", name, advice)}
}

func (d *daemon) postDrain(drained bool) func(*http.Request) (client.Host, error) {
	return func(r *http.Request) (h client.Host, err error) {
		err = d.change(r.Context(), func(now time.Time) error {
			site, err := d.site(r.PathValue("name"))
			if err != nil {
				return err
			}
			d.engine.Drain(now, site.Name, drained)
			h = d.showHost(now, site)
			return nil
		})
		return h, err
	}
}

func (d *daemon) postReconnect(r *http.Request) (h client.Host, err error) {
	name := r.PathValue("name")
	if err := d.awaitSources(r.Context()); err != nil {
		return h, err
	}
	var site roster.Member
	err = d.change(r.Context(), func(now time.Time) (err error) {
		if site, err = d.site(name); err != nil {
			return err
		}
		if site, _ = d.caller.memberFor(site); site.Unreachable != "" {
			return invalid(fmt.Errorf("%s: %s", name, site.Unreachable))
		}
		t, err := d.tenant()
		if err != nil {
			return err
		}
		t.drivers.Reconnect(name)
		d.grid().Expect(now, name)
		return nil
	})
	if err != nil {
		return h, err
	}
	err = d.watch(r.Context(), func(now time.Time, _ []job.ID) (bool, error) {
		h = d.ownHost(now, site)
		return h.State != client.HostConnecting, nil
	})
	return h, err
}

func describeHost(s roster.Member, v scheduler.SiteView) client.Host {
	h := client.Host{
		Name:       s.Name,
		Driver:     string(s.Driver),
		Priority:   s.Priority,
		State:      client.HostState(v.Health),
		Error:      v.Trouble,
		Step:       string(v.Step),
		Until:      instant(v.Until),
		Attributes: describeAttributes(v.Attributes),
		Queues:     make([]client.Queue, len(v.Queues)),
		Waiting:    v.Waiting,
		Running:    v.Running,
		UsedSlots:  v.Cores,
	}
	for i, q := range v.Queues {
		attributes := q.AllAttributes()
		h.Queues[i] = client.Queue{
			Name: q.Name, Slots: q.Slots, FreeSlots: q.Free, Attributes: describeAttributes(attributes),
			Denied: q.Denied, SpeedMeasured: q.Measured, Wait: describeWait(attributes),
		}
		h.Queues[i].Attributes[host.QueueFreeNodeCount] = client.Value{Number: float64(q.Free)}
	}
	for _, l := range s.Listings {
		h.Listings = append(h.Listings, client.Listing{Source: l.Source, At: l.At.Local(), Stale: l.Trouble, Interfaces: l.InterfaceTypes()})
	}
	h.Slots, h.FreeSlots = capacity(h)
	return h
}

// capacity returns a host's slots, and the most that are free in one queue.
// Queues may share nodes, so they do not add up. What is free in pilots does: to the
// batch system it is taken.
func capacity(h client.Host) (slots, free int) {
	for _, q := range h.Queues {
		if slots = max(slots, q.Slots); q.Denied == "" {
			free = max(free, q.FreeSlots)
		}
	}
	// What a source has published of the nodes is not what a plain login can use.
	plain := h.Driver == string(config.Local) || h.Driver == string(config.SSH)
	if !plain || len(h.Listings) == 0 {
		slots = max(slots, int(h.Attributes[host.NodeCount].Number))
	}
	switch p := h.Pilots; {
	case p == nil:
		return slots, free
	case plain:
		return slots + p.Slots, free + p.FreeSlots
	default:
		slots = max(slots, p.Slots) // its last report may be older than they are
		return slots, min(slots, free+p.FreeSlots)
	}
}

// describeWait gives the figures that expressions read, so that the two never differ.
func describeWait(a host.Attributes) *client.LearnedWait {
	expected, known := a[host.LearnedWait]
	if !known {
		return nil
	}
	return &client.LearnedWait{
		ExpectedSeconds: expected.Number, MedianSeconds: a[host.LearnedWaitMedian].Number,
		P90Seconds: a[host.LearnedWaitP90].Number, Samples: int(a[host.LearnedSamples].Number),
	}
}

func describeAttributes(a host.Attributes) map[string]client.Value {
	values := make(map[string]client.Value, len(a))
	for name, v := range a {
		values[name] = client.Value(v)
	}
	return values
}

func describeVerdicts(verdicts []scheduler.Verdict) []client.Match {
	matches := make([]client.Match, len(verdicts))
	// Beside the others, a forecast of no wait at all is one too.
	foreseen := slices.ContainsFunc(verdicts, func(v scheduler.Verdict) bool { return v.Forecast.Total() > 0 })
	for i, v := range verdicts {
		matches[i] = client.Match{Host: v.Site, Queue: v.Queue, Pilots: v.Pilot != "", Match: v.Match, Rank: v.Rank, Reason: v.Reason, FreeSlots: v.Free}
		if v.Match {
			matches[i].Score = new(client.SiteScore(v.Score))
		}
		if v.Match && foreseen {
			matches[i].Forecast = describeForecast(v.Forecast)
		}
	}
	return matches
}
