package gwd

import (
	"net/http"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/metrics"
	"github.com/gridwright/gridwright/internal/engine"
)

func (d *daemon) getMetrics() handler {
	var survey probe[metrics.State]
	serve := d.metrics.Handler(func() metrics.State {
		s, _ := survey.ask(d, d.gauge) // with no answer it is not healthy, and the rest still tells
		s.Store, s.WaitingHooks = d.home.Store(), d.store.WaitingNotices()
		return s
	}, d.log.Logger)
	return func(w *response, r *http.Request) error {
		serve.ServeHTTP(w, r)
		return nil
	}
}

// gauge copies what a scrape needs of the loop, all of which but the pilots is running totals.
func (d *daemon) gauge(now time.Time) metrics.State {
	s := metrics.State{Healthy: d.paused() == ""}
	for _, v := range d.engine.Users(now) {
		u := metrics.User{Name: v.Owner.Name, Jobs: client.Tally(v.Tally), Usage: v.Used}
		if limit := v.Terms.Budget.Cores; limit != nil {
			u.Budgets = append(u.Budgets, metrics.Budget{Resource: metrics.Core, Limit: *limit, Spent: v.Spent.Cores})
		}
		if limit := v.Terms.Budget.GPUs; limit != nil {
			u.Budgets = append(u.Budgets, metrics.Budget{Resource: metrics.GPU, Limit: *limit, Spent: v.Spent.GPUs})
		}
		s.Users = append(s.Users, u)
	}
	tenants := d.lodgers()
	pilots := d.countPilots(now, tenants)
	for _, m := range d.hosts.members {
		v := d.bestView(now, m, tenants)
		site := metrics.Site{Name: m.Name, State: client.HostState(v.Health), UsedSlots: v.Cores, Waiting: v.Waiting, Running: v.Running, Pilots: pilots[m.Name]}
		for _, q := range v.Queues {
			site.Slots, site.Free = site.Slots+q.Slots, site.Free+q.Free
		}
		s.Sites = append(s.Sites, site)
	}
	return s
}

// countPilots counts the tenants' pilots by state, for each site that has or asks for some.
func (d *daemon) countPilots(now time.Time, tenants []*tenant) map[string]map[client.PilotState]int {
	counts := map[string]map[client.PilotState]int{}
	for _, m := range d.hosts.members {
		if m.Pilots != nil {
			counts[m.Name] = map[client.PilotState]int{}
		}
	}
	for _, t := range tenants {
		for site, pilots := range d.pilotsOf(now, t) {
			if counts[site] == nil {
				counts[site] = map[client.PilotState]int{}
			}
			for _, p := range pilots {
				counts[site][client.PilotState(p.State)]++
			}
		}
	}
	return counts
}

// count adds a step, which has just been stored, to the metrics.
func (d *daemon) count(r engine.Records, began, stepped time.Time) {
	d.metrics.Stepped(stepped.Sub(began))
	if !r.Empty() {
		d.metrics.Committed(time.Since(stepped))
	}
	for _, e := range r.Ended {
		a := e.Attempt
		_, ran, _ := a.Times(a.EndedAt)
		d.metrics.AttemptEnded(e.Submission.Owner.Name, a.Site, a.Reason(), float64(a.Resources.Cores)*ran.Seconds())
	}
}
