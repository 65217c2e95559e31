package mad

import (
	"reflect"

	"github.com/gridwright/gridwright/internal/host"
)

// Configure sets the sites, and returns the names of those that it sets up
// afresh: the new, the changed, and those that were down. A site that is left out
// stays connected until its attempts are over.
func (s *Set) Configure(sites []Site) (fresh []string) {
	return s.Apply(Change{Sites: sites, Asked: true})
}

// Amend is [Set.Configure] for a change that the user did not make, such as a discovery.
// The sites that are down keep their pauses.
func (s *Set) Amend(sites []Site) (fresh []string) { return s.Apply(Change{Sites: sites}) }

// A Change is a call of [Set.Configure] or [Set.Amend] as a value.
type Change struct {
	Sites []Site `json:"sites"`
	// Asked is set if the user has made it.
	Asked bool `json:"asked,omitempty"`
	// Fresh names the sites that are to be set up afresh in any case.
	Fresh map[string]bool `json:"fresh,omitempty"`
}

// Renews reports whether the change has c, one of its sites, set up afresh. was is the
// site as it is in use, or nil, and outage is the latest news of it if that was bad.
func (ch Change) Renews(c Site, was *Site, outage *host.Outage) bool {
	// For want of one credential a whole directory's sites are paused, and each resumes by itself.
	down := outage != nil && (!c.OnDemand || outage.Step != host.StepCredential)
	return was == nil || ch.Fresh[c.Site] || ch.Asked && down || !reflect.DeepEqual(c, *was)
}

// Apply makes a change, and returns the names of the sites that it sets up afresh.
func (s *Set) Apply(ch Change) (fresh []string) {
	if ch.Asked {
		s.forgetRefusals()
	}
	named := make(map[string]bool, len(ch.Sites))
	for _, c := range ch.Sites {
		named[c.Site] = true
	}
	s.each(func(old *site) {
		if !named[old.name] {
			old.retire()
		}
	})
	for _, c := range ch.Sites {
		if s.site(c.Site).configure(c, ch) {
			fresh = append(fresh, c.Site)
		}
	}
	return fresh
}
