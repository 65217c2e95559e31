package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/gridwright/gridwright/client"
)

func TestArrayEndsBesideAStuckCluster(t *testing.T) {
	t.Parallel()
	stuck := stuckSite(t, "stuck")
	u := newMover(t, nil, stuck, slurmSite(t, "healthy"))
	u.finishSweep(u.sweep(24, ""), 24)
	wantStuckThroughout(t, stuck)
}

// wantStuckThroughout checks that a cluster was sent jobs, had all of them taken
// back, and still looks as good as ever.
func wantStuckThroughout(t testing.TB, stuck *site) {
	t.Helper()
	if states := stuck.cluster.Squeue("--states=all", "--format=%T"); !slices.Equal(slices.Compact(states), []string{"CANCELLED"}) {
		t.Errorf("the jobs of the stuck cluster are %q", states)
	}
	if state := stuck.cluster.Run("sinfo", "--noheader", "--format=%a %t"); state != "up idle\n" {
		t.Errorf("the stuck cluster is %q", state)
	}
}

// BenchmarkStuckCluster times an array of 100 five-second tasks on a healthy
// cluster alone, and beside a better-ranked one that starts nothing. The two run
// at the same time, on clusters of their own, with default settings.
func BenchmarkStuckCluster(b *testing.B) {
	const tasks = 100
	var took [2]time.Duration
	for b.Loop() {
		stuck := stuckSite(b, "stuck")
		var users [2]*user
		var arrays [2]string
		for i, sites := range [][]*site{{slurmSite(b, "healthy")}, {stuck, slurmSite(b, "healthy")}} {
			for _, s := range sites {
				s.unhurried = true
			}
			users[i] = newMover(b, nil, sites...)
		}
		for i, u := range users {
			arrays[i] = u.sweep(tasks, "sleep 5")
		}
		for i, u := range users {
			u.finishSweep(arrays[i], tasks)
			took[i] += span(u.jobs(arrays[i]))
		}
		wantStuckThroughout(b, stuck)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took[0].Seconds()/float64(b.N), "s-alone")
	b.ReportMetric(took[1].Seconds()/float64(b.N), "s-beside-stuck")
	b.ReportMetric(took[1].Seconds()/took[0].Seconds(), "ratio")
}

// span is the time from the submit of an array to the end of its last task.
func span(jobs []client.Job) time.Duration {
	last := slices.MaxFunc(jobs, func(a, b client.Job) int { return a.EndedAt.Compare(*b.EndedAt) })
	return last.EndedAt.Sub(last.SubmittedAt)
}
