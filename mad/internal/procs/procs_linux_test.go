package procs

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/internal/testbed"
)

// start runs a program in a session of its own, and kills its tree when the test
// ends. It returns the group and the directory.
func start(t *testing.T, args ...string) (group int, dir string) {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(context.Background(), args[0], args[1:]...)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	group = cmd.Process.Pid
	t.Cleanup(func() {
		_, _ = Freeze(context.Background(), group)
		for _, p := range descend(members(group)) {
			_ = syscall.Kill(p.pid, syscall.SIGKILL)
		}
		_ = cmd.Wait()
	})
	return group, dir
}

func freeze(t *testing.T, group int) Frozen {
	t.Helper()
	frozen, err := Freeze(t.Context(), group)
	if err != nil {
		t.Fatal(err)
	}
	return frozen
}

func size(dir, name string) int64 {
	info, err := os.Stat(filepath.Join(dir, name))
	if err != nil {
		return 0
	}
	return info.Size()
}

func TestParseStat(t *testing.T) {
	got, ok := parseStat([]byte("7 (a) S (\nb) R 1 7 7 0 -1 4194368 9 9 9 9 1 2 30 40 20 0 5 0 99\n"))
	want := stat{name: "a) S (\nb", born: 99, state: 'R', flags: 4194368, threads: 5, own: 3 * tick, reaped: 70 * tick}
	if !ok || got != want {
		t.Errorf("got %+v, %t; want %+v", got, ok, want)
	}
	for _, text := range []string{"", "7 (sh) R 1 7"} {
		if _, ok := parseStat([]byte(text)); ok {
			t.Errorf("%q was read", text)
		}
	}
}

func TestFreezeStopsTheWholeTree(t *testing.T) {
	group, dir := start(t, "sh", "-c", `
		write='while :; do sh -c "echo >>$0"; done'
		sh -c "$write" child &
		(sh -c "$write" orphan &)
		setsid sh -c "$write" leaver &
		wait`)
	names := []string{"child", "orphan", "leaver"}
	sizes := map[string]int64{}
	for range 20 {
		testbed.Eventually(t, "every writer has gone on", func() bool {
			return !slices.ContainsFunc(names, func(name string) bool { return size(dir, name) == sizes[name] })
		})
		frozen := freeze(t, group)
		for _, name := range names {
			sizes[name] = size(dir, name)
		}
		// The time of a fork and an exec is enough for a writer that still runs.
		_ = exec.CommandContext(t.Context(), "sh", "-c", "sh -c :; sh -c :").Run()
		for _, name := range names {
			if now := size(dir, name); now != sizes[name] {
				t.Errorf("the %s wrote %d bytes while frozen", name, now-sizes[name])
			}
		}
		frozen.Thaw()
	}
}

func TestThawLeavesWhatWasStopped(t *testing.T) {
	group, _ := start(t, "sh", "-c", "kill -STOP $$")
	stopped := func() bool { s, _ := readStat(procDir(group)); return s.state == 'T' }
	testbed.Eventually(t, "it has stopped itself", stopped)
	freeze(t, group).Thaw()
	if !stopped() {
		t.Error("it was continued")
	}
}

func TestALaterProcessWithTheSameIDIsLeftAlone(t *testing.T) {
	group, _ := start(t, "sleep", "600")
	earlier := freeze(t, group)
	earlier[0].Born--
	earlier.Thaw()
	if s, _ := readStat(procDir(group)); s.state != 'T' {
		t.Errorf("its state is %c", s.state)
	}
}

func TestNoTreeHasTheIDOfInitOrTheKernel(t *testing.T) {
	for _, group := range []int{-1, 0, 1} {
		if pids := members(group); pids != nil {
			t.Errorf("group %d has %v", group, pids)
		}
	}
}

func TestWriting(t *testing.T) {
	group, dir := start(t, "sh", "-c", `
		: >read; ln -s real link
		exec >/dev/null 2>&1 3<read 4>>appended
		sleep 600 5<>both | sleep 600 6>link &
		setsid sleep 600 7>'left (the group)' &
		wait`)
	want := []string{"/dev/null"}
	for _, name := range []string{"appended", "both", "left (the group)", "real"} {
		want = append(want, filepath.Join(dir, name))
	}
	slices.Sort(want)
	testbed.Eventually(t, "it writes "+strings.Join(want, ", "), func() bool { return slices.Equal(Writing(group), want) })
}

// crowd runs a script on a core that it shares with five busy processes.
func crowd(t *testing.T, script string) (group int) {
	t.Helper()
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		t.Fatal(err)
	}
	core := 0
	for !allowed.IsSet(core) {
		core++
	}
	for range 5 {
		start(t, "taskset", "-c", strconv.Itoa(core), "sh", "-c", "while :; do :; done")
	}
	group, _ = start(t, "taskset", "-c", strconv.Itoa(core), "sh", "-c", script)
	return group
}

func TestWatchFindsStarvationAndItsEnd(t *testing.T) {
	const burst = `sh -c 'i=0; while [ $i -lt 10000 ]; do i=$((i+1)); done'`
	for name, work := range map[string]string{
		"one process":    ":",
		"short children": burst,
		"with sleeps":    burst + "; " + burst + "; sleep 0.05",
	} {
		t.Run(name, func(t *testing.T) {
			group := crowd(t, "trap 'exec sleep 600' USR1; while :; do "+work+"; done")
			var is atomic.Bool
			go Watch(t.Context(), group, Options{Interval: 100 * time.Millisecond, MinShare: 50}, func(starved bool) {
				if is.Swap(starved) == starved {
					t.Errorf("told twice that starved is %t", starved)
				}
			})
			testbed.Eventually(t, "it is starved", is.Load)
			_ = syscall.Kill(group, syscall.SIGUSR1)
			testbed.Eventually(t, "it is so no longer", func() bool { return !is.Load() })
		})
	}
}

func TestSleeperAsksForNothing(t *testing.T) {
	group := crowd(t, "sleep 600 | cat")
	testbed.Eventually(t, "an interval has no runnable thread", func() bool {
		in, _ := measure(t.Context(), group, 100*time.Millisecond)
		return slices.Max(in.runnable) == 0 && len(descend(members(group))) == 3
	})
}

// A tree that seemed to get less than it does would be moved for nothing.
func TestCPUOfExitedChildrenCounts(t *testing.T) {
	group, _ := start(t, "sh", "-c", "while :; do sh -c :; done")
	before := descend(members(group))
	var got time.Duration
	testbed.Eventually(t, "it has used half a second", func() bool {
		in, _ := measure(t.Context(), group, 200*time.Millisecond)
		got += in.got
		return got > time.Second/2
	})
	// The shell's own share is the small one.
	if own := usedSince(before, descend([]int{group})); own > got/2 {
		t.Errorf("of the %v measured, the live processes used %v", got, own)
	}
}
