package scheduler

import (
	"cmp"
	"slices"
	"time"
)

// A bid is what a site can do for one demand. It takes per jobs in each pilot, and no more
// than most.
type bid struct {
	*tender
	per, most, score float64
}

// spare returns the jobs that the site has room for yet.
func (b *bid) spare() float64 { return min(b.most, max(0, float64(b.room)-b.soon-b.late)*b.per) }

// apportion gives a demand to the best sites that have idle cores for it. What is left goes
// to all sites alike, since nobody knows whose queue will move first.
func (g *Grid) apportion(now time.Time, d Demand, all []*tender) {
	var bids []*bid
	var field []candidate
	span, shun := d.Class.need.span(d.Typical), g.shunned(now, d.Class)
	for _, t := range all {
		jobs := min(d.Jobs, t.allowed-t.jobs)
		if jobs <= 0 || t.site == shun || !t.fleet.covers(d.Class, span) {
			continue
		}
		per := float64(t.fleet.perPilot(d.Class.need.Resources))
		if t.jobs == 0 || span < t.span {
			t.span = span
		}
		run := cmp.Or(d.Runs.foresee(t.fleet.target.lore, 0).Run, d.Typical)
		t.work = duration(t.work.Seconds() + float64(jobs)/per*run.Seconds())
		t.longest, t.unmeasured = max(t.longest, run), t.unmeasured || run == 0
		if t.useful, t.jobs = t.useful+float64(jobs)/per, t.jobs+jobs; t.open(now) && (!t.idle || !t.fleet.misses(d.Class, span)) {
			bids = append(bids, &bid{tender: t, per: per, most: float64(jobs)})
			field = append(field, candidate{queue: t.fleet.prospect, rank: t.fleet.rank(d.Class)})
		}
	}
	scale := g.fieldOf(now, field)
	for i := range bids {
		bids[i].score = scale.score(bids[i].site, field[i].rank).Total()
	}
	left := float64(d.Jobs)
	slices.SortStableFunc(bids, func(a, b *bid) int { return cmp.Compare(b.score, a.score) })
	for _, b := range bids {
		taken := min(left, b.most, (float64(b.quick)-b.soon)*b.per)
		b.soon, b.most, left = b.soon+taken/b.per, b.most-taken, left-taken
	}
	slices.SortStableFunc(bids, func(a, b *bid) int { return cmp.Compare(a.spare(), b.spare()) })
	for i, b := range bids {
		taken := min(left/float64(len(bids)-i), b.spare())
		b.late, left = b.late+taken/b.per, left-taken
	}
}
