package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/internal/words"
)

var pilotWalltime = flag.Bool("pilot.walltime", false, "run the tests of pilots that take a minute")

// noRetry is lines of a template whose job the first failure would end.
const noRetry = "NUMBER_OF_RETRIES = 1\nRESCHEDULE_ON_FAILURE = no\n"

func TestHalfThePilotsAndTheDaemonAreKilled(t *testing.T) {
	t.Parallel()
	const tasks = 80
	s := pilotSite(t, "cluster", pilots{Max: 4}).behindSSH(t)
	u := newUser(t, ranked(s)...)
	// One task in each pilot stays until the gate opens, while the others stream past it.
	stay := fmt.Sprintf("if mkdir %s$GW_PILOT 2>/dev/null; then %s; fi", words.Quote(u.path("stay.")), u.gate())
	array := u.sweep(tasks, strings.Join([]string{u.signIn(), u.until("go"), stay, "sleep 0.1"}, "\n"), noRetry)
	u.awaitStarts(8)
	victims := s.pilotJobs("RUNNING")[:2]
	u.write("go", "")
	u.awaitStarts(tasks / 3)

	s.cluster.Run("scancel", victims...)
	u.killDaemon()
	published := map[string]os.FileInfo{}
	paths, _ := filepath.Glob(u.path("out/[0-9]*")) // the pattern is well formed
	for _, path := range paths {
		info, err := os.Stat(path)
		must(t, err)
		published[path] = info
	}
	testbed.Eventually(t, "the cancelled pilots are gone", func() bool { return slices.Equal(s.pilotJobs("CANCELLED"), victims) })
	u.openGate()
	u.gw("wait", array)

	berths, returned := u.berths(), 0
	for task, j := range u.jobs(array) {
		u.wantFile(fmt.Sprint("out/", task), fmt.Sprintln((1000+task)*7))
		u.wantFile(fmt.Sprint("log/", task), fmt.Sprintln("task", task))
		runs := berths[task]
		for _, b := range runs[:len(runs)-1] {
			returned++
			if !slices.Contains(victims, b.batchJob) {
				t.Errorf("task %d ran in %+v, and only the jobs %q were cancelled", task, runs, victims)
			}
		}
		if j.Attempts > 1 || len(runs) > 1 {
			u.wantOnlyReturns(fmt.Sprint(j.ID), runs)
		}
	}
	if returned < len(victims) || len(published) == 0 {
		t.Errorf("the kills missed the run: %d tasks were given back, and %d had been published", returned, len(published))
	}
	for path, before := range published {
		if now, err := os.Stat(path); err != nil || !os.SameFile(before, now) || !before.ModTime().Equal(now.ModTime()) {
			t.Errorf("%s was published again", path)
		}
	}
	u.wantAllAboard(s, tasks)
	u.awaitNoPilots(s)
	u.wantNoLitter(s)
}

// wantOnlyReturns checks that each of a job's runs but the last was given back by its
// pilot, and that only the last has counted.
func (u *user) wantOnlyReturns(id string, runs []berth) {
	u.t.Helper()
	var ends []string
	for _, a := range u.history(id) {
		ends = append(ends, fmt.Sprint(a.Pilot, " ", a.Reason))
	}
	ok := ends[len(ends)-1] == runs[len(runs)-1].pilot+" exit"
	for _, b := range runs[:len(runs)-1] {
		ok = ok && slices.Contains(ends, b.pilot+" pilot")
	}
	if !ok || slices.ContainsFunc(ends[:len(ends)-1], func(end string) bool { return strings.HasSuffix(end, " exit") }) {
		u.t.Errorf("job %s ran in %+v, and its attempts ended as %q", id, runs, ends)
	}
}

func TestPilotsGiveTasksBackWithTheirCheckpoints(t *testing.T) {
	t.Parallel()
	s := pilotSite(t, "cluster", pilots{Max: 1})
	u := newMover(t, nil, s)
	// Slurm's SIGTERM goes to the counter too, and nothing is kept of a program that it kills.
	id := u.counter("trap 'told=yes' TERM", noRetry)
	u.awaitStint(1)
	s.cluster.Run("scancel", "1")
	u.awaitStint(2)
	u.gw("pilot", "stop", "cluster/2")
	u.awaitStint(3)

	u.finishUnbroken(id, "cluster", "cluster", "cluster")
	u.wantHistory(id, "cluster pilot", "cluster pilot", "cluster exit")
	u.awaitNoPilots(s)
	u.wantCauses("killed", "stopped", "idle")
}

// wantCauses checks why each of the user's pilots has ended.
func (u *user) wantCauses(want ...string) {
	u.t.Helper()
	all := u.pilots("--all")
	slices.SortFunc(all, func(a, b client.Pilot) int { return strings.Compare(string(a.ID), string(b.ID)) })
	if !slices.EqualFunc(all, want, func(p client.Pilot, cause string) bool { return p.Cause == cause }) {
		u.t.Errorf("the pilots are %+v, want the causes %q", all, want)
	}
}

func TestPilotsOutliveAllThatIsAboveThem(t *testing.T) {
	t.Parallel()
	for link, listen := range map[string]string{"network": "", "files": "none"} {
		t.Run(link, func(t *testing.T) {
			t.Parallel()
			s := pilotSite(t, "cluster", pilots{Max: 2, Cores: 1, IdleTimeout: patient, Listen: listen}).behindSSH(t)
			u := newUser(t, s)
			u.write("task.sh", u.recorded(u.signIn()+"\n"+u.until("end.$1")+"\necho task $1"))
			var ids []string
			submit := func() {
				ids = append(ids, u.submit("--stage", "--", "./task.sh", fmt.Sprint(len(ids))))
				u.awaitStarts(len(ids))
			}
			// Task 0 runs throughout. Another ends during each outage, and the next starts after it.
			submit()
			submit()
			for _, outage := range []func(){
				func() { u.gw("daemon", "stop") },
				u.killDaemon,
				s.login.Stop,
				func() { must(t, u.agents("serve")[0].Kill()) },
			} {
				outage()
				u.write(fmt.Sprint("end.", len(ids)-1), "")
				testbed.Eventually(t, "the task has ended", func() bool { return u.ledger().ended == len(ids)-1 })
				s.login.Start()
				submit()
			}

			u.write("end.0", "")
			u.write(fmt.Sprint("end.", len(ids)-1), "")
			for task, id := range ids {
				u.gw("wait", id)
				u.wantHistory(id, "cluster exit")
				if said := u.gw("logs", id); said != fmt.Sprintln("task", task) {
					t.Errorf("task %d printed %q", task, said)
				}
			}
			u.wantEachRanOnce(len(ids))
			u.wantAllAboard(s, len(ids))
			if sent, running := s.cluster.Squeue("--states=all"), u.awaitPilots(2); len(sent) != 2 || running[0].Link != link {
				t.Errorf("Slurm has had %q, and the pilots are %+v", sent, running)
			}
			u.gw("pilot", "stop", "--all")
			u.awaitNoPilots(s)
		})
	}
}

func TestPilotsLeaveWithNoDaemon(t *testing.T) {
	t.Parallel()
	// The node has room for one, so the other starts only when nobody is there to greet it.
	s := pilotSite(t, "cluster", pilots{Max: 2, Cores: 8})
	u := newUser(t, ranked(s)...)
	array := u.sweep(3, u.gate(), "CORES = 8")
	u.awaitStarts(1)
	testbed.Eventually(t, "another pilot waits", func() bool { return len(s.pilotJobs("PENDING")) == 1 })
	u.crash()
	u.openGate()
	testbed.Eventually(t, "both have left", func() bool { return len(s.pilotJobs("COMPLETED")) == 2 })
	if l := u.ledger(); l.started != 1 || l.ended != 1 {
		t.Errorf("with no daemon, the ledger came to %+v", l)
	}

	// What the first has run is not lost with it.
	u.finishSweep(array, 3)
	u.awaitNoPilots(s)
}

func TestPilotsThatDieAtTheStartAreNoStorm(t *testing.T) {
	t.Parallel()
	s := pilotSite(t, "cluster", pilots{Max: 4, Scratch: "/dev/null/scratch"})
	u := newUser(t, s)
	array := u.array(16, "")
	const complaint = "mkdir /dev/null: not a directory"
	u.says(complaint, "why", array)
	wantWords(t, u.try("pilot", "list").stderr, complaint, "next try")
	if all := u.pilots("--all"); !slices.ContainsFunc(all, func(p client.Pilot) bool { return p.Cause == "failed" && strings.Contains(p.Note, complaint) }) {
		t.Errorf("no pilot tells why it failed: %+v", all)
	}

	// The jobs give up on pilots in the end.
	u.gw("wait", array)
	u.wantEachRanOnce(16)
	u.awaitNoPilots(s)
	if sent := s.pilotJobs("all"); len(sent) > 2*s.Pilots.Max {
		t.Errorf("%d pilots were sent", len(sent))
	}
}

func TestRefusedPilotIsReportedOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		shape pilots
		words string
	}{
		"at once":      {pilots{Max: 4, Memory: "99G"}, "Memory specification can not be satisfied"},
		"in the queue": {pilots{Max: 4, Cores: 99}, "PartitionConfig"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, u := pilotSite(t, "cluster", c.shape), newUser(t)
			s.wrap(t, "sbatch", "echo >>"+words.Quote(u.path("calls")))
			u.configure(s)
			s.cluster.Block()
			array := u.array(4, "")
			u.says(c.words, "host")
			wantWords(t, u.try("pilot", "list").stderr, c.words)
			u.says(c.words, "why", array)
			s.cluster.Unblock()
			u.gw("wait", array)
			u.wantEachRanOnce(4)
			u.awaitNoPilots(s)

			before := u.read("calls")
			u.gw("wait", u.sh("true"))
			if tried := len(before) - 4; tried > c.shape.Max || u.read("calls") != before+"\n" {
				t.Errorf("%d pilots were tried, and then a job took %d calls of sbatch", tried, len(u.read("calls"))-len(before))
			}
			if log := u.read(filepath.Join(u.state, "gwd.log")); strings.Count(log, c.words) != 1 {
				t.Errorf("the log does not say %q once:\n%s", c.words, log)
			}

			u.configure(s.with(pilots{Max: 4}))
			u.gw("reload")
			testbed.Eventually(t, "the refusal is forgotten", func() bool { return u.host("cluster").Pilots.Trouble == "" })
			u.gw("submit", "--wait", "--", "sh", "-c", `test -n "$GW_PILOT"`)
			u.awaitNoPilots(s)
		})
	}
}

func TestPilotRunsOutOfTime(t *testing.T) {
	if !*pilotWalltime {
		t.Skip("it runs with -pilot.walltime")
	}
	t.Parallel()
	s := pilotSite(t, "cluster", pilots{Max: 1, Walltime: "1m"})
	u := newMover(t, nil, s)
	id := u.counter("", noRetry)
	u.awaitStint(1)
	// A new pilot has 50 seconds for tasks. This one has a core free, and soon too little time.
	u.countOn(int(15 * time.Second / step))
	long := u.array(1, "", "--walltime=40s")
	if said := u.gw("submit", "--wait", "--walltime=5s", "--", "sh", "-c", "echo $GW_PILOT"); said != "1\n" {
		t.Errorf("a short job ran in pilot %q", said)
	}

	u.awaitStint(2)
	u.finishUnbroken(id, "cluster", "cluster")
	u.wantHistory(id, "cluster pilot", "cluster exit")
	u.gw("wait", long)
	if runs := u.berths()[0]; len(runs) != 1 || runs[0].pilot == "1" {
		t.Errorf("the job that was too long for the first pilot ran in %+v", runs)
	}
	u.awaitNoPilots(s)
	u.wantCauses("time", "idle")
	if late := s.pilotJobs("TIMEOUT"); len(late) > 0 {
		t.Errorf("Slurm had to end %q", late)
	}
}

func TestPilotThatHangsIsNoticed(t *testing.T) {
	if !*pilotWalltime {
		t.Skip("it runs with -pilot.walltime")
	}
	t.Parallel()
	s := pilotSite(t, "cluster", pilots{Max: 2, Cores: 1, IdleTimeout: patient})
	u := newUser(t, s)
	held := u.array(1, u.gate())
	u.awaitPilots(1)
	pid, err := strconv.Atoi(strings.TrimSpace(u.gw("submit", "--wait", "--", "sh", "-c", "echo $PPID")))
	if err != nil {
		t.Fatal(err)
	}
	thaw := freeze(t, []*process.Process{{Pid: int32(pid)}})
	// The one that is only quiet, for longer than this one has hung, stays in touch.
	if quiet := u.awaitPilots(1)[0]; quiet.ID != "1" {
		t.Errorf("the pilot that runs is %+v", quiet)
	}
	thaw()
	u.awaitPilots(2)
	u.openGate()
	u.gw("wait", held)
	u.wantEachRanOnce(1)
	u.gw("pilot", "stop", "--all")
	u.awaitNoPilots(s)
}
