package child

import (
	"errors"
	"fmt"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad"
)

// freeReports is how many of an attempt's reports do not count against the child's rate.
// The daemon has asked for them, so it sets their pace.
const freeReports = 12

// books hold what a child has been told, and so what it may say.
type books struct {
	commands uint64
	// sites keeps those that have left too, of which news may still be on its way.
	sites    map[string]*site
	attempts map[job.Token]*attempt
}

type site struct {
	// config is nil unless the latest change had the site.
	config *mad.Site
	// outage is set if the latest news of it was bad.
	outage *host.Outage
	// renewed is the number of the latest command that had the site set up afresh.
	renewed uint64
}

type attempt struct {
	site    string
	job     job.ID
	stages  []job.Stage
	reports int
}

func newBooks() books { return books{sites: map[string]*site{}, attempts: map[job.Token]*attempt{}} }

func (b *books) site(name string) *site {
	if b.sites[name] == nil {
		b.sites[name] = &site{}
	}
	return b.sites[name]
}

func (b *books) order(o job.Order) {
	switch {
	case o.Verb == job.Run && b.attempts[o.Token] == nil:
		b.site(o.Site)
		b.attempts[o.Token] = &attempt{site: o.Site, job: o.Work.Variables.JobID, stages: o.Work.Stages}
	case o.Verb == job.Forget:
		delete(b.attempts, o.Token)
	}
}

// change notes the next command, which is ch, and returns the sites that it sets up afresh.
func (b *books) change(ch mad.Change) (fresh []string) {
	configs := make(map[string]*mad.Site, len(ch.Sites))
	for _, c := range ch.Sites {
		if s := b.site(c.Site); ch.Renews(c, s.config, s.outage) {
			fresh = append(fresh, c.Site)
			b.renew(c.Site)
		}
		configs[c.Site] = &c
	}
	for name, s := range b.sites {
		s.config = configs[name]
	}
	return fresh
}

// renew notes that the next command sets a site up afresh.
func (b *books) renew(name string) {
	if s := b.sites[name]; s != nil {
		s.outage, s.renewed = nil, b.commands+1
	}
}

// A standing is what the books make of an event.
type standing struct {
	// current is not set on news that the daemon's later commands have overtaken.
	current bool
	// free is set on a report that costs the child nothing.
	free   bool
	stages []job.Stage
}

// hear fails for news that no commands could have led to.
func (b *books) hear(n news) (standing, error) {
	s := b.sites[n.Site]
	if s == nil {
		return standing{}, fmt.Errorf("it tells of the site %.64q, which it was not given", n.Site)
	}
	if n.Pilots != nil { // whole news follows each set-up, so none is too old
		if n.Report != nil || n.Host != nil || n.Outage != nil {
			return standing{}, errors.New("it tells of pilots and more at once")
		}
		return standing{current: true}, nil
	}
	if n.Report == nil {
		current := n.Begun >= s.renewed
		if current {
			s.outage = n.Outage
		}
		return standing{current: current}, nil
	}
	switch a := b.attempts[n.Report.Token]; {
	case n.Host != nil || n.Outage != nil:
		return standing{}, errors.New("it tells of an attempt and a site at once")
	case a == nil: // it may have crossed the order to forget
		return standing{}, nil
	case a.site != n.Site || a.job != n.Report.Job:
		return standing{}, fmt.Errorf("it takes the attempt %s for another job's, or another site's", n.Report.Token)
	default:
		a.reports++
		return standing{current: true, free: a.reports <= freeReports, stages: a.stages}, nil
	}
}
