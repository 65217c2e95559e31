package scheduler

import "time"

// An Offer is a queue that matches a class, and has room for one of its jobs.
type Offer struct {
	Choice
	// Batch is set if the job would have to pass a batch system, and Idle if that
	// shows the cores for it.
	Batch, Idle bool
}

// Offers returns where a job that is already at a site could go instead, in the
// order of the configuration. It keeps nothing free. No pilot is sent for such a job, so the
// batch queues are open to it.
func (g *Grid) Offers(now time.Time, c *Class) (offers []Offer) {
	for _, q := range g.openQueues(now) {
		f, r := c.fit(q), c.need.Resources
		// A site's pilots come before its own queues, and are the better offer.
		if last := len(offers) - 1; !f.match || last >= 0 && offers[last].Pilot != "" && offers[last].Site == q.site.Name && q.crew == nil {
			continue
		}
		if q.crew == nil && q.obstacle(now, r) == none {
			offers = append(offers, Offer{candidate{queue: q, rank: f.rank}.choice(0), q.site.Batch, q.hasIdle(r.Cores)})
		} else if q.crew != nil {
			if p := roomIn(q.crew.free, now, r, c.need.span(0)); p != nil {
				offers = append(offers, Offer{Choice: candidate{queue: q, pilot: p, rank: f.rank}.choice(0), Idle: true})
			}
		}
	}
	for i := range offers {
		offers[i].Among = len(offers)
	}
	return offers
}

// Rank returns the class's rank of a queue as it is now, if the queue is known.
func (g *Grid) Rank(c *Class, p Place) (float64, bool) {
	s := g.site(p.Site)
	for q := range s.places {
		if flyer := s.fleet.byID[p.Pilot]; p.Pilot == "" && q.crew == nil && q.name == p.Queue || flyer != nil && flyer.queue == q {
			q.update()
			return c.rank.Value(q.scope), true
		}
	}
	return 0, false
}
