package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
)

const noSpace = "no space left on device"

// together runs tests that mostly wait for the product's timers all at once, which
// t.Parallel would do only a few at a time.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	t.Helper()
	t.Parallel()
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

// withDisk returns a user whose one site has its workdir on a disk of its own.
func withDisk(t *testing.T, s *site) (*user, *testbed.Disk) {
	t.Helper()
	s.Workdir = t.TempDir()
	disk := testbed.NewDisk(t, s.Workdir)
	return newUser(t, s), disk
}

func fill(d *testbed.Disk) { d.Leave(0) }

// count is a line of sh that prints far more than a pipe holds, and counted what it prints.
const count = "seq 100000"

var counted = sync.OnceValue(func() string {
	var text strings.Builder
	for i := range 100000 {
		fmt.Fprintln(&text, i+1)
	}
	return text.String()
})

// oneTry submits a job that runs a line, and that the first failure of a site would end.
func (u *user) oneTry(line string, keys ...string) string {
	u.t.Helper()
	u.write("task.sh", u.recorded(line))
	u.write("task.jt", "EXECUTABLE = task.sh\nARGUMENTS = 0\nSTDOUT_FILE = said\nRESCHEDULE_ON_FAILURE = no\n"+strings.Join(keys, "\n"))
	return u.submit("task.jt")
}

// finishOneTry checks that the job of oneTry runs once, and that all it printed comes home.
func (u *user) finishOneTry(id, said string) {
	u.t.Helper()
	u.gw("wait", id)
	u.wantHistory(id, "there exit")
	u.wantEachRanOnce(1)
	if got := u.read("said"); got != said {
		u.t.Errorf("the job's output has %d bytes, which are not the %d that it printed", len(got), len(said))
	}
}

func TestFullWorkdirDelaysAStart(t *testing.T) {
	there := func(*testing.T) *site { return localSite("there", 2) }
	box := func(t *testing.T) *site { return sshSite(t, "there", 2) }
	cluster := func(t *testing.T) *site { return slurmSite(t, "there") }
	const inputSize = 8 << 20
	leave := func(bytes uint64) func(*testbed.Disk) { return func(d *testbed.Disk) { d.Leave(bytes) } }
	staged := func(start func(*testing.T) *site, fill func(*testbed.Disk)) func(*testing.T) {
		return func(t *testing.T) {
			u, disk := withDisk(t, start(t))
			u.gw("host")
			fill(disk)
			u.write("input", strings.Repeat("x", inputSize))
			id := u.oneTry("wc -c <input", "INPUT_FILES = input")
			u.says(noSpace, "why", id)
			u.says("disk is full", "host")
			disk.Free()
			u.finishOneTry(id, fmt.Sprintln(inputSize))
		}
	}
	inPlace := func(start func(*testing.T) *site) func(*testing.T) {
		return func(t *testing.T) {
			s := start(t)
			s.SharedPaths = []string{"/"}
			u, disk := withDisk(t, s)
			u.gw("host")
			fill(disk)
			id := u.submit("--", "echo", "ran")
			u.says(noSpace, "why", id)
			disk.Free()
			u.gw("wait", id)
			u.wantHistory(id, "there exit")
		}
	}
	together(t, map[string]func(*testing.T){
		"upload":        staged(box, leave(inputSize/2)),
		"inodes":        staged(there, (*testbed.Disk).UseUpInodes),
		"copy of input": staged(there, leave(inputSize*3/2)),
		"journal":       inPlace(there),
		"batch job":     inPlace(cluster),
		"local agent":   func(t *testing.T) { testFullBeforeTheAgent(t, there(t)) },
		"ssh agent":     func(t *testing.T) { testFullBeforeTheAgent(t, box(t)) },
	})
}

func testFullBeforeTheAgent(t *testing.T, s *site) {
	u, disk := withDisk(t, s)
	fill(disk)
	id := u.oneTry("echo ran")
	u.says(noSpace[1:], "why", id) // over SSH it has a capital
	disk.Free()
	u.finishOneTry(id, "ran\n")
}

func TestFullWorkdirLosesNoOutput(t *testing.T) {
	// held starts a job, which then runs a line on a full disk.
	held := func(t *testing.T, s *site, fill func(*testbed.Disk), line string) (*user, *testbed.Disk, string) {
		u, disk := withDisk(t, s)
		id := u.oneTry(u.notePID() + "\n" + u.gate() + "\n" + line)
		u.awaitStarts(1)
		fill(disk)
		u.openGate()
		u.says("disk is full", "why", id)
		return u, disk, id
	}
	goesOn := func(t *testing.T, s *site, fill func(*testbed.Disk)) {
		u, disk, id := held(t, s, fill, count)
		disk.Free()
		u.finishOneTry(id, counted())
	}
	isKilled := func(t *testing.T, s *site) {
		u, _, id := held(t, s, fill, count)
		u.gw("kill", id)
		u.awaitState(id, client.Killed)
		u.awaitExit(u.notedPID())
	}
	together(t, map[string]func(*testing.T){
		"ssh":          func(t *testing.T) { goesOn(t, sshSite(t, "there", 1), func(d *testbed.Disk) { d.Leave(100 << 10) }) },
		"slurm":        func(t *testing.T) { goesOn(t, slurmSite(t, "there"), fill) },
		"inodes":       func(t *testing.T) { goesOn(t, localSite("there", 1), (*testbed.Disk).UseUpInodes) },
		"kill":         func(t *testing.T) { isKilled(t, localSite("there", 1)) },
		"kill a batch": func(t *testing.T) { isKilled(t, slurmSite(t, "there")) },
		"child": func(t *testing.T) {
			// A child that outlives its program is killed after a second, but not while it is held up.
			u, disk, id := held(t, localSite("there", 1), fill, count+" & (sleep 3; touch ~/late) &")
			testbed.Eventually(t, "the grace is long over", func() bool { return exists(u.path("late")) })
			disk.Free()
			u.finishOneTry(id, counted())
		},
		"own file":  testOutputFileIsCutShort,
		"no daemon": testEndIsNotJournaled,
	})
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func testOutputFileIsCutShort(t *testing.T) {
	u, disk := withDisk(t, localSite("there", 1))
	id := u.sh("echo start 0 there >>$HOME/ledger; "+u.gate()+"; "+count+" >result 2>/dev/null; exit 0", "--output=result")
	u.awaitStarts(1)
	disk.Leave(100 << 10)
	u.openGate()
	u.says("may be cut short", "why", id)
	if exists(u.path("result")) {
		t.Error("half a file was published")
	}
	disk.Free()
	u.gw("wait", id)
	if u.read("result") != counted() {
		t.Error("the output is not whole")
	}
}

// An agent that could not write a job's end down must not leave with it.
func testEndIsNotJournaled(t *testing.T) {
	u, disk := withDisk(t, localSite("there", 2))
	id := u.oneTry(u.notePID() + "\n" + u.gate())
	pid := u.notedPID()
	fill(disk)
	// The journal's last page has room for some more entries.
	refused := u.submit("-n", "100", "--", "true")
	u.says(noSpace, "host")
	u.gw("kill", refused)
	u.gw("daemon", "stop")
	u.openGate()
	u.awaitExit(pid)
	disk.Free()
	testbed.Eventually(t, "the agent has left", func() bool { return len(u.agents("serve")) == 0 })
	u.finishOneTry(id, "")
}

func TestFullDiskAtHome(t *testing.T) {
	output := func(fill func(*testbed.Disk)) func(*testing.T) {
		return func(t *testing.T) {
			u := newUser(t, localSite("there", 1))
			disk := testbed.NewDisk(t, u.path("out"))
			u.write("out/result", "old")
			fill(disk)
			id := u.oneTry(count+" >result", "OUTPUT_FILES = result out/result")
			u.says(noSpace, "why", id)
			u.killDaemon()
			u.says(noSpace, "why", id)
			u.wantFile("out/result", "old")
			disk.Free()
			u.finishOneTry(id, "")
			if u.read("out/result") != counted() {
				t.Error("the output is not whole")
			}
		}
	}
	together(t, map[string]func(*testing.T){
		"output":          output(func(d *testbed.Disk) { d.Leave(100 << 10) }),
		"output's inodes": output((*testbed.Disk).UseUpInodes),
		"publishing":      testFullWhilePublishing,
		"store":           testFullStore,
		"backup":          testBackupOfAFullStore,
		"packed log":      testLogLeavesRoomForTheStore,
		"snapshot":        testSnapshotLeavesRoomForTheStore,
	})
}

// Publishing a directory makes one, after all has been fetched.
func testFullWhilePublishing(t *testing.T) {
	u := newUser(t, localSite("there", 1))
	disk := testbed.NewDisk(t, u.path("out"))
	spare := []string{u.path("out/holding"), u.path("out/directory"), u.path("out/file")}
	for _, name := range spare {
		u.write(name, "")
	}
	disk.UseUpInodes()
	for _, name := range spare {
		must(t, os.Remove(name))
	}
	id := u.oneTry("mkdir d; echo made >d/f", "OUTPUT_FILES = d out/d")
	u.says("mkdir "+u.path("out/d")+": "+noSpace, "why", id)
	disk.Free()
	u.finishOneTry(id, "")
	u.wantFile("out/d/f", "made\n")
}

// withStateOnDisk returns a user with no configuration, so that the work directory
// is on the disk too.
func withStateOnDisk(t *testing.T) (*user, *testbed.Disk) {
	t.Helper()
	state := t.TempDir()
	disk := testbed.NewDisk(t, state)
	u := newUser(t)
	u.state = state
	return u, disk
}

func testFullStore(t *testing.T) {
	const tasks, advice = 4, "free some space"
	u, disk := withStateOnDisk(t)
	u.write("task.sh", strings.ReplaceAll(u.recorded(u.gate()+"\n"+count), "$SITE", "here"))
	array := u.submit("-n", fmt.Sprint(tasks), "--stage", "--", "./task.sh", "${TASK_ID}")
	u.awaitStarts(1)

	disk.Leave(8 << 20)
	testbed.Eventually(t, "changes are refused", func() bool { return strings.Contains(u.try("reload").stderr, advice) })
	fill(disk)
	u.openGate()
	wantWords(t, u.fails("submit", "--", "true"), u.state, advice)
	if got := len(u.jobs()); got != tasks {
		t.Errorf("gw ps lists %d jobs", got)
	}
	wantWords(t, u.try("ps").stderr, "work is paused", advice)
	wantWords(t, u.gw("why", array), "Work is paused", advice)
	wantWords(t, u.gw("daemon", "status"), "Work is paused", advice)
	u.gw("daemon", "stop")
	wantWords(t, u.fails("ps"), u.state, noSpace)
	disk.Free()
	disk.Leave(8 << 20)
	wantWords(t, u.fails("ps"), u.state, advice)

	disk.Free()
	u.gw("wait", array)
	u.wantEachRanOnce(tasks)
	for _, j := range u.jobs() {
		if u.gw("logs", fmt.Sprint(j.ID)) != counted() {
			t.Errorf("the output of job %d is not whole", j.ID)
		}
	}
}

func testBackupOfAFullStore(t *testing.T) {
	u, disk := withStateOnDisk(t)
	u.gw("submit", "--hold", "--", "true")
	u.gw("daemon", "stop")
	disk.Leave(64 << 10)
	wantWords(t, u.gw("admin", "check"), "ok: 1 job")
	u.gw("admin", "backup", "saved")

	disk.Free()
	u.gw("admin", "restore", "--force", "saved")
	u.gw("submit", "--hold", "--", "true")
	u.killDaemon()
	disk.Leave(64 << 10)
	wantWords(t, u.fails("admin", "check"), "free some space", "left writes to finish")
	disk.Free()
	wantWords(t, u.gw("admin", "check"), "ok: 2 jobs")
	u.gw("host") // so that a daemon takes leave of the agent
}

// withLittleRoom returns a user whose state directory has room for the store, or for
// a file of the size that it returns, but not for both.
func withLittleRoom(t *testing.T) (u *user, disk *testbed.Disk, size int) {
	t.Helper()
	u, disk = withStateOnDisk(t)
	u.configure(localSite("there", 2))
	disk.Leave(70 << 20)
	return u, disk, 30 << 20
}

func testLogLeavesRoomForTheStore(t *testing.T) {
	u, disk, size := withLittleRoom(t)
	id := u.sh(fmt.Sprintf("head -c %d /dev/zero", size))
	u.says(noSpace, "why", id)
	u.gw("submit", "--wait", "--", "echo", "small")
	disk.Free()
	u.gw("wait", id)
	if log, err := os.Stat(filepath.Join(u.state, "logs", id+".log")); err != nil || log.Size() != int64(size) {
		t.Errorf("the log is %+v, %v; want %d bytes", log, err, size)
	}
}

func testSnapshotLeavesRoomForTheStore(t *testing.T) {
	u, disk, size := withLittleRoom(t)
	u.write("input", strings.Repeat("x", size))
	array := u.sh("test -s input", "-n", "2", "--input=input")
	u.says(noSpace, "why", "0")
	disk.Free()
	u.gw("wait", array)
}
