package gwd

import (
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/job"
)

// What one user may take of a shared daemon at once.
const (
	maxRequests    = 512
	maxConnections = 2 * maxRequests
	// maxLarge bounds the requests of more than largeRequest bytes.
	maxLarge     = 4
	largeRequest = 1 << 20
	// maxBody is the most that one may have. It takes several times that in memory.
	maxBody = 64 << 20
	// maxHeaders bounds the bytes of their lines and headers, which are read before any
	// other limit can apply.
	maxHeaders = maxLarge * maxHeader
	// A user's calls may take one part in loopShare of the loop's time, and run ahead of
	// that by loopCredit. So however dear one user's requests are, the rest get their turns.
	loopShare  = 2
	loopCredit = 200 * time.Millisecond
)

// A guest is what the server keeps of a user from one request to the next.
type guest struct {
	// tenant is set, by the loop, while the user's drivers run.
	tenant      atomic.Pointer[tenant]
	credentials atomic.Pointer[[]string]
	// refreshing is held while credentials is merged with a request's.
	refreshing  sync.Mutex
	connections atomic.Int32
	headerBytes atomic.Int64
	// paidUntil is when the time that the user's calls have taken will have been their
	// fair part. It belongs to the loop.
	paidUntil time.Time

	mu          sync.Mutex
	limiter     *rate.Limiter
	open, large int
	// seen is the end of the last request.
	seen time.Time
}

// guests holds one for each user who has called or has jobs.
type guests struct {
	mu    sync.Mutex
	byUID map[job.UID]*guest
}

func (gs *guests) of(id job.UID) *guest {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if gs.byUID[id] == nil {
		gs.byUID[id] = new(guest)
	}
	return gs.byUID[id]
}

// arrive counts a request of so many bytes, which is -1 if that is not known, until leave
// is called. It refuses one that is past the caller's limits.
func (g *guest) arrive(now time.Time, c *caller, bytes int64) (leave func(), err error) {
	large := 0
	if bytes < 0 || bytes > largeRequest {
		large = 1
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	switch limit := c.terms.MaxRate; {
	case c.owner.Shared && g.open == maxRequests:
		return nil, limited("%s has %d requests open, which is the limit; wait for many jobs in one", c.Name, maxRequests)
	case c.owner.Shared && g.large+large > maxLarge:
		return nil, limited("%s has %d requests of over %d MiB open, which is the limit; send them one after another", c.Name, maxLarge, largeRequest>>20)
	case limit > 0 && !g.allow(now, limit):
		return nil, limited("%s has made more than the max_rate of %d requests a second; slow down, or submit many jobs as one array", c.Name, limit)
	}
	g.open, g.large = g.open+1, g.large+large
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.open, g.large, g.seen = g.open-1, g.large-large, time.Now()
	}, nil
}

func (g *guest) allow(now time.Time, limit int) bool {
	const leastBurst = 10 // more than one command makes
	if g.limiter == nil || g.limiter.Limit() != rate.Limit(limit) {
		g.limiter = rate.NewLimiter(rate.Limit(limit), max(2*limit, leastBurst))
	}
	return g.limiter.AllowN(now, 1)
}

// idle returns the time since the user last had a request open.
func (g *guest) idle(now time.Time) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open > 0 {
		return 0
	}
	return now.Sub(g.seen)
}

// vacate takes the tenant away from a guest who has been idle for a time, and reports
// whether it has. A request that comes later finds none, and has another made.
func (g *guest) vacate(now time.Time, after time.Duration) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open > 0 || now.Sub(g.seen) < after {
		return false
	}
	g.tenant.Store(nil)
	return true
}

// owes returns how long the user's next call must wait for the loop.
func (g *guest) owes(now time.Time) time.Duration {
	return g.paidUntil.Sub(now.Add(loopShare * loopCredit))
}

func (g *guest) charge(from, to time.Time) {
	if g.paidUntil.Before(from) {
		g.paidUntil = from
	}
	g.paidUntil = g.paidUntil.Add(loopShare * to.Sub(from))
}

// takeCredentials passes a request's credential variables on to its user's drivers. That
// there are none is news too, to drivers that wait for those which a restart has lost.
func (g *guest) takeCredentials(given home.Credentials) {
	g.refreshing.Lock()
	defer g.refreshing.Unlock()
	var held []string
	if last := g.credentials.Load(); last != nil {
		held = *last
	}
	held = given.Over(held)
	g.credentials.Store(&held)
	if t := g.tenant.Load(); t != nil {
		t.drivers.SetCredentials(held)
	}
}
