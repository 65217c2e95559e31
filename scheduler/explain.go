package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// A Verdict is what one queue makes of a class.
type Verdict struct {
	Place
	// Match reports whether the queue could ever run the class's jobs.
	Match bool
	Rank  float64
	// Reason says why it does not match, or has no room. It is empty if a job
	// could go there now.
	Reason string
	Free   int
	// Score is that of a match, among all that match.
	Score SiteScore
	// Forecast is set on a match if history has a say.
	Forecast Forecast
}

// unmet begins the reason of a queue that fails a job's requirements.
const unmet = "REQUIREMENTS: "

// Explain returns a verdict for each queue, and one with no queue for each site
// that has told of none. typical is how long the like of the class's jobs have run, or 0.
func (g *Grid) Explain(now time.Time, c *Class, typical time.Duration) []Verdict {
	var verdicts []Verdict
	shun, span := g.shunned(now, c), c.need.span(typical)
	var matches []candidate
	for _, q := range g.queues() {
		if f := c.fit(q); f.match && q.site.Unreachable == "" && q.shown() {
			matches = append(matches, candidate{queue: q, rank: f.rank})
		}
	}
	field := g.fieldOf(now, matches)
	for _, s := range g.sites {
		if len(s.queues) == 0 {
			reason := cmp.Or(s.view(now).Complaint(now), "the site has no queues")
			verdicts = append(verdicts, Verdict{Place: Place{Site: s.Name}, Reason: reason})
		}
		for q := range s.places {
			// Beside pilots that run, the batch queue's verdict says all about those to come.
			if f := &s.fleet; !q.shown() || q == f.prospect && f.sum().Running > 0 && c.fit(f.target).match && (f.diverts(c, span) || !f.covers(c, span)) {
				continue
			}
			v := c.verdict(now, q, span)
			if v.Match && s.Unreachable == "" {
				v.Score = field.score(s, v.Rank)
			}
			if v.Match && s == shun {
				v.Reason = "the job has just left this site"
			}
			verdicts = append(verdicts, v)
		}
	}
	return verdicts
}

// shown leaves out the crews of pilots that have all gone.
func (q *queue) shown() bool { return !q.vacant() || q == q.site.fleet.prospect && q.site.fleet.able }

// suits reports whether q could ever run the class's jobs.
func (c *Class) suits(q *queue, span time.Duration) bool {
	if f := &q.site.fleet; q == f.prospect {
		return f.covers(c, span)
	}
	longEnough := func(p *flyer) bool { return p.Granted.Walltime == 0 || span <= p.Granted.Walltime.Duration() }
	return c.fit(q).match && (q.crew == nil || slices.ContainsFunc(q.crew.members, longEnough))
}

func (c *Class) verdict(now time.Time, q *queue, span time.Duration) Verdict {
	q.update()
	v := Verdict{Place: q.place(), Match: c.suits(q, span), Rank: c.rank.Value(c.scope(q)), Free: q.free()}
	switch fleet, r := &q.site.fleet, c.need.Resources; {
	case v.Match && (q == fleet.prospect || q.batch() && fleet.diverts(c, span)):
		v.Reason = q.site.outlook(now)
	case v.Match && q.crew != nil:
		v.Reason = q.describe(now, cmp.Or(q.barrier(now), q.crew.obstacle(now, r, span)), r)
	case v.Match:
		v.Reason = q.describe(now, q.obstacle(now, r), r)
	case !c.requirements.Match(c.scope(q)):
		v.Reason = unmet + c.requirements.Unmet(c.scope(q))
	default:
		v.Reason = cmp.Or(q.misfit(c.need), "the site's pilots are too short for the job, or land on nodes that do not suit it")
	}
	return v
}

// Matches reports whether any known queue could ever run the class's jobs.
func (g *Grid) Matches(c *Class) bool { return slices.ContainsFunc(g.queues(), c.mayUse) }

func (c *Class) mayUse(q *queue) bool {
	return q.site.Unreachable == "" && q.shown() && c.suits(q, c.need.span(0))
}

// BatchSites names the open sites whose batch queues could run the class's jobs.
func (g *Grid) BatchSites(c *Class) (names []string) {
	for _, q := range g.queues() {
		if q.batch() && !q.site.all.drained && c.mayUse(q) && !slices.Contains(names, q.site.Name) {
			names = append(names, q.site.Name)
		}
	}
	return names
}

// Waits says in a line why the class's jobs are not at a site. typical is as for [Grid.Explain].
func (g *Grid) Waits(now time.Time, c *Class, typical time.Duration) string {
	why, _ := g.Diagnose(now, c, typical)
	return why
}

// Diagnose is [Grid.Waits] with the trouble, if that is more than a wait for room.
func (g *Grid) Diagnose(now time.Time, c *Class, typical time.Duration) (string, job.Trouble) {
	verdicts := g.Explain(now, c, typical)
	matching := slices.DeleteFunc(slices.Clone(verdicts), func(v Verdict) bool { return !v.Match || g.site(v.Site).Unreachable != "" })
	switch {
	case len(verdicts) == 0:
		return "no site is configured", job.TroubleUnmatched
	case !g.Settled(now) && c.need.Rank != "",
		len(matching) == 0 && slices.ContainsFunc(g.sites, func(s *site) bool { return s.link == linkConnecting }):
		return "waiting for the sites' first answers; see gw host", ""
	case len(matching) == 0:
		// The likeliest reasons come first: a match that is out of reach, a queue that meets the
		// requirements and lacks something else, a site that could not be asked.
		order := func(v Verdict) int {
			return slices.Index([]bool{v.Match, v.Queue != "" && !strings.HasPrefix(v.Reason, unmet), v.Queue == "", true}, true)
		}
		slices.SortStableFunc(verdicts, func(a, b Verdict) int { return order(a) - order(b) })
		if slices.ContainsFunc(verdicts, func(v Verdict) bool { return v.Match }) {
			return "no host that matches can be reached: " + summarize(verdicts), job.TroubleOutage
		}
		return "no host matches: " + summarize(verdicts), job.TroubleUnmatched
	case slices.ContainsFunc(matching, func(v Verdict) bool { return v.Reason == "" }):
		return "waiting behind other jobs", ""
	}
	why := "waiting for room: " + summarize(matching)
	for _, v := range matching {
		if h := g.site(v.Site).health(now); !h.Out() && h != Drained {
			return why, ""
		}
	}
	return why, job.TroubleOutage
}

// summarize gives the first few verdicts in words.
func summarize(verdicts []Verdict) string {
	const shown = 2
	// The queues of a site that is out of order all say the same.
	verdicts = slices.CompactFunc(verdicts, func(a, b Verdict) bool { return a.Site == b.Site && a.Reason == b.Reason })
	var parts []string
	for _, v := range verdicts[:min(shown, len(verdicts))] {
		parts = append(parts, v.Site+": "+v.Reason)
	}
	if more := len(verdicts) - shown; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(parts, "; ")
}
