package scheduler

import (
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
)

func TestSitePolicies(t *testing.T) {
	// a is preferred, b ranks best, c is the quickest, and only d has never failed.
	past := func(g *Grid) {
		for site, took := range map[string]time.Duration{"a": 4 * time.Minute, "b": 4 * time.Minute, "c": time.Minute} {
			g.Fail(epoch, Failure{Place: Place{Site: site}, Fault: job.Fault{Blame: job.BlameSite}, Tries: 3})
			g.Succeed(epoch.Add(time.Hour), site, epoch.Add(time.Hour-took))
		}
	}
	for _, c := range []struct {
		weights SiteScore
		rank    string
		after   time.Duration
		want    string
	}{
		{SiteScore{Priority: 1}, "SPEED", 0, "a"},
		{SiteScore{Rank: 1}, "SPEED", 0, "b"},
		{SiteScore{Rank: 1}, "SPEED - 100", 0, "b"},
		{SiteScore{Priority: 1, Rank: 1}, "", 0, "a"},
		{SiteScore{Priority: 1, Rank: 1}, "SPEED", 0, "b"},
		{SiteScore{Priority: 2, Rank: 1}, "SPEED", 0, "a"},
		{SiteScore{Priority: 1, Usage: 1}, "", 0, "c"},
		{SiteScore{Priority: 1, Usage: 1}, "", 48 * time.Hour, "a"},
		{SiteScore{Priority: 1, Failures: 2}, "", 0, "d"},
		{SiteScore{Priority: 1, Failures: 2}, "", 48 * time.Hour, "a"},
	} {
		var sites []fixture
		for i, name := range []string{"d", "c", "b", "a"} {
			sites = append(sites, fixture{Terms{Name: name, Priority: []int{1, 1, 1, 2}[i]}, numbers{"SPEED": []int{1, 1, 10, 1}[i]}})
		}
		g := gridOf(sites...)
		g.pool.SetPolicy(SitePolicy{Weights: c.weights, Window: 24 * time.Hour, Ratio: 0.25})
		past(g)
		now, class := epoch.Add(time.Hour+c.after), classOf(t, Need{Rank: c.rank})
		best := Verdict{Score: SiteScore{Rank: -9}}
		for _, v := range g.Explain(now, class, 0) {
			if v.Score.Total() > best.Score.Total() {
				best = v
			}
		}
		if choice, _ := g.Pick(now, class, Ask{}); choice.Site != c.want || best.Site != c.want {
			t.Errorf("%+v: picked %s, and %s is said to score best", c, choice.Site, best.Site)
		}
	}
}

func TestUsersShareASitesRoomAndNotItsWindows(t *testing.T) {
	for _, c := range []struct {
		site fixture
		// The other user's jobs wait there, and then this one's.
		others, own int
		want        string
	}{
		{direct(here.Site, nil), 8, 0, "8 of its 8 cores are in use"},
		{fixture{Terms: Terms{Name: here.Site, MaxJobs: 3}}, 2, 1, "the site holds max_jobs (3) of our jobs"},
		{fixture{Terms: Terms{Name: here.Site, OwnJobs: 2}}, 5, 1, ""},
		{fixture{Terms: Terms{Name: here.Site, OwnJobs: 2}}, 0, 2, "the site holds this user's max_jobs (2)"},
		{batch(here.Site, nil), 5, 1, ""},
		{fixture{Terms: Terms{Name: here.Site, Batch: true, OwnQueued: 1}}, 0, 1, "this user's max_queued (1) jobs wait there"},
		{fixture{Terms: Terms{Name: here.Site, Batch: true, MaxQueued: 3}}, 3, 0, "max_queued (3) of our jobs wait there"},
		{fixture{Terms{Name: here.Site, Batch: true, MaxQueued: 3}, numbers{host.QueueFreeNodeCount: 8}}, 3, 0, ""},
		{fixture{Terms{Name: here.Site, Batch: true, MaxQueued: 3}, numbers{host.QueueFreeNodeCount: 8}}, 3, 1, "max_queued (3) of our jobs wait there"},
	} {
		g := gridOf(c.site)
		for grid, n := range map[*Grid]int{g.pool.NewGrid(): c.others, g: c.own} {
			for range n {
				grid.Advance(here, oneCore, "", job.PhaseQueued)
			}
		}
		if got := g.Explain(epoch, classOf(t, Need{}), 0)[0].Reason; got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestExpressionsSeeOtherUsersJobs(t *testing.T) {
	g, class := gridOf(direct(here.Site, nil)), classOf(t, Need{Requirements: "QUEUE_FREENODECOUNT > 7"})
	before := g.Matches(class)
	g.pool.NewGrid().Advance(here, oneCore, "", job.PhaseRunning)
	if !before || g.Matches(class) {
		t.Errorf("matches %t before, and %t after", before, g.Matches(class))
	}
}
