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

// A size is what a task asks for, or a pilot is granted.
type size struct{ cores, megabytes, gpus int }

func (s size) flags() []string {
	return []string{fmt.Sprint("--cores=", s.cores), fmt.Sprintf("--memory=%dM", s.megabytes), fmt.Sprint("--gpus=", s.gpus)}
}

// measuredTask is given its size. It adds that to the file of loads, and takes it off again.
const measuredTask = `#!/bin/sh
note() { echo $1 ${GW_PILOT:--} $SLURM_JOB_ID $2 $3 $4 "[${CUDA_VISIBLE_DEVICES-unset}]" >>%s; }
note 1 "$@"
sleep 0.2
note -1 "$@"
`

func TestPilotsKeepWithinTheirGrants(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		max   int
		grant size
	}{
		"one with both GPUs": {1, size{6, 1000, 2}},
		"two with one each":  {2, size{4, 1000, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := pilotSite(t, "cluster", pilots{Max: c.max, Cores: c.grant.cores, Memory: fmt.Sprint(c.grant.megabytes, "M"), GPUs: c.grant.gpus, IdleTimeout: patient})
			u := newUser(t, s)
			// All the pilots are up before the race begins.
			first := u.array(c.max, u.gate(), c.grant.flags()...)
			u.awaitPilots(c.max)

			// Each of the three resources is the first to run out for some of these.
			sizes := []size{{1, 10, 0}, {3, 10, 0}, {1, 600, 0}, {1, 10, 1}, {2, 300, c.grant.gpus}}
			const each = 6
			u.write("measured.sh", fmt.Sprintf(measuredTask, words.Quote(u.path("loads"))))
			ids := []string{"wait", first}
			for _, z := range sizes {
				args := append(z.flags(), fmt.Sprint("-n=", each), "--", "./measured.sh")
				ids = append(ids, u.submit(append(args, strings.Fields(fmt.Sprint(z.cores, z.megabytes, z.gpus))...)...))
			}
			u.openGate()
			u.gw(ids...)

			u.wantLoadsWithin(c.grant, each*len(sizes))
			granted := fmt.Sprintf("%d %dM gres:gpu:%d", c.grant.cores, c.grant.megabytes, c.grant.gpus)
			if got := s.cluster.Squeue("--states=all", "--format=%C %m %b"); !slices.Equal(got, slices.Repeat([]string{granted}, c.max)) {
				t.Errorf("Slurm has granted %q, want %d of %q", got, c.max, granted)
			}
			u.gw("pilot", "stop", "--all")
			u.awaitNoPilots(s)
		})
	}
}

// wantLoadsWithin plays back the notes of n measured tasks on one node.
func (u *user) wantLoadsWithin(grant size, n int) {
	u.t.Helper()
	loads, users, owners := map[string]size{}, map[string]int{}, map[string]string{}
	starts, together := 0, false
	for line := range strings.Lines(u.read("loads")) {
		var sign int
		var pilot, batchJob, visible string
		var z size
		_, err := fmt.Sscan(line, &sign, &pilot, &batchJob, &z.cores, &z.megabytes, &z.gpus, &visible)
		must(u.t, err)
		before := loads[batchJob]
		load := size{before.cores + sign*z.cores, before.megabytes + sign*z.megabytes, before.gpus + sign*z.gpus}
		loads[batchJob] = load
		if pilot == direct || load.cores > grant.cores || load.megabytes > grant.megabytes || load.gpus > grant.gpus {
			u.t.Errorf("pilot %s holds %+v of %+v, at %q", pilot, load, grant, line)
		}
		devices := strings.FieldsFunc(visible, func(r rune) bool { return strings.ContainsRune("[,]", r) })
		if len(devices) != z.gpus {
			u.t.Errorf("a task that asked for %d GPUs sees %s", z.gpus, visible)
		}
		for _, d := range devices {
			users[d] += sign
			owners[d] = cmp.Or(owners[d], batchJob)
			if users[d] > 1 || owners[d] != batchJob {
				u.t.Errorf("GPU %s is shared, at %q", d, line)
			}
		}
		if sign > 0 {
			starts++
			together = together || before.cores > 0
		}
	}
	if starts != n || !together || len(owners) != 2 {
		u.t.Errorf("want %d tasks, some side by side, on both GPUs:\n%s", n, u.read("loads"))
	}
}

func TestJobsThatFitNoPilotGoToSlurm(t *testing.T) {
	t.Parallel()
	s := pilotSite(t, "cluster", pilots{Max: 1, Memory: "500M", IdleTimeout: patient})
	s.MPILauncher = "srun"
	u := newUser(t, s)
	const tell = "echo ${GW_PILOT:--} $SLURM_JOB_ID"
	if said := u.gw("submit", "--wait", "--cores=2", "--memory=500M", "--walltime=5m", "--", "sh", "-c", tell); said != "1 1\n" {
		t.Errorf("a job that fits printed %q", said)
	}
	ids := map[string]string{}
	for _, flags := range []string{"--cores=3", "--memory=501M", "--gpus=1", "--walltime=11m", "--type=mpi --np=1"} {
		ids[flags] = u.sh(tell, strings.Fields(flags)...)
	}
	for flags, id := range ids {
		u.gw("wait", id)
		if said, a := u.gw("logs", id), u.history(id)[0]; said != direct+" "+a.Handle+"\n" || a.Pilot != "" {
			t.Errorf("with %s a job printed %q, in %+v", flags, said, a)
		}
	}
	if p := u.awaitPilots(1)[0]; p.Handle != "1" || p.Done != 1 || p.Tasks != 0 || p.Cores != 2 || p.Held {
		t.Errorf("the pilot is %+v", p)
	}
	u.gw("pilot", "stop", "cluster/1")
	u.awaitNoPilots(s)
}

func TestQueuedPilotsGoWithTheWork(t *testing.T) {
	t.Parallel()
	blocked, free := pilotSite(t, "blocked", pilots{Max: 4}), pilotSite(t, "free", pilots{Max: 4})
	blocked.cluster.Block()
	u := newMover(t, nil, blocked, free)
	awaitQueued := func() {
		testbed.Eventually(t, "pilots wait in Slurm", func() bool { return len(blocked.pilotJobs("PENDING")) > 0 })
	}

	doomed := u.sh("true", "-n=20", only("blocked"))
	awaitQueued()
	u.gw("kill", doomed)
	u.awaitNoPilots(blocked)
	if sent := free.cluster.Squeue("--states=all"); len(sent) > 0 {
		t.Errorf("a cluster that the jobs rule out was sent %q", sent)
	}

	// The blocked one is the better ranked.
	array := u.array(20, u.gate(), "--rank=SPEED")
	awaitQueued()
	u.openGate()
	u.gw("wait", array)
	u.wantEachRanOnce(20)
	u.wantAllAboard(free, 20)
	u.awaitNoPilots(blocked, free)
	if all, cancelled := blocked.cluster.Squeue("--states=all"), blocked.pilotJobs("CANCELLED"); len(all) != len(cancelled) {
		t.Errorf("the blocked cluster was sent more than pilots:\n%s", strings.Join(all, "\n"))
	}
}

func TestPilotRunTurnsAnAllocationIntoSlots(t *testing.T) {
	t.Parallel()
	for launcher, start := range map[string]string{
		"sbatch": `sbatch --cpus-per-task=8 --gres=gpu:1 --wrap='"$GW" pilot run cluster'`,
		"srun":   `srun --cpus-per-task=8 --gres=gpu:1 "$GW" pilot run cluster`,
	} {
		t.Run(launcher, func(t *testing.T) {
			t.Parallel()
			s := pilotSite(t, "cluster", pilots{Max: 0, IdleTimeout: patient})
			u := newUser(t, s)
			u.awaitHost("cluster", client.HostUp)
			ended := make(chan result, 1)
			go func() { ended <- u.run("env", s.Env[0], "sh", "-c", start) }()
			p := u.awaitPilots(1)[0]
			if !p.Held || p.Handle != "1" || p.Cores != 8 || p.GPUs != 1 {
				t.Errorf("the pilot is %+v", p)
			}

			array := u.array(8, u.gate())
			u.awaitStarts(8)
			u.openGate()
			u.gw("wait", array)
			u.wantEachRanOnce(8)
			for task, runs := range u.berths() {
				if want := (berth{string(p.ID), "1", "localhost"}); !slices.Equal(runs, []berth{want}) {
					t.Errorf("task %d ran in %+v, want %+v", task, runs, want)
				}
			}
			u.gw("pilot", "stop", "cluster/"+string(p.ID))
			u.awaitNoPilots(s)
			if r, jobs := <-ended, s.cluster.Squeue("--states=all", "--format=%T"); r.status != 0 || !slices.Equal(jobs, []string{"COMPLETED"}) {
				t.Errorf("%s ended with %+v, and Slurm's jobs as %q", launcher, r, jobs)
			}
		})
	}
}

func TestPilotsAreTheirOwners(t *testing.T) {
	t.Parallel()
	c, s := newCentre(t), pilotSite(t, "cluster", pilots{Max: 1, IdleTimeout: patient})
	c.open("", s)
	// When bob's turn comes, ann's pilot is idle and his has yet to be sent.
	for i, u := range []*user{c.ann, c.bob} {
		if seen := u.pilots("--all"); len(seen) > 0 {
			t.Errorf("%s has sent no pilot, and is shown %+v", u.account.Name, seen)
		}
		u.openGate()
		u.write("task.sh", u.recorded(u.signIn()+"\n{ "+identify+"; } | tee who.$1"))
		u.finishIdentifying(u.submit("--stage", "--output=who.0", "--", "./task.sh", "0"))
		u.wantAllAboard(s, 1)
		owner := s.cluster.Squeue("--format=%i %u:%g", "--jobs="+u.berths()[0][0].batchJob)
		if want := fmt.Sprintf("%d %s:%[2]s", i+1, u.account.Name); !slices.Equal(owner, []string{want}) {
			t.Errorf("the task ran in Slurm's job %q, want %q", owner, want)
		}
		wantOwned(t, strings.Replace(s.Workdir, "${USER}", u.account.Name, 1), u.account)
	}

	c.bob.gw("pilot", "stop", "--all")
	testbed.Eventually(t, "only ann's pilot is left", func() bool { return slices.Equal(s.cluster.Squeue("--format=%i"), []string{"1"}) })
	if p := c.ann.pilots(); len(p) != 1 || p[0].State != client.PilotRunning || p[0].Done != 1 {
		t.Errorf("ann's pilots are %+v", p)
	}
	c.ann.gw("pilot", "stop", "--all")
	c.ann.awaitNoPilots(s)
}

func TestAPilotPromisesNoMoreThanItHas(t *testing.T) {
	t.Parallel()
	s := pilotSite(t, "cluster", pilots{Max: 1, IdleTimeout: patient})
	u := newUser(t, s)
	u.gw("submit", "--wait", "--", "true")
	// Its two cores are a quarter of the node's.
	if p := u.awaitPilots(1)[0]; p.Memory != 1000 {
		t.Errorf("a pilot that asked for no memory is %+v", p)
	}
	for _, flag := range []string{"--walltime=2h", "--memory=10G"} {
		if why := u.gw("why", u.sh("true", flag)); !strings.Contains(why, "no host matches") {
			t.Errorf("of a job with %s, gw why says:\n%s", flag, why)
		}
	}
	u.gw("pilot", "stop", "--all")
	u.awaitNoPilots(s)
}

func TestARemovedSiteLosesItsQueuedPilotsAtOnce(t *testing.T) {
	t.Parallel()
	s := pilotSite(t, "cluster", pilots{Max: 2, Cores: 8, IdleTimeout: patient})
	u := newUser(t, s)
	u.array(9, u.gate())
	u.awaitPilots(1)
	testbed.Eventually(t, "a pilot waits in Slurm", func() bool { return len(s.pilotJobs("PENDING")) == 1 })
	testbed.Eventually(t, "the other is full", func() bool { return len(u.berths()) == 8 })
	u.gw("site", "remove", "--force", "cluster")
	testbed.Eventually(t, "none waits", func() bool { return len(s.pilotJobs("PENDING")) == 0 })
	u.openGate()
	u.awaitNoPilots(s)
	u.wantEachRanOnce(8)
}

func TestASiteThatIsRemovedWithNoDaemonLosesItsPilots(t *testing.T) {
	if !testbed.Heavy(t) {
		return
	}
	t.Parallel()
	s := pilotSite(t, "cluster", pilots{Max: 1, IdleTimeout: patient})
	u := newUser(t, s)
	u.gw("submit", "--wait", "--", "true")
	wantWords(t, u.try("daemon", "stop").stderr, "1 pilot behind: cluster/1")
	u.gw("site", "remove", "cluster")
	u.awaitNoPilots(s)
}
