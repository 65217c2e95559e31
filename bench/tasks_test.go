package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/testbed"
)

const (
	fullTasks = 10_000
	roundTrip = 50 * time.Millisecond
	// tenfold is how much longer ten times the size may take.
	tenfold = 12
)

// A variant is a way to submit an array of /bin/true.
type variant struct {
	name  string
	flags []string
	// files is how many each task leaves in the current directory.
	files int
	// factor is the goal, as a multiple of the time that xargs takes.
	factor float64
}

var (
	discarded = variant{"output discarded", []string{"--stdout", os.DevNull, "--stderr", os.DevNull}, 0, 1.25}
	staged    = variant{"staged, with stdout and stderr files", []string{"--stage", "--stdout", "stdout.${JOB_ID}", "--stderr", "stderr.${JOB_ID}"}, 2, 2}
)

// tasks runs an array of n to its end, from a fresh directory.
func (v variant) tasks(r *rig, n int) trial {
	return func() time.Duration {
		r.changeDir()
		took := r.gw(slices.Concat([]string{"submit", "--wait", "-n", strconv.Itoa(n)}, v.flags, []string{"--", "/bin/true"})...)
		r.expect("tasks that succeeded", r.latest().Tally.Succeeded, n)
		files, err := filepath.Glob(filepath.Join(r.dir, "std*"))
		r.must(err)
		r.expect("output files", len(files), n*v.files)
		return took
	}
}

// fed runs a command with n lines as its input.
func (b *bench) fed(n int, program string, args ...string) trial {
	return func() time.Duration {
		cmd := exec.CommandContext(b.Context(), program, args...)
		cmd.Stdin, cmd.Env = strings.NewReader(strings.Repeat("x\n", n)), append(os.Environ(), "HOME="+b.TempDir())
		return b.run(cmd)
	}
}

var xargsName = fmt.Sprintf("`xargs -P%d -n1`", slots)

func (b *bench) xargs(n int) trial {
	return b.fed(n, "xargs", "-P"+strconv.Itoa(slots), "-n1", "/bin/true")
}

func (v variant) locally(b *bench) {
	r, n := b.newRig(local), b.size(fullTasks)
	var used sample
	ours, xargs := interleave(b.rounds, b.metered(r.status().PID, &used, v.tasks(r, n)), b.xargs(n))
	b.add(compare(fmt.Sprintf("%s `/bin/true` on %d local slots, %s", count(n), slots, v.name), ours, xargsName, xargs).within(v.factor))

	cpu := compare("The daemon's own CPU for each of those tasks", used.per(n), "the wall time of `xargs` for each", xargs.per(n))
	if v.files == 0 {
		cpu.goal = under(100*time.Microsecond, used.per(n))
	}
	b.add(cpu)
}

func (v variant) overSSH(b *bench) {
	n := b.size(fullTasks)
	far, near := interleave(b.rounds, v.tasks(b.sshRig(roundTrip), n), v.tasks(b.sshRig(0), n))
	r := compare(fmt.Sprintf("%s over SSH with %s of round trip, %s", count(n), span(roundTrip), v.name), far, "with none", near)
	share := 100 * near.over(far)
	r.measured += fmt.Sprintf("; %.1f%% of the throughput", share)
	b.add(r.against(goal{"≥ 90%", share >= 90}))
}

func (b *bench) sshRig(roundTrip time.Duration) *rig {
	h := testbed.SSH(b)
	return b.newRig(site{Name: "box", Slots: slots, SSH: h.Destination, SSHOptions: h.Delayed(b, roundTrip), SharedPaths: []string{os.TempDir()}})
}

func moreTasks(b *bench) {
	n := b.size(fullTasks)
	all, tenth := interleave(b.rounds, discarded.tasks(b.newRig(local), n), discarded.tasks(b.newRig(local), n/10))
	b.add(compare(fmt.Sprintf("10× the jobs: run %s tasks", count(n)), all, count(n/10), tenth).within(tenfold))
}
