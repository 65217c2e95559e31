package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
)

func (u *user) killDaemon() {
	u.t.Helper()
	must(u.t, syscall.Kill(ask[client.Status](u, "daemon", "status").PID, syscall.SIGKILL))
	testbed.Eventually(u.t, "the daemon is gone", func() bool { return u.try("daemon", "status").status != 0 })
}

func TestExamplesNeedNoConfiguration(t *testing.T) {
	t.Parallel()
	for example, want := range map[string]string{"pi": "pi = 3.141592653590\n", "diamond": "mean = 50.5\n"} {
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			must(t, os.CopyFS(u.path(example), os.DirFS(filepath.Join("../examples", example))))
			must(t, os.RemoveAll(u.path(example+"/out")))
			if r := u.run(u.path(example + "/run.sh")); r.status != 0 || r.stdout != want {
				t.Errorf("got %+v, want %q", r, want)
			}
		})
	}
}

func TestCheckpointExample(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	must(t, os.CopyFS(u.path("checkpoint"), os.DirFS("../examples/checkpoint")))
	must(t, os.RemoveAll(u.path("checkpoint/out")))
	r := u.run("env", "TMPDIR="+u.root, u.path("checkpoint/run.sh"))
	if r.status != 0 || !regexp.MustCompile(`(?s)first.*user.*second.*first after 0\n.*second after [1-9]\d*\nsum = 5050\n$`).MatchString(r.stdout) {
		t.Errorf("got %+v", r)
	}
}

func TestTwentyClientsStartOneDaemon(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	results := make([]result, 20)
	var clients sync.WaitGroup
	for i := range results {
		clients.Go(func() { results[i] = u.try("submit", "--wait", "--", "echo", fmt.Sprint(i), "${JOB_ID}") })
	}
	clients.Wait()

	var ids []int
	for i, r := range results {
		var echoed, id int
		if _, err := fmt.Sscan(r.stdout, &echoed, &id); err != nil || echoed != i || r.status != 0 {
			t.Errorf("client %d got %+v", i, r)
		}
		ids = append(ids, id)
	}
	slices.Sort(ids)
	if len(slices.Compact(slices.Clone(ids))) != 20 || ids[19] != 19 {
		t.Errorf("the jobs' IDs are %v", ids)
	}
	if daemons := u.processes("daemon"); len(daemons) != 1 {
		t.Errorf("the daemons are %v", daemons)
	}
}

func TestLongStateDirectory(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.state = filepath.Join(u.root, strings.Repeat("long and 'odd' $name/", 15))
	if r := u.try("submit", "--wait", "--", "sh", "-c", "echo out; echo err >&2; exit 3"); r.stdout != "out\n" || r.status != 3 || !strings.Contains(r.stderr, "err\n") {
		t.Errorf("got %+v", r)
	}
	u.killDaemon()
	if out := u.gw("logs", "0"); out != "out\n" {
		t.Errorf("after a restart the log is %q", out)
	}
}

func TestStatusAndStopStartNoDaemon(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.gw("daemon", "stop")
	u.fails("daemon", "status")
	if daemons := u.processes("daemon"); len(daemons) != 0 {
		t.Errorf("the daemons are %v", daemons)
	}
}

func TestReloadLeavesJobsAlone(t *testing.T) {
	t.Parallel()
	here := localSite("here", 1)
	u := newUser(t, here)
	u.write("task.sh", u.recorded(u.gate()))
	array := u.submit("-n", "3", "--", "./task.sh", "${TASK_ID}")
	u.awaitStarts(1)

	u.write(filepath.Join(u.state, "config.yaml"), "sites:\n  - name: here\n    slotz: 3\n")
	wantWords(t, u.fails("reload"), "config.yaml:3", "slotz", "slots")
	here.Slots = 3
	u.configure(here)
	u.gw("reload")
	u.awaitStarts(3)
	u.openGate()
	u.gw("wait", array)
	u.wantEachRanOnce(3)
}
