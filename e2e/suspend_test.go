package e2e

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/internal/words"
)

// A ticker is a job that adds to the file "ticks" until the gate opens.
type ticker struct {
	*user
	api     *client.Client
	id      client.JobID
	process *process.Process
}

func (u *user) startTicker() ticker {
	u.t.Helper()
	word := u.sh("cd " + words.Quote(u.dir) + "; echo $$ >pid; until [ -e open ]; do echo >>ticks; sleep 0.05; done")
	u.awaitState(word, client.Running)
	testbed.Eventually(u.t, "the job ticks", func() bool { return u.read("ticks") != "" })
	pid, err := strconv.ParseInt(strings.TrimSpace(u.read("pid")), 10, 32)
	must(u.t, err)
	api, err := client.New(client.Options{Home: u.state})
	must(u.t, err)
	u.t.Cleanup(api.Close)
	return ticker{u, api, u.jobs(word)[0].ID, &process.Process{Pid: int32(pid)}}
}

func (k ticker) control(action client.Action) {
	k.t.Helper()
	effect, err := k.api.Control(k.t.Context(), client.Control{Action: action, Selection: client.Selection{Jobs: []client.JobID{k.id}}})
	if err != nil || effect.Changed != 1 {
		k.t.Fatalf("%s: %+v, %v", action, effect, err)
	}
}

func (k ticker) await(what string, holds func(client.Job) bool) (j client.Job) {
	k.t.Helper()
	testbed.Eventually(k.t, "the job "+what, func() bool {
		var err error
		j, err = k.api.Job(k.t.Context(), k.id)
		must(k.t, err)
		return holds(j)
	})
	return j
}

func (k ticker) wantSuspended() {
	k.t.Helper()
	j := k.await("is suspended", func(j client.Job) bool { return j.Suspended })
	// A shell that was stopped in vfork shows as blocked.
	status, err := k.process.Status()
	if j.State != client.Running || err != nil || !slices.Contains([]string{process.Stop, process.Blocked}, status[0]) {
		k.t.Fatalf("the job is %s, and its process %q, %v", j.State, status, err)
	}
}

func TestSuspensionOutlastsTheDaemon(t *testing.T) {
	onEveryKind(t, func(t *testing.T, s *site) {
		t.Helper()
		k := newUser(t, s).startTicker()
		k.control(client.Suspend)
		k.wantSuspended()
		ticks := k.read("ticks")

		k.killDaemon()
		k.gw("wait", k.sh("sleep 0.2")) // so the next daemon has heard from the site
		k.wantSuspended()
		k.wantFile("ticks", ticks)

		k.control(client.Resume)
		k.await("is resumed", func(j client.Job) bool { return !j.Suspended })
		testbed.Eventually(t, "the job ticks again", func() bool { return k.read("ticks") != ticks })
		k.openGate()
		j := k.await("has ended", func(j client.Job) bool { return j.State.Finished() })
		if !j.Succeeded() || j.Attempts != 1 || j.Usage == nil || j.Usage.MaxRSSBytes == 0 {
			t.Errorf("it ended as %+v, with the usage %+v", j, j.Usage)
		}
	})
}

func TestSuspendedJobDiesOfItsKill(t *testing.T) {
	onEveryKind(t, func(t *testing.T, s *site) {
		t.Helper()
		k := newUser(t, s).startTicker()
		k.control(client.Suspend)
		k.wantSuspended()
		k.control(client.Kill)
		j := k.await("has ended", func(j client.Job) bool { return j.State.Finished() })
		if j.State != client.Killed || j.Signal != "SIGTERM" || j.Suspended {
			t.Errorf("it ended as %+v", j)
		}
	})
}
