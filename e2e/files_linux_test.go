package e2e

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
)

// peakMemory returns the most that a process has had resident, in bytes.
func peakMemory(t *testing.T, pid int) (peak int) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(t, err)
	_, field, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(field, &peak)
	must(t, err)
	return peak << 10
}

func TestLargeFilesStreamInConstantMemory(t *testing.T) {
	t.Parallel()
	const size = 256 << 20
	u := newUser(t, sshSite(t, "box", 1))
	u.write("input", "")
	must(t, os.Truncate(u.path("input"), size))
	id := u.sh("cat input; mv input output", "--input=input", "--output=output")
	u.gw("wait", id)
	if output, err := os.Stat(u.path("output")); err != nil || output.Size() != size {
		t.Errorf("the output is %+v, %v", output, err)
	}
	if got := u.run("sh", "-c", `"$GW" logs `+id+" | wc -c").stdout; got != fmt.Sprintln(size) {
		t.Errorf("the log has %s bytes", got)
	}
	for name, pid := range map[string]int{
		"daemon": ask[client.Status](u, "daemon", "status").PID,
		"agent":  int(u.agents("serve")[0].Pid),
		"relay":  int(u.agents("attach")[0].Pid),
	} {
		peak := peakMemory(t, pid)
		if t.Logf("the %s's peak was %d MiB", name, peak>>20); peak > size/3 {
			t.Errorf("that is too near the files' %d MiB", size>>20)
		}
	}
}

// A lease makes every other open of a file wait, as a dead file server would.
func TestInputThatHangsDelaysNobodyElse(t *testing.T) {
	t.Parallel()
	u := newUser(t, localSite("there", 1), localSite("here", 2))
	u.write("input", "read\n")
	u.gw("site", "drain", "there")
	id := u.oneTry("cat input", "INPUT_FILES = input", `REQUIREMENTS = HOSTNAME = "there"`)
	file, err := os.Open(u.path("input"))
	must(t, err)
	defer file.Close()
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	must(t, err)
	u.gw("site", "resume", "there")
	testbed.Eventually(t, "the daemon waits for the file", func() bool {
		wanted, err := unix.FcntlInt(file.Fd(), unix.F_GETLEASE, 0)
		return err == nil && wanted == unix.F_RDLCK
	})

	u.wantOthersGoOn()
	pid := ask[client.Status](u, "daemon", "status").PID
	u.gw("daemon", "stop")
	u.awaitExit(pid)
	if _, err := unix.Open(u.path("input"), unix.O_NONBLOCK|unix.O_CLOEXEC, 0); !errors.Is(err, unix.EWOULDBLOCK) {
		t.Errorf("the daemon did not stop until the kernel had broken the lease: %v", err)
	}
	must(t, file.Close())
	u.finishOneTry(id, "read\n")
}
