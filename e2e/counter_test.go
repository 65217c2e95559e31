package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/internal/words"
)

// The counter is a job that adds up the numbers from 1 to lastNumber. Until the
// gate opens it takes a step's time over each, so it outlasts any wait of a test.
// It writes every number to a tally, which shows where each run began and ended.
const (
	lastNumber = 2000
	step       = 100 * time.Millisecond
)

const counterScript = `#!/bin/sh
home=%s
n=0 sum=0
[ ! -e state ] || read n sum <state
from=$n
save() { echo $n $sum >state.new && mv state.new state; }
pause() { sleep %g; }
leave() { save; exit; }
trap 'told=yes' USR1
%s
echo $SITE $from
while [ $n -lt %d ]; do
	n=$((n + 1)) sum=$((sum + n))
	echo $$ $SITE $from $n >>"$home/tally"
	[ -e "$home/open" ] || pause
	[ -z "$told" ] || leave
done
echo $sum $SITE >sum
`

// saveOften is a line for a counter that is to save with no warning.
const saveOften = `pause() { save; sleep 0.1; }`

// counter submits the counter. Its lines of sh may redefine pause and leave, and
// keys are more lines of its template. Left as it is, it saves only when told to.
func (u *user) counter(lines string, keys ...string) string {
	u.t.Helper()
	u.write("count.sh", fmt.Sprintf(counterScript, words.Quote(u.dir), step.Seconds(), lines, lastNumber))
	u.write("count.jt", `EXECUTABLE = count.sh
OUTPUT_FILES = sum
STDOUT_FILE = stdout
STDERR_FILE = stderr
RANK = SPEED
RESTART_FILES = state
CHECKPOINT_SIGNAL = USR1
`+strings.Join(keys, "\n"))
	return u.submit("count.jt")
}

// A stint is one run of the counter, which counted the numbers after from, up to to.
type stint struct {
	pid      int
	site     string
	from, to int
}

// stints reads the tally.
func (u *user) stints() (stints []stint) {
	u.t.Helper()
	for line := range strings.Lines(u.read("tally")) {
		if !strings.HasSuffix(line, "\n") {
			break // it is being written
		}
		var s stint
		if _, err := fmt.Sscan(line, &s.pid, &s.site, &s.from, &s.to); err != nil {
			u.t.Fatalf("tally line %q: %v", line, err)
		}
		if i := slices.IndexFunc(stints, func(o stint) bool { return o.pid == s.pid }); i >= 0 {
			stints[i] = s
		} else {
			stints = append(stints, s)
		}
	}
	return stints
}

// awaitStint waits until the counter's nth run has counted a few numbers.
func (u *user) awaitStint(n int) stint {
	u.t.Helper()
	testbed.Eventually(u.t, fmt.Sprintf("run %d of the counter counts", n), func() bool {
		stints := u.stints()
		return len(stints) >= n && stints[n-1].to >= stints[n-1].from+3
	})
	return u.stints()[n-1]
}

// countOn waits until the counter's latest run has counted n numbers more.
func (u *user) countOn(n int) {
	u.t.Helper()
	stints := u.stints()
	last := len(stints) - 1
	testbed.Eventually(u.t, "the counter goes on", func() bool { return u.stints()[last].to >= stints[last].to+n })
}

// awaitCheckpoint waits until one more checkpoint of the first attempt is home.
func (u *user) awaitCheckpoint(id string) {
	u.t.Helper()
	before := u.history(id)[0].CheckpointAt
	testbed.Eventually(u.t, "a checkpoint has come home", func() bool {
		at := u.history(id)[0].CheckpointAt
		return at != nil && (before == nil || at.After(*before))
	})
}

func (u *user) awaitExit(pid int) {
	u.t.Helper()
	testbed.Eventually(u.t, fmt.Sprintf("process %d is gone", pid), func() bool { return syscall.Kill(pid, 0) != nil })
}

// notePID returns a line of sh that leaves the script's process ID for notedPID.
func (u *user) notePID() string { return "echo $$ >" + words.Quote(u.path("pid")) }

func (u *user) notedPID() (pid int) {
	u.t.Helper()
	testbed.Eventually(u.t, "the job has noted its process ID", func() bool {
		_, err := fmt.Sscanln(u.read("pid"), &pid)
		return err == nil
	})
	return pid
}

// finishCount lets the counter finish, and checks its sum, and that each run but
// the first began from a checkpoint.
func (u *user) finishCount(id string) []stint {
	u.t.Helper()
	u.openGate()
	u.gw("wait", id)
	stints := u.stints()
	u.wantFile("sum", fmt.Sprintln(lastNumber*(lastNumber+1)/2, stints[len(stints)-1].site))
	for i, s := range stints[1:] {
		if s.from <= stints[i].from || s.from > stints[i].to {
			u.t.Errorf("run %d did not go on from the one before: %+v", i+2, stints)
		}
	}
	return stints
}

// finishUnbroken is finishCount for a counter that was warned of every move. It
// must have run at the sites, counted no number twice, and kept all its output.
func (u *user) finishUnbroken(id string, sites ...string) {
	u.t.Helper()
	stints := u.finishCount(id)
	u.wantSites(stints, sites...)
	u.wantNothingLost(stints)
}

func (u *user) wantNothingLost(stints []stint) {
	u.t.Helper()
	var output strings.Builder
	counted := 0
	for _, s := range stints {
		fmt.Fprintln(&output, s.site, s.from)
		counted += s.to - s.from
	}
	if counted != lastNumber {
		u.t.Errorf("%d numbers were counted twice: %+v", counted-lastNumber, stints)
	}
	u.wantFile("stdout", output.String())
}

func (u *user) wantSites(stints []stint, sites ...string) {
	u.t.Helper()
	if !slices.EqualFunc(stints, sites, func(s stint, site string) bool { return s.site == site }) {
		u.t.Errorf("the counter's runs were %+v, want them at %q", stints, sites)
	}
}

// wantHistory checks a job's attempts, each given as "host reason".
func (u *user) wantHistory(id string, want ...string) {
	u.t.Helper()
	var got []string
	for _, a := range u.history(id) {
		got = append(got, a.Host+" "+a.Reason)
	}
	if !slices.Equal(got, want) {
		u.t.Errorf("the attempts are %q, want %q\n%s", got, want, u.gw("why", id))
	}
}
