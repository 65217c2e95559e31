package config

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/gridwright/gridwright/internal/job"
)

// Everybody is the name of the entry that is for all users.
const Everybody = "*"

// A User is an entry of users. It has a Name or a Group, and sets those [Terms] that
// are not nil in it.
type User struct {
	Name, Group string

	Submit                         *bool
	Share                          *float64
	Priority                       *int
	MaxRunning, MaxQueued, MaxRate *int
	CoreHours, GPUHours            *float64
	BudgetPeriod                   *job.Period
	Sites                          []Access
}

// Terms are what the configuration grants one user. A limit of 0 is none.
type Terms struct {
	Submit bool
	// Share is above 0, and Priority below [job.Urgent].
	Share    float64
	Priority int
	// MaxRunning caps the user's jobs at sites, and MaxQueued the unfinished ones that are not.
	MaxRunning, MaxQueued int
	// MaxRate caps the user's requests in a second.
	MaxRate int
	// CoreHours and GPUHours, where not nil, are the budgets of one BudgetPeriod.
	CoreHours, GPUHours *float64
	BudgetPeriod        job.Period
	// Sites lists those that the user may use. If it is nil, they are all.
	Sites []Access
}

// TermsOf returns the terms of a shared daemon's user. Each is that of the user's own
// entry, or else of the first entry of one of the groups that sets it, or else of the
// entry for everybody, or else its default.
func (c *Config) TermsOf(name string, groups []string) Terms {
	return c.layer(Terms{MaxQueued: 10_000_000, MaxRate: 2000}, name, groups)
}

// OwnTerms is [Config.TermsOf] for the user of a personal daemon, who can crowd out no
// one and so has no limits but those that are written.
func (c *Config) OwnTerms(name string, groups []string) Terms {
	return c.layer(Terms{}, name, groups)
}

// layer lays a user's entries over the limits in t, from the weakest to the strongest.
func (c *Config) layer(t Terms, name string, groups []string) Terms {
	t.Submit, t.Share, t.BudgetPeriod = true, 5, job.Month
	for _, applies := range []func(*User) bool{
		func(u *User) bool { return u.Name == Everybody },
		func(u *User) bool { return u.Group != "" && slices.Contains(groups, u.Group) },
		func(u *User) bool { return u.Name != "" && u.Name == name },
	} {
		for i := range slices.Backward(c.Users) {
			if u := &c.Users[i]; applies(u) {
				t = u.over(t)
			}
		}
	}
	return t
}

func (u *User) over(t Terms) Terms {
	sites := u.Sites
	if sites == nil {
		sites = t.Sites
	}
	return Terms{
		Submit:       *cmp.Or(u.Submit, &t.Submit),
		Share:        *cmp.Or(u.Share, &t.Share),
		Priority:     *cmp.Or(u.Priority, &t.Priority),
		MaxRunning:   *cmp.Or(u.MaxRunning, &t.MaxRunning),
		MaxQueued:    *cmp.Or(u.MaxQueued, &t.MaxQueued),
		MaxRate:      *cmp.Or(u.MaxRate, &t.MaxRate),
		CoreHours:    cmp.Or(u.CoreHours, t.CoreHours),
		GPUHours:     cmp.Or(u.GPUHours, t.GPUHours),
		BudgetPeriod: *cmp.Or(u.BudgetPeriod, &t.BudgetPeriod),
		Sites:        sites,
	}
}

// SameAs reports whether two entries are for the same user or group.
func (u *User) SameAs(other User) bool { return u.Name == other.Name && u.Group == other.Group }

// title tells the entry from all others, in a message too.
func (u *User) title() string {
	if u.Group != "" {
		return "the group " + u.Group
	}
	return "the user " + u.Name
}

// fields takes the parser of the names in sites, which depends on the rest of the file.
func (u *User) fields(site parser[string]) []field {
	const most = 1_000_000_000
	return []field{
		one("name", &u.Name, userName),
		one("group", &u.Group, groupName),
		optional("submit", &u.Submit, boolean),
		optional("share", &u.Share, share),
		optional("priority", &u.Priority, between(0, job.Urgent-1)),
		optional("max_running", &u.MaxRunning, between(0, most)),
		optional("max_queued", &u.MaxQueued, between(0, most)),
		optional("max_rate", &u.MaxRate, between(0, most)),
		optional("core_hours", &u.CoreHours, decimalUpTo(most)),
		optional("gpu_hours", &u.GPUHours, decimalUpTo(most)),
		optional("budget_period", &u.BudgetPeriod, oneOf("period", job.Periods[:]...)),
		accessList("sites", &u.Sites, site),
	}
}

func (d *decoder) users(n *yaml.Node, site parser[string]) []User {
	var users []User
	lines := map[string]int{}
	for item := range d.items(n, "users", "name: alice") {
		u, ok := d.user(item, site)
		switch first, taken := lines[u.title()]; {
		case !ok:
		case taken:
			d.reportf(item, "%s already has an entry, on line %d; put the two together", u.title(), first)
		default:
			lines[u.title()], users = item.Line, append(users, u)
		}
	}
	return users
}

func (d *decoder) user(n *yaml.Node, site parser[string]) (u User, ok bool) {
	if _, ok = d.record(n, "an entry of users", u.fields(site)); ok && (u.Name == "") == (u.Group == "") {
		d.reportf(n, `an entry of users needs exactly one of name and group; write name: alice, group: physics, or name: "*" for everybody`)
		return u, false
	}
	return u, ok
}

// Logins returns the names of the users who have entries of their own.
func (c *Config) Logins() (names []string) {
	for _, u := range c.Users {
		if u.Name != "" && u.Name != Everybody {
			names = append(names, u.Name)
		}
	}
	return names
}
