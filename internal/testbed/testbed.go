// Package testbed starts real servers for tests: OpenSSH behind a jump host, batch systems,
// grid middleware and storage, a file for each. It also makes Unix accounts and disks that
// can be filled, and builds the C library and programs that use it. Start at [Main];
// docs/testing.md says what each server needs.
//
// These servers believe any caller, so they start only inside the namespaces
// that Main sets up, from which no network leads out and where no process
// outlives the test binary. Each has its own ports and temporary directory, so
// parallel tests may start as many as they like.
package testbed

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"
)

// errExposed says why servers may not start. It is nil inside the namespaces.
var errExposed = errors.New("TestMain does not call testbed.Main")

// Main runs the tests and returns their exit status. Call it from TestMain.
//
// Where it can, it runs the test binary again in network, PID, mount and UTS
// namespaces of its own, so whatever TestMain does before the call is done more
// than once. Elsewhere the tests run in place, and those that need a server skip.
func Main(m *testing.M) int {
	if socket := os.Getenv(standInVariable); socket != "" {
		return callStandIn(socket)
	}
	defer removeLibrary()
	// A worker of go test -fuzz is a child of the tests, and so isolated already. Run
	// again, it would lose the descriptors by which it gets its inputs.
	if slices.Contains(os.Args, "-test.fuzzworker") {
		return m.Run()
	}
	status, err := isolate(func() int {
		errExposed = nil
		return m.Run()
	})
	if err != nil {
		errExposed = fmt.Errorf("no private network for its servers: %w", err)
		return m.Run()
	}
	return status
}

// Eventually waits until cond holds, and fails the test if it has not done so
// after a minute. what completes "waiting until ...".
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for pause := 5 * time.Millisecond; !cond(); pause = min(2*pause, 200*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("gave up waiting until %s", what)
			// A test that is stopped in its clean-up, after parallel subtests, prints nothing.
			if t.Context().Err() != nil {
				return
			}
			t.FailNow()
		}
		time.Sleep(pause)
	}
}

// Heavy reports whether the tests are to start the servers that take long to install
// or to run, as they are with TESTBED_HEAVY=1. A test that needs one returns otherwise:
// a skip means that a server is missing.
func Heavy(t testing.TB) bool {
	t.Helper()
	heavy, _ := strconv.ParseBool(os.Getenv("TESTBED_HEAVY"))
	if !heavy {
		t.Log("left out: it runs with TESTBED_HEAVY=1")
	}
	return heavy
}

// Need skips the test unless the programs, or the files with those absolute paths, exist.
func Need(t testing.TB, names ...string) {
	t.Helper()
	if err := installed(names...); err != nil {
		skip(t, err.Error())
	}
}

func installed(names ...string) error {
	for _, name := range names {
		if _, err := os.Stat(name); (err != nil || !filepath.IsAbs(name)) && find(name) == "" {
			return errors.New(name + " is not installed")
		}
	}
	return nil
}

// require skips the test unless servers may start and the programs exist.
func require(t testing.TB, programs ...string) {
	t.Helper()
	Need(t, programs...)
	if errExposed != nil {
		skip(t, errExposed.Error())
	}
}

// skip skips the test, or fails it in CI. As go test hides what a passing
// package prints, the skip is also written to the file that TESTBED_SKIPS
// names, by default the terminal.
func skip(t testing.TB, reason string) {
	t.Helper()
	if ci, _ := strconv.ParseBool(os.Getenv("CI")); ci {
		t.Fatalf("no test may be skipped in CI, but %s", reason)
	}
	if f, err := os.OpenFile(cmp.Or(os.Getenv("TESTBED_SKIPS"), "/dev/tty"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		defer f.Close()
		fmt.Fprintf(f, "skipped %s: %s\n", t.Name(), reason)
	}
	t.Skip(reason)
}

// find returns the path of a program, or "". Servers lie in /usr/sbin, which
// only root has in its PATH.
func find(name string) string {
	for _, candidate := range []string{name, filepath.Join("/usr/sbin", name)} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return ""
}

var portsUsed atomic.Int32

// newPort returns a port that is free: the network is private, and the kernel
// picks its own ports from higher up.
func newPort() int { return newPorts(1) }

// newPorts returns the last of n such ports in a row.
func newPorts(n int32) int { return 12000 + int(portsUsed.Add(n)) }

// newDir returns a directory for a server. Unlike those of t.TempDir, its path
// fits a socket address and needs no quoting. If the test fails, the end of each
// *.log file in it is shown.
func newDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "bed")
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			showLogs(t, dir)
		}
		// Processes that the server started may still be writing there.
		Eventually(t, dir+" is removed", func() bool { return os.RemoveAll(dir) == nil })
	})
	return dir
}

func showLogs(t testing.TB, dir string) {
	t.Helper()
	const tail = 1500
	logs, _ := filepath.Glob(filepath.Join(dir, "*.log"))
	for _, name := range logs {
		if text, _ := os.ReadFile(name); len(text) > 0 {
			t.Logf("the end of %s:\n%s", name, text[max(0, len(text)-tail):])
		}
	}
}

func writeFile(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
