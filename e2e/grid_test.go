package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
)

// A grid has a site of each kind, and one more, the fastest, that the sweep's
// REQUIREMENTS rule out.
type grid struct{ here, box, near, far, barred *site }

func newGrid(t *testing.T) grid {
	t.Helper()
	g := grid{
		here: localSite("here", 2), box: sshSite(t, "box", 3),
		near: slurmSite(t, "near"), far: slurmSite(t, "far").behindSSH(t),
		barred: localSite("barred", 8),
	}
	g.near.MaxJobs, g.far.MaxJobs = 4, 5
	for speed, s := range g.sites() {
		s.Attributes = []string{fmt.Sprint("SPEED=", speed)}
	}
	return g
}

func (g grid) sites() []*site { return []*site{g.here, g.box, g.near, g.far, g.barred} }

// sweep submits an array in which each task multiplies an input of its own by
// one that all share, after it has run the given line. keys are more lines of
// its template.
func (u *user) sweep(tasks int, line string, keys ...string) string {
	u.t.Helper()
	u.write("multiply.sh", u.recorded(line+"\necho $(($(cat number) * $(cat factor))) >product; echo task $1"))
	u.write("factor", "7")
	for task := range tasks {
		u.write(fmt.Sprint("in/", task), strconv.Itoa(1000+task))
	}
	u.write("sweep.jt", `EXECUTABLE = multiply.sh
ARGUMENTS = ${TASK_ID}
INPUT_FILES = factor, in/${TASK_ID} number
OUTPUT_FILES = product out/${TASK_ID}
STDOUT_FILE = log/${TASK_ID}
STDERR_FILE = /dev/null
REQUIREMENTS = SPEED < 4
RANK = SPEED
`+strings.Join(keys, "\n"))
	return u.submit("-n", strconv.Itoa(tasks), "sweep.jt")
}

// finishSweep waits for the array, and checks every task's run and outputs.
func (u *user) finishSweep(array string, tasks int) {
	u.t.Helper()
	u.gw("wait", array)
	u.wantEachRanOnce(tasks)
	ran := u.ledger().sites
	for task, j := range u.jobs(array) {
		u.wantFile(fmt.Sprint("out/", task), fmt.Sprintln((1000+task)*7))
		u.wantFile(fmt.Sprint("log/", task), fmt.Sprintln("task", task))
		if !slices.Equal(ran[task], []string{j.Host}) || j.Host == "barred" {
			u.t.Errorf("task %d ran at %q, and gw ps says %s", task, ran[task], j.Host)
		}
	}
}

func TestArrayRunsAcrossTheGrid(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	u := newUser(t, g.sites()...)
	limits := map[string]int{"far": 5, "near": 4, "box": 3, "here": 2}
	var byRank []string
	for _, name := range []string{"far", "near", "box", "here"} {
		byRank = append(byRank, slices.Repeat([]string{name}, limits[name])...)
	}
	// The tasks last a moment, so that a site which took too many would show it.
	array := u.sweep(200, u.gate()+"; sleep 0.2")

	u.awaitStarts(len(byRank))
	ran := u.ledger().sites
	for task, want := range byRank {
		if !slices.Equal(ran[task], []string{want}) {
			t.Errorf("task %d went to %q; by RANK it goes to %s", task, ran[task], want)
		}
	}
	for _, s := range []*site{g.near, g.far} {
		if jobs := s.cluster.Squeue(); len(jobs) != s.MaxJobs {
			t.Errorf("%s holds %d jobs, and max_jobs is %d", s.Name, len(jobs), s.MaxJobs)
		}
	}

	u.openGate()
	u.finishSweep(array, 200)
	if peak := u.ledger().peak; !maps.Equal(peak, limits) {
		t.Errorf("the most tasks at once were %v, and the limits are %v", peak, limits)
	}
}

func TestBlockedClusterHoldsFewTasks(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	g.far.MaxQueued, g.far.MaxJobs = 2, 0
	g.far.cluster.Block()
	u := newUser(t, g.sites()...)
	array := u.sweep(200, "", "SUSPENSION_TIMEOUT = 0")

	var held int
	testbed.Eventually(t, "every task has ended or waits at the blocked cluster", func() bool {
		held = len(g.far.cluster.Squeue("--states=all"))
		return u.ledger().ended+held >= 200
	})
	if held == 0 || held > g.far.MaxQueued {
		t.Errorf("the blocked cluster was sent %d tasks, and max_queued is %d", held, g.far.MaxQueued)
	}
	u.says("Node", "why", "0") // Slurm has two reasons for this wait, and both have the word

	g.far.cluster.Unblock()
	u.finishSweep(array, 200)
	if done := g.far.cluster.Squeue("--states=all"); len(done) != held || u.ledger().peak["far"] == 0 {
		t.Errorf("the cluster held %d tasks, and once unblocked has %q", held, done)
	}
}

// Held jobs leave the cluster's cores idle, so only max_queued stops the flow.
func TestMaxQueuedHoldsAtAnIdleCluster(t *testing.T) {
	t.Parallel()
	here, idle := localSite("here", 2), slurmSite(t, "idle")
	here.Attributes, idle.Attributes = []string{"SPEED=1"}, []string{"SPEED=2"}
	idle.MaxQueued, idle.SubmitOptions = 3, []string{"--hold"}
	u := newUser(t, here, idle)
	array := u.sweep(30, "", "SUSPENSION_TIMEOUT = 0")

	var held []string
	testbed.Eventually(t, "every task has ended or is held", func() bool {
		held = idle.cluster.Squeue("--format=%i")
		return u.ledger().ended+len(held) >= 30
	})
	if len(held) != idle.MaxQueued {
		t.Errorf("the cluster holds %q, and max_queued is %d", held, idle.MaxQueued)
	}
	idle.cluster.Scontrol(append([]string{"release"}, held...)...)
	u.finishSweep(array, 30)
}

func TestKilledDaemonRunsEachTaskOnce(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	u := newUser(t, g.sites()...)
	const tasks, slots = 120, 14
	array := u.sweep(tasks, u.gate()+"; sleep 0.2")

	// First with every slot taken by a task that ends while there is no daemon.
	u.awaitStarts(slots)
	u.killDaemon()
	u.openGate()
	testbed.Eventually(t, "the tasks have ended without the daemon", func() bool { return u.ledger().ended >= slots })
	// Then with tasks in every phase.
	for _, starts := range []int{25, 45, 65} {
		u.gw("ps")
		u.awaitStarts(starts)
		u.killDaemon()
	}
	u.finishSweep(array, tasks)
	if peak := u.ledger().peak; !maps.Equal(peak, map[string]int{"far": 5, "near": 4, "box": 3, "here": 2}) {
		t.Errorf("the most tasks at once were %v", peak)
	}
}

func TestDiamondPassesFilesBetweenSites(t *testing.T) {
	t.Parallel()
	u := newUser(t, newGrid(t).sites()...)
	top := u.sh("echo 6 >n", only("here"), "--output=n")
	left := u.sh("echo $(($(cat n) + 1)) $SITE >left", only("box"), "--after="+top, "--input=n", "--output=left")
	right := u.sh("echo $(($(cat n) * 2)) $SITE >right", only("near"), "--after="+top, "--input=n", "--output=right")
	bottom := u.sh("set -- $(cat left right); echo $(($1 * $3)) $2 $4 $SITE >answer",
		only("far"), "--after="+left, "--after="+right, "--input=left", "--input=right", "--output=answer")
	u.gw("wait", bottom)
	u.wantFile("answer", "84 box near far\n")
	for _, j := range u.jobs() {
		if j.State != client.Done || j.Attempts != 1 {
			t.Errorf("job %d is %s after %d attempts", j.ID, j.State, j.Attempts)
		}
	}
}
