package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/migration"
	"github.com/gridwright/gridwright/scheduler"
)

// Terms are what the configuration grants a user. A limit of 0 is none.
type Terms struct {
	// Share is above 0.
	Share    float64
	Priority int
	// MaxRunning caps the attempts at sites, and MaxQueued the unfinished jobs that have none.
	MaxRunning, MaxQueued int
	Budget                Budget
}

// A user is all that the engine keeps apart for each.
type user struct {
	id              job.UID
	terms           Terms
	grid            *scheduler.Grid
	lines           lines
	singles, arrays roll
	// Of counts, only the statuses of unfinished jobs mean anything.
	counts  counts
	meter   meter
	bailiff bailiff

	paces    map[scheduler.Place]migration.Pace
	absences map[string]absence
	// taughtAt is when the grid's lessons were last stored.
	taughtAt time.Time
}

func (e *Engine) user(id job.UID) *user {
	i, found := slices.BinarySearchFunc(e.users, id, func(u *user, id job.UID) int { return cmp.Compare(u.id, id) })
	if !found {
		e.users = slices.Insert(e.users, i, &user{
			id:       id,
			terms:    Terms{Share: 1},
			grid:     e.pool.NewGrid(),
			lines:    newLines(&e.ranking),
			paces:    map[scheduler.Place]migration.Pace{},
			absences: map[string]absence{},
		})
	}
	return e.users[i]
}

// Grid returns a user's picture of the sites. The caller configures it and passes on
// their descriptions, but tells of outages through [Engine.Lose] and [Engine.Disconnect].
func (e *Engine) Grid(id job.UID) *scheduler.Grid { return e.user(id).grid }

// SetTerms sets what a user may do. Jobs that are at sites stay, unless a budget is used up.
func (e *Engine) SetTerms(o Owner, t Terms) {
	u := e.user(o.User())
	u.terms, u.meter.Owner = t, o
}

func (u *user) unfinished() int { return u.counts.sum(waiting, stranded) }

// atLimit reports whether the user may have no more attempts at sites.
func (u *user) atLimit() bool {
	return u.terms.MaxRunning > 0 && u.meter.attempts >= u.terms.MaxRunning
}

// whyLimited says which of the user's own limits keeps a job from any site, or returns "".
func (u *user) whyLimited(now time.Time, r job.Resources) string {
	if u.atLimit() {
		return fmt.Sprintf("its user's max_running of %d is reached", u.terms.MaxRunning)
	}
	return u.whyUnaffordable(now, r)
}

// A UserView is how one user stands.
type UserView struct {
	Owner Owner
	Terms Terms
	// Tally counts the unfinished jobs, and Cores is what those at sites take.
	Tally Tally
	Cores int
	// Used is the core-seconds that count against the share.
	Used float64
	// Spent is what has gone of the budgets, which start afresh at Until unless that is zero.
	Spent Amount
	Until time.Time
}

// Users describes, by rising ID, all who have had jobs or terms.
func (e *Engine) Users(now time.Time) (views []UserView) {
	for _, u := range e.users {
		if u.meter.Owner != (Owner{}) {
			views = append(views, e.User(now, u.id))
		}
	}
	return views
}

// User describes one user.
func (e *Engine) User(now time.Time, id job.UID) UserView {
	u := e.user(id)
	unfinished := u.counts
	clear(unfinished[succeeded:])
	spent, until := u.meter.spent(now, u.terms.Budget.Period)
	return UserView{
		Owner: u.meter.Owner, Terms: u.terms, Tally: unfinished.tally(), Cores: u.meter.cores,
		Used: u.meter.used(now, e.ranking.policy.ShareHalfLife), Spent: spent.plus(1, u.meter.live(now)), Until: until,
	}
}
