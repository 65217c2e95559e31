package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
)

const fullPilotTasks = 1000

// A link is a way from a pilot to the agent on the login node.
type link struct{ name, listen, words string }

var (
	byNetwork = link{name: "network"}
	byFiles   = link{"files", "none", ", linked by files"}
)

// pilotRig has a daemon that has heard from the cluster, and has sent no pilot yet. One
// pilot takes all of the cluster's cores, which are as many as the local site's slots.
func (b *bench) pilotRig(c *testbed.Cluster, l link) *rig {
	r := b.configure(site{Name: "cluster", Driver: "slurm", Env: c.Env, SharedPaths: []string{os.TempDir()}, Pilots: pilots{Max: 1, Cores: slots, Listen: l.listen}})
	b.Cleanup(r.stop)
	r.gw("host")
	return r
}

// pilots returns those that have not ended.
func (r *rig) pilots() (all []client.Pilot) {
	fleets, err := r.api.Pilots(r.Context(), client.PilotQuery{})
	r.must(err)
	for _, f := range fleets {
		all = append(all, f.Pilots...)
	}
	return all
}

// inPilots checks that pilots with the link run all n tasks of a trial.
func (r *rig) inPilots(l link, n int, work trial) trial {
	done := func() (tasks int) {
		for _, p := range r.pilots() {
			if p.Link == l.name {
				tasks += p.Done
			}
		}
		return tasks
	}
	return func() time.Duration {
		before := done()
		took := work()
		r.expect("tasks that ran in pilots linked by "+l.name, done()-before, n)
		return took
	}
}

func (r *rig) stopPilots() {
	_, err := r.api.StopPilots(r.Context(), client.StopPilots{All: true})
	r.must(err)
	testbed.Eventually(r, "the pilots have ended", func() bool { return len(r.pilots()) == 0 })
}

// vacate leaves the cluster's cores to the next trial.
func (r *rig) vacate(c *testbed.Cluster) {
	r.stopPilots()
	testbed.Eventually(r, "the cluster is empty", func() bool { return len(c.Squeue()) == 0 })
}

// slurmArray asks squeue for the end, since sbatch --wait looks ever more rarely, and
// would add up to half a minute.
func (b *bench) slurmArray(c *testbed.Cluster, n int) trial {
	const look = 200 * time.Millisecond
	return func() time.Duration {
		var id string
		took := timed(func() {
			id = c.Run("sbatch", "--parsable", fmt.Sprintf("--array=0-%d", n-1), "--output="+os.DevNull, "--wrap=/bin/true")
			for len(c.Squeue()) > 0 {
				time.Sleep(look)
			}
		})
		b.expect("tasks that Slurm completed", len(c.Squeue("--array", "--states=COMPLETED", "--jobs="+strings.TrimSpace(id))), n)
		return took
	}
}

// coldPilots gives each round a fresh daemon, which has learned nothing of the site or
// the tasks. Slurm's array takes minutes, and runs once.
func coldPilots(b *bench) {
	const factor = 20
	c, n := testbed.Slurm(b, "bench"), b.size(fullPilotTasks)
	cold := func(l link) trial {
		return func() time.Duration {
			r := b.pilotRig(c, l)
			defer r.vacate(c)
			return r.inPilots(l, n, discarded.tasks(r, n))()
		}
	}
	network, files := interleave(b.rounds, cold(byNetwork), cold(byFiles))
	native := repeat(1, b.slurmArray(c, n))
	add := func(l link, ours sample) {
		row := compare(fmt.Sprintf("%s `/bin/true` on Slurm through a pilot that has yet to be sent%s", count(n), l.words), ours, "`sbatch --array`", native)
		row.measured += fmt.Sprintf("; %.1f× as fast", native.over(ours))
		b.add(row.against(goal{fmt.Sprintf("≥ %d× as fast", factor), native.over(ours) >= factor}))
	}
	add(byNetwork, network)
	add(byFiles, files)
}

func runningPilots(b *bench) {
	c, n, here := testbed.Slurm(b, "bench"), b.size(fullPilotTasks), b.newRig(local)
	for _, l := range []link{byNetwork, byFiles} {
		r := b.pilotRig(c, l)
		r.gw("submit", "--wait", "--", "true")
		for _, v := range []variant{discarded, staged} {
			ours, baseline := interleave(b.rounds, r.inPilots(l, n, v.tasks(r, n)), v.tasks(here, n))
			work := fmt.Sprintf("%s `/bin/true` in a pilot that is up%s, %s", count(n), l.words, v.name)
			b.add(compare(work, ours, fmt.Sprintf("%d local slots", slots), baseline).within(1.5))
		}
		r.vacate(c)
	}
}
