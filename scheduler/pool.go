package scheduler

// A Pool keeps the books that all users share: what their jobs take of each site, and
// which sites are closed. All else is each user's own, in a [Grid], since a site that
// fails or refuses one account may well serve another.
type Pool struct {
	policy SitePolicy
	sites  map[string]*commons

	// round counts the cycles. sentTo names the sites that have got jobs in this one, and
	// keeping holds the queues that have kept room.
	round   int
	sentTo  []string
	keeping []*queue
}

// commons are the shared books of one site.
type commons struct {
	// usage leaves out piloted, which the batch system knows nothing of.
	usage
	piloted usage
	// pilots is the sum of each user's claim.
	pilots  int
	drained bool
	queues  map[string]*crowd
}

// A crowd is all users' jobs in one queue.
type crowd struct {
	usage
	// changes counts those to usage.
	changes int
	// loads counts the users who have one here.
	loads int
	// claims is the sum of each user's claim.
	claims usage
}

// NewPool returns a pool with no sites, and the default policy.
func NewPool() *Pool {
	return &Pool{policy: SitePolicy{Weights: SiteScore{Priority: 1, Rank: 1}, MaxBan: longestBan}, sites: map[string]*commons{}}
}

// SetPolicy sets how sites are put in order.
func (p *Pool) SetPolicy(policy SitePolicy) { p.policy = policy }

// NewGrid returns one user's picture of the pool, with no sites yet.
func (p *Pool) NewGrid() *Grid { return &Grid{pool: p, byName: map[string]*site{}} }

// Drain closes a site to jobs, or opens it again.
func (p *Pool) Drain(name string, drained bool) { p.site(name).drained = drained }

// NewCycle starts a round of picks, which the caller makes for its most urgent
// jobs first. Room that is freed during one may go unseen until the next.
func (p *Pool) NewCycle() {
	for _, q := range p.keeping {
		q.release()
	}
	clear(p.keeping)
	p.round, p.sentTo, p.keeping = p.round+1, p.sentTo[:0], p.keeping[:0]
}

func (p *Pool) site(name string) *commons {
	if p.sites[name] == nil {
		p.sites[name] = &commons{queues: map[string]*crowd{}}
	}
	return p.sites[name]
}

// join returns the crowd of a queue, for a new load.
func (c *commons) join(name string) *crowd {
	if c.queues[name] == nil {
		c.queues[name] = new(crowd)
	}
	c.queues[name].loads++
	return c.queues[name]
}

func (c *commons) leave(name string) {
	if c.queues[name].loads--; c.queues[name].loads == 0 {
		delete(c.queues, name)
	}
}
