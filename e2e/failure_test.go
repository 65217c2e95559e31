package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/internal/words"
)

var impatient = map[string]string{"lost_after": "2s"}

func TestCancelledJobResumesFromItsCheckpoint(t *testing.T) {
	t.Parallel()
	s := slurmSite(t, "cluster").behindSSH(t)
	u := newMover(t, nil, s, localSite("here", 1))
	id := u.counter(saveOften, "CHECKPOINT_INTERVAL = 1")
	u.awaitStint(1)
	u.awaitCheckpoint(id)
	s.cluster.Run("scancel", "1")
	u.awaitStint(2)
	u.wantSites(u.finishCount(id), "cluster", "here")
	u.wantHistory(id, "cluster lost", "here exit")
}

func TestDeadHostCostsAtMostOneInterval(t *testing.T) {
	t.Parallel()
	const interval = 4 * time.Second
	// The loss is counted in steps, which a busy machine makes only fewer.
	const steps = int(interval / step)
	box := sshSite(t, "box", 1)
	u := newMover(t, impatient, box, localSite("here", 1))
	id := u.counter(saveOften, fmt.Sprint("CHECKPOINT_INTERVAL = ", interval))
	u.awaitStint(1)
	u.awaitCheckpoint(id)
	u.awaitCheckpoint(id)
	u.countOn(steps / 4)

	box.login.Stop()
	u.killAgents(box)
	dead := u.stints()[0]
	if resumed := u.awaitStint(2); dead.to-resumed.from > steps {
		t.Errorf("the host died at %d and the job resumed from %d; an interval is %d steps", dead.to, resumed.from, steps)
	}

	// The job itself has outlived its agent, until the site is back.
	box.login.Start()
	u.awaitExit(dead.pid)
	u.wantSites(u.finishCount(id), "box", "here")
	u.wantHistory(id, "box lost", "here exit")
}

func (u *user) killAgents(s *site) {
	u.t.Helper()
	killed := 0
	for _, p := range u.processes("agent") {
		if line, _ := p.Cmdline(); strings.Contains(line, s.Workdir) && p.Kill() == nil {
			killed++
		}
	}
	if killed == 0 {
		u.t.Fatalf("%s has no agent", s.Name)
	}
}

// loseCounter cuts off the site of a running counter, until it counts elsewhere too.
func loseCounter(t *testing.T) (u *user, box *site, id string) {
	t.Helper()
	box = sshSite(t, "box", 1)
	u = newMover(t, impatient, box, localSite("here", 1))
	id = u.counter(saveOften, "CHECKPOINT_INTERVAL = 1")
	u.awaitStint(1)
	u.awaitCheckpoint(id)
	box.login.Stop()
	u.awaitStint(2)
	return u, box, id
}

func TestReturningSiteKillsItsStaleAttempt(t *testing.T) {
	t.Parallel()
	u, box, id := loseCounter(t)
	box.login.Start()
	u.awaitExit(u.stints()[0].pid)
	u.wantSites(u.finishCount(id), "box", "here")
	u.wantHistory(id, "box lost", "here exit")
}

func TestStaleAttemptThatFinishedPublishesNothing(t *testing.T) {
	t.Parallel()
	u, box, id := loseCounter(t)
	u.finishCount(id)
	u.awaitExit(u.stints()[0].pid)
	sum, stdout := u.read("sum"), u.read("stdout")
	stale := strings.Replace(sum, "here", "box", 1)
	if len(filesWith(box.Workdir, stale)) == 0 {
		t.Fatalf("the stale attempt did not write %q", stale)
	}

	box.login.Start()
	testbed.Eventually(t, "the site has dropped the stale output", func() bool { return len(filesWith(box.Workdir, stale)) == 0 })
	u.wantFile("sum", sum)
	u.wantFile("stdout", stdout)
	u.wantHistory(id, "box lost", "here exit")
}

// loseJobInPlace cuts off the site of a job that runs in place, until it is held.
func loseJobInPlace(t *testing.T) (u *user, box *site, id string) {
	t.Helper()
	box = sshSite(t, "box", 1)
	box.SharedPaths = []string{"/"}
	u = newMover(t, impatient, box, localSite("here", 1))
	u.write("task.sh", u.recorded(u.notePID()+"; "+u.gate()))
	id = u.submit("--rank=SPEED", "--", "./task.sh", "0")
	u.awaitStarts(1)
	u.awaitState(id, client.Running)
	box.login.Stop()
	u.awaitState(id, client.Held)
	wantWords(t, u.gw("why", id), "box", "--force")
	return u, box, id
}

func TestJobInPlaceIsHeldUntilItsSiteAnswers(t *testing.T) {
	t.Parallel()
	u, box, id := loseJobInPlace(t)
	box.login.Start()
	u.awaitState(id, client.Running)
	u.openGate()
	u.gw("wait", id)
	u.wantEachRanOnce(1)
	u.wantHistory(id, "box exit")
}

func TestJobInPlaceRunsAgainOnlyByForce(t *testing.T) {
	t.Parallel()
	u, box, id := loseJobInPlace(t)
	wantWords(t, u.fails("retry", id), "--force")
	stale := u.notedPID()
	u.gw("retry", "--force", id)
	u.awaitStarts(2)
	box.login.Start()
	u.awaitExit(stale)
	u.openGate()
	u.gw("wait", id)
	u.wantHistory(id, "box lost", "here exit")
	if l := u.ledger(); !slices.Equal(l.sites[0], []string{"box", "here"}) || l.ended != 1 {
		t.Errorf("the job started at %q, and reached its end %d times", l.sites[0], l.ended)
	}
}

func TestSiteThatFailsFastSwallowsNoArray(t *testing.T) {
	t.Parallel()
	hole := slurmSite(t, "hole")
	hole.MaxJobs = 4
	// Every batch job ends at its first command, as on a node with a dead disk.
	hole.wrap(t, "sbatch", `awk '!/^#/ && !done { print "exit 1"; done = 1 } 1' | "$sbatch" "$@"; exit`)
	u := newMover(t, nil, hole, localSite("here", 2))
	const tasks = 60
	array := u.sweep(tasks, u.gate())

	// With the good site full, all the rest of the array is there to be had.
	testbed.Eventually(t, "the site is banned", func() bool { return u.host("hole").State == client.HostBanned })
	// It gets all that it can hold once, and after that one probe at a time.
	if sent := hole.cluster.Squeue("--states=all"); len(sent) > 2*hole.MaxJobs {
		t.Errorf("before its ban the site was sent %d jobs", len(sent))
	}
	u.openGate()
	u.finishSweep(array, tasks)
}

func TestRetryOnExitTakesOnlyItsCodes(t *testing.T) {
	t.Parallel()
	u := newMover(t, nil, sshSite(t, "box", 3))
	// Each task exits with the next line of its own list.
	for task, codes := range []string{"75\n76\n0\n", "3\n0\n", "75\n75\n75\n0\n"} {
		u.write(fmt.Sprint("codes", task), codes)
	}
	u.write("task.sh", u.recorded(fmt.Sprintf(`cd %s; run=$(grep -c "start $1" ledger); echo run $run; exit $(sed -n ${run}p codes$1)`, words.Quote(u.dir))))
	u.write("task.jt", "EXECUTABLE = task.sh\nARGUMENTS = ${TASK_ID}\nSTDOUT_FILE = out${TASK_ID}\nRETRY_ON_EXIT = 75-76\nNUMBER_OF_RETRIES = 3\n")
	array := u.submit("-n", "3", "task.jt")
	u.fails("wait", array)
	jobs, ran := u.jobs(array), u.ledger().sites
	for task, want := range []struct{ runs, code int }{{3, 0}, {1, 3}, {3, 75}} {
		if j := jobs[task]; len(ran[task]) != want.runs || j.State != client.Done || *j.ExitCode != want.code {
			t.Errorf("task %d ran %d times and is %+v; want %+v", task, len(ran[task]), j, want)
		}
		u.wantFile(fmt.Sprint("out", task), fmt.Sprintln("run", want.runs))
	}
	if state := u.host("box").State; state != client.HostUp {
		t.Errorf("the site is %s", state)
	}
}

func TestMaxFailuresHoldsTheRestOfAnArray(t *testing.T) {
	t.Parallel()
	u := newMover(t, nil, sshSite(t, "box", 1))
	const tasks = 40
	array := u.sweep(tasks, "test -e "+words.Quote(u.path("cured")), "MAX_FAILURES = 3")
	wantWords(t, u.fails("wait", array), "MAX_FAILURES")
	held := 0
	testbed.Eventually(t, "every task has failed or is held", func() bool {
		states := map[client.State]int{}
		for _, j := range u.jobs(array) {
			states[j.State]++
		}
		held = states[client.Held]
		return held+states[client.Failed] == tasks
	})
	// A task that had been sent ahead may start before the third failure is known.
	if failed := u.ledger().started; failed < 3 || failed > 6 || failed+held != tasks {
		t.Errorf("%d tasks ran and %d are held", failed, held)
	}

	u.write("cured", "")
	u.gw("retry", array)
	u.gw("wait", array)
	if l := u.ledger(); l.ended != tasks || l.started != 2*tasks-held {
		t.Errorf("with %d tasks held, there were %d starts and %d ends", held, l.started, l.ended)
	}
}

func TestStragglerLosesToItsSecondAttempt(t *testing.T) {
	t.Parallel()
	u := newMover(t, nil, sshSite(t, "box", 4), localSite("here", 1))
	// At box, task 0 waits at a gate that never opens.
	hang := fmt.Sprintf("if [ $1.$SITE = 0.box ]; then %s; echo late; %s; fi", u.notePID(), u.gate())
	array := u.sweep(4, hang, "SPECULATE = yes")
	u.gw("wait", array)

	u.awaitExit(u.notedPID())
	u.wantFile("out/0", "7000\n")
	u.wantFile("log/0", "task 0\n")
	u.wantHistory("0", "box speculation", "here exit")
}
