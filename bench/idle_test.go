package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

// badgerVariable makes the test binary an idle badger in the directory that it names.
const badgerVariable = "BENCH_BADGER"

// idle watches a daemon, its agent and a bare badger over the same span, which
// holds two of the agent's reports of load.
func idle(b *bench) {
	const memoryLimit, cpuLimit = 50, 0.1
	watch := 20 * time.Second / time.Duration(b.shrink)
	daemon, store := b.newRig(local).status().PID, b.idleBadger()
	agent := b.agentOf(daemon)

	time.Sleep(watch / 10) // for the clean-up after the rig's first job
	ours, baseline := b.cpu(daemon)+b.cpu(agent), b.cpu(store)
	time.Sleep(watch)
	percent := func(used time.Duration) float64 { return 100 * used.Seconds() / watch.Seconds() }
	used, floor := percent(b.cpu(daemon)+b.cpu(agent)-ours), percent(b.cpu(store)-baseline)

	b.add(memoryRow("Resident memory of an idle daemon and agent", b.resident(daemon)+b.resident(agent), "an idle badger", b.resident(store), memoryLimit))
	b.add(row{
		work:     "Their share of a core",
		measured: fmt.Sprintf("%.3f%%; %+.3f%% beyond the badger", used, used-floor),
		baseline: fmt.Sprintf("an idle badger: %.3f%%", floor),
		ratio:    used / floor,
		goal:     goal{fmt.Sprintf("< %g%% beyond", cpuLimit), used-floor < cpuLimit},
	})
}

// idleBadger returns the ID of a process that has opened a badger and does no more.
func (b *bench) idleBadger() (pid int) {
	self, err := os.Executable()
	b.must(err)
	cmd := exec.CommandContext(b.Context(), self)
	cmd.Env, cmd.Stderr = append(os.Environ(), badgerVariable+"="+b.scratch()), os.Stderr
	_, err = cmd.StdinPipe()
	b.must(err)
	opened, err := cmd.StdoutPipe()
	b.must(err)
	b.must(cmd.Start())
	b.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it
	_, err = opened.Read(make([]byte, 1))
	b.must(err)
	return cmd.Process.Pid
}

// beIdleBadger has the options of gwd's store, which only gwd can import.
func beIdleBadger(dir string) (status int) {
	db, err := badger.Open(badger.DefaultOptions(dir).
		WithSyncWrites(true).WithDetectConflicts(false).WithNumCompactors(2).
		WithMemTableSize(8 << 20).WithNumMemtables(2).
		WithValueLogFileSize(16 << 20).WithValueThreshold(64 << 10).
		WithBlockCacheSize(0).WithCompression(options.None).
		WithMetricsEnabled(false).WithLogger(nil))
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer db.Close()
	fmt.Println("open")
	_, _ = io.Copy(io.Discard, os.Stdin) // until the benchmark is gone
	return 0
}
