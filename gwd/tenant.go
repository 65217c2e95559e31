package gwd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/passwd"
	"github.com/gridwright/gridwright/mad"
	"github.com/gridwright/gridwright/scheduler"
)

// A personal daemon has one tenant for as long as it runs. A shared one has a tenant for
// each user who has unfinished jobs or pilots or has lately asked for one, and makes another
// if their drivers die, just as a restart of the daemon would.

// A tenant is one life of a user's drivers. Only account and drivers may be read outside
// the loop.
type tenant struct {
	id      job.UID
	account passwd.Account
	drivers drivers
	since   time.Time

	// described holds the latest word of each site's driver.
	described map[string]*host.Host
	// The sites as the scheduler and the drivers last got them.
	terms []scheduler.Terms
	sites []mad.Site
}

// A stray is a site that was out of reach when one of a user's attempts there was given up.
// That may run on until the user's drivers reach the site again.
type stray struct {
	user job.UID
	site string
}

// An outage is a user's time without drivers, after those have died.
type outage struct {
	cause error
	until time.Time
	pause time.Duration
}

func (o outage) refusal(user string) error {
	return unavailable("the drivers of %s have ended, and are about to start again: %v", user, o.cause)
}

// tenant returns the caller's.
func (d *daemon) tenant() (*tenant, error) {
	if t := d.tenants[d.caller.user()]; t != nil {
		return t, nil
	}
	return nil, d.outages[d.caller.user()].refusal(d.caller.Name)
}

const (
	// idleTenant is how long the drivers of a user with no jobs outlast their last request.
	idleTenant = 5 * time.Minute
	// tenantReview is the time between looks at the users' accounts.
	tenantReview = time.Minute
	// Drivers that keep dying are started after ever longer pauses.
	firstRestart, slowestRestart = 100 * time.Millisecond, 30 * time.Second
)

func sameRights(a, b passwd.Account) bool {
	return a.Name == b.Name && a.Home == b.Home && slices.Equal(a.Groups, b.Groups)
}

// lodge returns a user's tenant, and makes one if need be. It is called outside the loop.
func (d *daemon) lodge(ctx context.Context, c *caller) (*tenant, error) {
	if t := d.guests.of(c.user()).tenant.Load(); t != nil && sameRights(t.account, c.Account) {
		return t, nil
	}
	return read(ctx, d, func(now time.Time) (*tenant, error) { return d.enrol(now, c.Account) })
}

// lodgeOwner is [daemon.lodge] for a user who need not be the caller.
func (d *daemon) lodgeOwner(ctx context.Context, id job.UID) (*tenant, error) {
	if !d.shared {
		return d.guests.of(job.Self).tenant.Load(), nil
	}
	account, err := d.accounts.ByUID(ctx, int(id))
	if err != nil {
		return nil, fmt.Errorf("look up user %d: %w", id, err)
	}
	return d.lodge(ctx, d.callerFor(account))
}

// enrol starts a user's drivers, unless they run with the account's rights. It is called
// between steps, since the orders that it repeats must have been stored.
func (d *daemon) enrol(now time.Time, account passwd.Account) (*tenant, error) {
	id := d.callerFor(account).user()
	switch t, o := d.tenants[id], d.outages[id]; {
	case t != nil && sameRights(t.account, account):
		return t, nil
	case t != nil:
		d.evict(now, t)
	case now.Before(o.until):
		return nil, o.refusal(account.Name)
	}
	t := &tenant{id: id, account: account, since: now, described: map[string]*host.Host{}}
	t.drivers = d.startDrivers(t)
	d.tenants[id] = t
	delete(d.owed, id)
	g := d.guests.of(id)
	if variables := g.credentials.Load(); variables != nil {
		t.drivers.SetCredentials(*variables)
	}
	if err := d.carryOut(d.engine.Reissue(id)); err != nil {
		d.evict(now, t)
		return nil, err
	}
	d.furnish(now, t, true)
	g.tenant.Store(t)
	d.inbox.poke() // for the timers that wait for the sites
	return t, nil
}

// evict ends a tenant's drivers. The user's jobs at sites go on.
func (d *daemon) evict(now time.Time, t *tenant) {
	delete(d.tenants, t.id)
	d.guests.of(t.id).tenant.Store(nil)
	d.engine.Grid(t.id).Configure(now, nil)
	d.engine.Disconnect(t.id)
	d.closing.Go(t.drivers.Close)
}

// mourn takes the news that a tenant's drivers have died.
func (d *daemon) mourn(now time.Time, t *tenant, cause error) {
	d.log.Warn("drivers ended", "user", t.account.Name, "cause", cause)
	d.evict(now, t)
	var pause time.Duration
	if last, ok := d.outages[t.id]; ok && now.Sub(t.since) < slowestRestart {
		pause = min(max(2*last.pause, firstRestart), slowestRestart)
	}
	d.outages[t.id], d.owed[t.id] = outage{cause, now.Add(pause), pause}, true
	time.AfterFunc(pause, func() { poke(d.review) })
}

// owe has drivers started for a user, even one whose jobs have all ended.
func (d *daemon) owe(id job.UID) {
	if !d.owed[id] {
		d.owed[id] = true
		poke(d.review)
	}
}

// lodgers returns the tenants by rising ID.
func (d *daemon) lodgers() (tenants []*tenant) {
	for _, id := range slices.Sorted(maps.Keys(d.tenants)) {
		tenants = append(tenants, d.tenants[id])
	}
	return tenants
}

// keepTenants has drivers run for the users who need them, and for no others. It runs
// beside the loop, since a directory of accounts may be slow to answer.
func (d *daemon) keepTenants(ctx context.Context) {
	for ticks := time.Tick(tenantReview); ; {
		needed, _ := read(ctx, d, func(now time.Time) ([]job.UID, error) { return d.evictIdle(now), nil }) // it fails only at the end
		for _, id := range needed {
			d.keepTenant(ctx, id)
		}
		select {
		case <-ticks:
		case <-d.review:
		case <-ctx.Done():
			return
		}
	}
}

func (d *daemon) keepTenant(ctx context.Context, id job.UID) {
	_, err := d.lodgeOwner(ctx, id)
	if err != nil && ctx.Err() == nil && !errors.Is(err, client.Unavailable) && !errors.Is(err, errStopping) {
		d.log.Warn("a user's jobs wait for their account", "uid", id, "error", err)
	}
	if errors.Is(err, passwd.ErrUnknown) {
		_ = d.between(ctx, func() error { // it fails only at the end
			delete(d.owed, id)
			if t := d.tenants[id]; t != nil {
				d.evict(time.Now(), t)
			}
			return nil
		})
	}
}

// evictIdle returns the users who need drivers.
func (d *daemon) evictIdle(now time.Time) (busy []job.UID) {
	for _, u := range d.engine.Users(now) {
		id := u.Owner.User()
		if t := d.tenants[id]; u.Tally.Total > 0 || d.owed[id] || t != nil && (d.hasStrays(t) || len(d.pilotsOf(now, t)) > 0) {
			busy = append(busy, id)
		} else if t != nil && now.Sub(t.since) >= idleTenant && d.guests.of(id).vacate(now, idleTenant) {
			d.evict(now, t)
		}
	}
	return busy
}

func (d *daemon) hasStrays(t *tenant) bool {
	return slices.ContainsFunc(t.sites, func(s mad.Site) bool { return d.strays[stray{t.id, s.Site}] })
}

// pilotsOf returns a tenant's pilots that have not ended, by the sites that have any.
func (d *daemon) pilotsOf(now time.Time, t *tenant) map[string][]scheduler.PilotView {
	bySite := map[string][]scheduler.PilotView{}
	for _, s := range t.sites {
		if pilots := living(d.engine.Grid(t.id).Fleet(now, s.Site).Pilots); len(pilots) > 0 {
			bySite[s.Site] = pilots
		}
	}
	return bySite
}

// closeTenants ends all drivers, once the loop has ended.
func (d *daemon) closeTenants() {
	for _, t := range d.tenants {
		d.closing.Go(t.drivers.Close)
	}
	d.closing.Wait()
}
