package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// A bench measures one group of rows.
type bench struct {
	*testing.T
	shrink, rounds int
	rows           table
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// size shrinks a full size, to no less than can still be divided by ten.
func (b *bench) size(full int) int { return max(full/b.shrink, 10) }

// A trial does some work, checks that all of it was done, and returns how long the
// work alone took.
type trial func() time.Duration

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// run runs a command, which must succeed, and returns its time from start to exit.
func (b *bench) run(cmd *exec.Cmd) time.Duration {
	b.Helper()
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return time.Since(start)
}

// interleave runs both trials in each round. They take turns at going first, so
// that neither always pays for what the other left in caches and queues.
func interleave(rounds int, ours, baseline trial) (ofOurs, ofBaseline sample) {
	for round := range rounds {
		if round%2 == 0 {
			ofOurs, ofBaseline = append(ofOurs, ours()), append(ofBaseline, baseline())
		} else {
			ofBaseline, ofOurs = append(ofBaseline, baseline()), append(ofOurs, ours())
		}
	}
	return ofOurs, ofBaseline
}

func repeat(rounds int, t trial) (s sample) {
	for range rounds {
		s = append(s, t())
	}
	return s
}

// A sample is the times of several rounds.
type sample []time.Duration

func (s sample) median() time.Duration {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// percentile returns the least time that p percent of the sample do not exceed.
func (s sample) percentile(p int) time.Duration {
	return slices.Sorted(slices.Values(s))[(len(s)*p+99)/100-1]
}

// over returns the ratio of the medians.
func (s sample) over(baseline sample) float64 {
	return s.median().Seconds() / baseline.median().Seconds()
}

// per shares each time out among n things.
func (s sample) per(n int) (each sample) {
	for _, d := range s {
		each = append(each, d/time.Duration(n))
	}
	return each
}

func (s sample) String() string {
	if len(s) == 1 {
		return span(s[0])
	}
	return fmt.Sprintf("%s (%s to %s)", span(s.median()), span(slices.Min(s)), span(slices.Max(s)))
}

// cpu returns the CPU time of a process, without its children. It reads the clock
// that clock_getcpuclockid(3) gives, since /proc counts in steps of 10 ms, which is
// half of what an idle daemon may use while it is watched.
func (b *bench) cpu(pid int) time.Duration {
	const schedulerClock = 2
	var used unix.Timespec
	b.must(unix.ClockGettime(^int32(pid)<<3|schedulerClock, &used))
	return time.Duration(used.Nano())
}

// metered adds to used the CPU time that a process takes during each run of a trial.
func (b *bench) metered(pid int, used *sample, work trial) trial {
	return func() time.Duration {
		before := b.cpu(pid)
		defer func() { *used = append(*used, b.cpu(pid)-before) }()
		return work()
	}
}

// resident returns the resident memory of a process, in MB.
func (b *bench) resident(pid int) float64 {
	memory, err := (&process.Process{Pid: int32(pid)}).MemoryInfoWithContext(b.Context())
	b.must(err)
	return float64(memory.RSS) / 1e6
}

// peak returns the most resident memory that a process has had, in MB.
func (b *bench) peak(pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	b.must(err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	b.must(err)
	return kibibytes * 1024 / 1e6
}

// agentOf returns the process ID of a daemon's only agent.
func (b *bench) agentOf(daemon int) (pid int) {
	children, err := (&process.Process{Pid: int32(daemon)}).ChildrenWithContext(b.Context())
	b.must(err)
	b.expect("agents", len(children), 1)
	return int(children[0].Pid)
}
