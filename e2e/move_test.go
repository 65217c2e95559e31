package e2e

import (
	"context"
	"os"
	"regexp"
	"slices"
	"syscall"
	"testing"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
)

// newMover returns a user whose sites are ranked in the order given, and are up.
func newMover(t testing.TB, migration map[string]string, sites ...*site) *user {
	t.Helper()
	u := newUser(t)
	u.migration = migration
	u.configure(ranked(sites...)...)
	for _, s := range sites {
		testbed.Eventually(t, s.Name+" is up", func() bool { return u.host(s.Name).State == client.HostUp })
	}
	return u
}

func TestUserMovesAJobOutAndBack(t *testing.T) {
	onEveryKind(t, func(t *testing.T, s *site) {
		u := newMover(t, nil, localSite("here", 1), localSite("other", 1), s)
		id := u.counter("")
		u.awaitStint(1)
		u.gw("migrate", id, "--to=there")
		u.awaitStint(2)
		u.gw("migrate", id)
		u.awaitStint(3)
		u.finishUnbroken(id, "here", "there", "here")
		u.wantHistory(id, "here user", "there user", "here exit")
	})
}

func TestSuspensionMovesAWaitingJob(t *testing.T) {
	t.Parallel()
	stuck := stuckSite(t, "stuck")
	u := newMover(t, nil, localSite("here", 1), stuck, sshSite(t, "box", 1))
	id := u.counter("", "SUSPENSION_TIMEOUT = 2")
	// It takes a checkpoint with it into the queue.
	u.awaitStint(1)
	u.gw("migrate", id, "--to=stuck")
	u.awaitStint(2)
	u.finishUnbroken(id, "here", "box")
	u.wantHistory(id, "here user", "stuck suspension", "box exit")
	wantWords(t, u.gw("why", id), "SUSPENSION_TIMEOUT")
	if states := stuck.cluster.Squeue("--states=all", "--format=%T"); !slices.Equal(states, []string{"CANCELLED"}) {
		t.Errorf("Slurm's jobs are %q", states)
	}
}

func TestDiscoveryMovesAJobToABetterHost(t *testing.T) {
	t.Parallel()
	u := newMover(t, nil, sshSite(t, "fast", 1), slurmSite(t, "slow"))
	tenant := u.sh(u.gate(), only("fast"))
	u.awaitState(tenant, client.Running)
	id := u.counter("", "RESCHEDULING_INTERVAL = 1")
	u.awaitStint(1)
	u.gw("kill", tenant)
	u.awaitStint(2)
	u.finishUnbroken(id, "slow", "fast")
	u.wantHistory(id, "slow discovery", "fast exit")
	wantWords(t, u.gw("why", id), "ranks 2 against 1")
}

// Not parallel, so that the hogs slow no other test.
func TestPerformanceMovesAStarvedJobAndNoSleeper(t *testing.T) {
	for kind, start := range map[string]func(*testing.T) *site{
		"ssh":   func(t *testing.T) *site { return sshSite(t, "crowded", 2) },
		"slurm": func(t *testing.T) *site { return slurmSite(t, "crowded") },
	} {
		t.Run(kind, func(t *testing.T) {
			u := newMover(t, map[string]string{"monitor_interval": "200ms"}, start(t), localSite("quiet", 2))
			core := firstCore(t)
			u.write("sleep.sh", u.recorded("taskset -c "+core+" sleep 600"))
			u.write("sleep.jt", "EXECUTABLE = sleep.sh\nARGUMENTS = 0\nRANK = SPEED\nRESTART_FILES = state\nCPULOAD_THRESHOLD = 50\n")
			sleeper := u.submit("sleep.jt")
			u.awaitStarts(1)

			u.hog(core)
			// Its work is done by children that live for a moment.
			id := u.counter(`[ $SITE = quiet ] || pause() { taskset -c ` + core + ` awk 'BEGIN { while (i++ < 1e6); }'; }`)
			u.awaitStint(2)
			u.finishUnbroken(id, "crowded", "quiet")
			u.wantHistory(id, "crowded performance", "quiet exit")
			wantWords(t, u.gw("why", id), "50% of the CPU")

			u.gw("kill", sleeper)
			u.awaitState(sleeper, client.Killed)
			u.wantHistory(sleeper, "crowded kill")
		})
	}
}

func firstCore(t *testing.T) string {
	t.Helper()
	status, err := os.ReadFile("/proc/self/status")
	must(t, err)
	return string(regexp.MustCompile(`Cpus_allowed_list:\s*(\d+)`).FindSubmatch(status)[1])
}

// hog keeps a core busy with five processes until the test ends.
func (u *user) hog(core string) {
	u.t.Helper()
	for range 5 {
		ctx, cancel := context.WithCancel(context.Background())
		cmd := u.command(ctx, "taskset", "-c", core, "sh", "-c", "while :; do :; done")
		// The kernel may share a core between sessions, not processes.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		u.t.Cleanup(func() {
			cancel()
			_ = cmd.Wait()
		})
		must(u.t, cmd.Start())
	}
}

func TestJobMovesItself(t *testing.T) {
	t.Parallel()
	u := newMover(t, nil, slurmSite(t, "cluster"), localSite("here", 1), sshSite(t, "box", 1))
	id := u.counter(`pause() {
		case $SITE.$((n - from)) in
		cluster.5) echo '0 - SPEED' >gw_rank; leave ;;
		box.5) echo 'HOSTNAME = "here"' >gw_reqs; leave ;;
		esac
		sleep 0.1
	}`)
	u.awaitStint(3)
	u.finishUnbroken(id, "cluster", "box", "here")
	u.wantHistory(id, "cluster self", "box self", "here exit")
}

func TestJobLongerThanItsQueueFinishesInStages(t *testing.T) {
	t.Parallel()
	s := slurmSite(t, "cluster")
	s.Attributes = []string{"QUEUE_MAXTIME[batch]=0.15"}
	u := newMover(t, nil, s)
	id := u.counter("", "WALLTIME = 10m", "CHECKPOINT_GRACE = 4")
	u.awaitStint(3)
	stints := u.finishCount(id)
	u.wantNothingLost(stints)
	u.wantHistory(id, append(slices.Repeat([]string{"cluster time_limit"}, len(stints)-1), "cluster exit")...)
	if jobs := s.cluster.Squeue("--states=all"); len(jobs) != len(stints) {
		t.Errorf("the counter made %d runs, and Slurm has %q", len(stints), jobs)
	}
}

func TestStoppedJobWaitsAndResumes(t *testing.T) {
	onEveryKind(t, func(t *testing.T, s *site) {
		u := newMover(t, nil, s)
		id := u.counter("")
		first := u.awaitStint(1)
		u.gw("stop", id)
		u.awaitState(id, client.Stopped)
		u.awaitExit(first.pid)

		// Neither a new daemon nor a free slot starts it.
		u.gw("daemon", "stop")
		u.gw("wait", u.sh("true"))
		u.wantHistory(id, "there stop")

		u.gw("resume", id)
		u.finishUnbroken(id, "there", "there")
		u.wantHistory(id, "there stop", "there exit")
	})
}

func TestDrainMovesOnlyWhatCanResume(t *testing.T) {
	t.Parallel()
	u := newMover(t, nil, sshSite(t, "box", 4), localSite("here", 4))
	u.write("task.sh", u.recorded(u.gate()))
	plain := u.submit("--rank=SPEED", "--stage", "--", "./task.sh", "0")
	id := u.counter("")
	u.awaitStarts(1)
	u.awaitStint(1)
	placed := func() string { return u.gw("submit", "--wait", "--rank=SPEED", "--stage", "--", "printenv", "SITE") }

	u.gw("site", "drain", "box")
	u.awaitStint(2)
	u.killDaemon()
	testbed.Eventually(t, "box is shown as drained", func() bool { return u.host("box").State == client.HostDrained })
	if site := placed(); site != "here\n" {
		t.Errorf("with box drained a job ran at %q", site)
	}
	u.finishUnbroken(id, "box", "here")
	u.gw("wait", plain)
	u.wantEachRanOnce(1)
	u.wantHistory(plain, "box exit")

	u.gw("site", "resume", "box")
	if site := placed(); site != "box\n" {
		t.Errorf("with box resumed a job ran at %q", site)
	}
}

func TestMigrateFromEmptiesOneSite(t *testing.T) {
	t.Parallel()
	cluster := slurmSite(t, "cluster")
	cluster.MaxJobs = 2
	u := newMover(t, nil, cluster, sshSite(t, "box", 3))
	array := u.sweep(3, u.gate())
	u.awaitStarts(3)
	u.gw("migrate", "--from=cluster")
	u.awaitStarts(5)
	u.openGate()
	u.gw("wait", array)
	l := u.ledger()
	for task, want := range [][]string{{"cluster", "box"}, {"cluster", "box"}, {"box"}} {
		if !slices.Equal(l.sites[task], want) {
			t.Errorf("task %d ran at %q, want %q", task, l.sites[task], want)
		}
	}
	if l.ended != 3 {
		t.Errorf("%d runs reached their end", l.ended)
	}
}

func TestRefusedMoveLeavesTheJobRunning(t *testing.T) {
	t.Parallel()
	u := newMover(t, nil, sshSite(t, "box", 2), localSite("slow", 1))
	finished := u.sh("true")
	u.gw("wait", finished)
	id := u.counter("", "REQUIREMENTS = SPEED > 1")
	u.awaitStint(1)

	wantWords(t, u.fails("migrate", finished), "job "+finished, "already ended")
	wantWords(t, u.fails("migrate", "99"), "no job 99")
	wantWords(t, u.fails("migrate", id, "--to=slow"), "slow", "REQUIREMENTS")
	wantWords(t, u.fails("migrate", id, "--to=nowhere"), `no site "nowhere"`)
	wantWords(t, u.fails("migrate", id, "--to=box"), "box", "already")
	wantWords(t, u.fails("migrate", id), "slow does not match")

	u.countOn(3)
	u.finishUnbroken(id, "box")
	u.wantHistory(id, "box exit")
	u.wantHistory(finished, u.jobs(finished)[0].Host+" exit")
}

func TestJobSurvivesANewHostThatFails(t *testing.T) {
	t.Parallel()
	broken := slurmSite(t, "broken")
	broken.SubmitOptions = []string{"--reservation=none"}
	u := newMover(t, nil, sshSite(t, "box", 1), broken)
	id := u.counter("")
	u.awaitStint(1)
	u.gw("migrate", id, "--to=broken")
	u.awaitStint(2)
	u.finishUnbroken(id, "box", "box")
	u.wantHistory(id, "box user", "broken error", "box exit")
}

func TestKilledDaemonFinishesAMove(t *testing.T) {
	// The counter, once told, holds the move still until it is let go.
	const hesitate = `leave() { : >"$home/told"; until [ -e "$home/go" ]; do sleep 0.1; done; save; exit; }`
	onEveryKind(t, func(t *testing.T, s *site) {
		u := newMover(t, nil, s, localSite("other", 1), localSite("here", 1))
		id := u.counter(hesitate, "CHECKPOINT_GRACE = 5m")
		first := u.awaitStint(1)
		u.gw("migrate", id, "--to=here")
		testbed.Eventually(t, "the job has been told", func() bool { _, err := os.Stat(u.path("told")); return err == nil })
		u.killDaemon()
		u.write("go", "")
		u.awaitExit(first.pid)

		// The next daemon dies too, at whatever point it has reached.
		u.gw("ps")
		u.killDaemon()
		u.finishUnbroken(id, "there", "here")
		u.wantHistory(id, "there user", "here exit")
	})
}
