package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/internal/words"
)

// pilots is that section of a site.
type pilots struct {
	Max         int    `yaml:"max"`
	Cores       int    `yaml:"cores"`
	Memory      string `yaml:"memory,omitempty"`
	GPUs        int    `yaml:"gpus,omitempty"`
	Walltime    string `yaml:"walltime"`
	IdleTimeout string `yaml:"idle_timeout"`
	Scratch     string `yaml:"scratch,omitempty"`
	Listen      string `yaml:"listen,omitempty"`
}

// patient is an idle_timeout for pilots that must outlast the pauses of a test.
const patient = "10m"

// with gives the site pilots, by default of two cores, that soon leave when idle.
func (s *site) with(p pilots) *site {
	p.Cores, p.Walltime, p.IdleTimeout = cmp.Or(p.Cores, 2), cmp.Or(p.Walltime, "10m"), cmp.Or(p.IdleTimeout, "2s")
	s.Pilots = &p
	return s
}

// pilotSite is a cluster with Slurm's usual time between SIGTERM and SIGKILL.
func pilotSite(t testing.TB, name string, p pilots) *site {
	t.Helper()
	return slurmSite(t, name, "KillWait=30").with(p)
}

// pilotJobs returns the IDs of the pilots that Slurm has in the states.
func (s *site) pilotJobs(states string) (ids []string) {
	for _, row := range s.cluster.Squeue("--states="+states, "--sort=i", "--format=%i %j") {
		if id, name, _ := strings.Cut(row, " "); strings.HasPrefix(name, "gw-pilot-") {
			ids = append(ids, id)
		}
	}
	return ids
}

func (u *user) pilots(flags ...string) []client.Pilot {
	u.t.Helper()
	return ask[[]client.Pilot](u, append([]string{"pilot", "list"}, flags...)...)
}

// awaitPilots waits until n pilots take tasks, and returns them.
func (u *user) awaitPilots(n int) (running []client.Pilot) {
	u.t.Helper()
	testbed.Eventually(u.t, fmt.Sprintf("%d pilots run", n), func() bool {
		running = slices.DeleteFunc(u.pilots(), func(p client.Pilot) bool { return p.State != client.PilotRunning })
		return len(running) == n
	})
	return running
}

// awaitNoPilots waits until neither Slurm nor the daemon has any left.
func (u *user) awaitNoPilots(sites ...*site) {
	u.t.Helper()
	for _, s := range sites {
		testbed.Eventually(u.t, "the queue of "+s.Name+" is empty", func() bool { return len(s.cluster.Squeue()) == 0 })
	}
	testbed.Eventually(u.t, "no pilot is listed", func() bool { return len(u.pilots()) == 0 })
}

// A berth is where one run of a task found itself. Outside a pilot, pilot is direct.
type berth struct{ pilot, batchJob, node string }

const direct = "-"

// signIn returns a line of sh that notes the berth of the task whose number is in $1.
func (u *user) signIn() string {
	return "echo $1 ${GW_PILOT:--} ${SLURM_JOB_ID:--} $(uname -n) >>" + words.Quote(u.path("berths"))
}

// berths returns those of each task's runs, in order.
func (u *user) berths() map[int][]berth {
	u.t.Helper()
	berths := map[int][]berth{}
	for line := range strings.Lines(u.read("berths")) {
		var task int
		var b berth
		if _, err := fmt.Sscan(line, &task, &b.pilot, &b.batchJob, &b.node); err != nil {
			u.t.Fatalf("berth %q: %v", line, err)
		}
		berths[task] = append(berths[task], b)
	}
	return berths
}

// wantAllAboard checks that n tasks have run, and only in what Slurm knows as the site's pilots.
func (u *user) wantAllAboard(s *site, n int) {
	u.t.Helper()
	berths, jobs := u.berths(), s.pilotJobs("all")
	if len(berths) != n {
		u.t.Errorf("%d tasks have signed in, want %d", len(berths), n)
	}
	for task, runs := range berths {
		for _, b := range runs {
			if b.pilot == direct || !slices.Contains(jobs, b.batchJob) {
				u.t.Errorf("task %d ran in %+v, and the pilots are the jobs %q", task, b, jobs)
			}
		}
	}
}

// array submits n staged tasks that sign in and run the lines.
func (u *user) array(n int, lines string, flags ...string) string {
	u.t.Helper()
	u.write("task.sh", u.recorded(u.signIn()+"\n"+lines))
	return u.submit(append(flags, "--stage", fmt.Sprint("-n=", n), "--", "./task.sh", "${TASK_ID}")...)
}
