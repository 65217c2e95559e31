package migration

import "github.com/gridwright/gridwright/internal/job"

// User moves an attempt as its user asked: to the named site, or with no name to
// the best other one. A queue that would start it soon comes before a better rank.
func User(a Attempt, site string, offers []Offer) (Decision, bool) {
	allowed := func(o Offer) bool { return o.Site != a.Site && (site == "" || o.Site == site) }
	to, ok := best(offers, byRank, func(o Offer) bool { return allowed(o) && o.startsWithin(soon) })
	if !ok {
		to, ok = best(offers, byWait, allowed)
	}
	return Decision{job.ReasonUser, to, "its user moved it"}, ok
}

// Drain moves an attempt off a drained site, unless that would throw work away.
func Drain(a Attempt, offers []Offer) (Decision, bool) {
	if a.Running && !a.Template.Checkpoints() {
		return Decision{}, false
	}
	d, ok := User(a, "", offers)
	d.Why = "its site was drained"
	return d, ok
}
