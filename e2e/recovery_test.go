package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/internal/words"
)

// crash kills the daemon, and then the agents that serve its sites.
func (u *user) crash() {
	u.t.Helper()
	agents := u.agents("serve")
	if len(agents) == 0 {
		u.t.Fatal("there is no agent to kill")
	}
	u.killDaemon()
	for _, p := range agents {
		_ = p.Kill() // one with nothing to do may have left with its daemon
		u.awaitExit(int(p.Pid))
	}
}

// submitFailing submits a job that runs a line, writes an output and exits with
// 3, which no guess about its end would arrive at.
func (u *user) submitFailing(line string) string {
	u.t.Helper()
	u.write("task.sh", u.recorded(line+"\necho made >result; echo said")+"exit 3\n")
	return u.submit("--stage", "--output=result", "--", "./task.sh", "0")
}

// finishFailing checks that the job of submitFailing ran once, and all of it came home.
func (u *user) finishFailing(id string, s *site) {
	u.t.Helper()
	u.fails("wait", id)
	if j, said := u.jobs(id)[0], u.gw("logs", id); j.State != client.Done || *j.ExitCode != 3 || said != "said\n" {
		u.t.Errorf("the job printed %q and is %+v", said, j)
	}
	u.wantFile("result", "made\n")
	u.wantEachRanOnce(1)
	u.wantNoLitter(s)
}

// withholdAnswers has Slurm take each job, and sbatch hang until the test ends.
func (u *user) withholdAnswers(t *testing.T, s *site) {
	t.Helper()
	s.wrap(t, "sbatch", `"$sbatch" "$@" >/dev/null; while [ -d `+words.Quote(u.dir)+` ]; do sleep 0.1; done; exit 1`)
}

func TestCrashBeforeSbatchAnswers(t *testing.T) {
	t.Parallel()
	s, u := slurmSite(t, "cluster"), newUser(t)
	s.cluster.Block()
	u.withholdAnswers(t, s)
	u.configure(s)
	id := u.submitFailing("")
	testbed.Eventually(t, "the job waits in Slurm", func() bool { return len(s.cluster.Squeue()) == 1 })
	u.crash()

	testbed.Eventually(t, "the batch job is found", func() bool { return u.history(id)[0].Handle == "1" })
	s.cluster.Unblock()
	u.finishFailing(id, s)
	u.wantHistory(id, "cluster exit")
	if jobs := s.cluster.Squeue("--states=all"); len(jobs) != 1 {
		t.Errorf("Slurm has %q", jobs)
	}
}

func TestSbatchThatOutlivesACrashRunsNothing(t *testing.T) {
	t.Parallel()
	s, u := slurmSite(t, "cluster"), newUser(t)
	// The first sbatch reaches Slurm only once the gate is open. Its directory is gone
	// by then, which a real one that was only slow to be heard would not notice.
	s.wrap(t, "sbatch", fmt.Sprintf("if [ ! -e %s ]; then %s; %s; cd /; fi", words.Quote(u.path("pid")), u.notePID(), u.gate()))
	u.configure(s)
	id := u.submitFailing("")
	u.notedPID()
	u.crash()
	u.finishFailing(id, s)

	u.openGate()
	testbed.Eventually(t, "the late batch job has come and gone", func() bool {
		return len(s.cluster.Squeue("--states=all")) == 2 && len(s.cluster.Squeue()) == 0
	})
	u.wantEachRanOnce(1)
	u.wantNoLitter(s)
}

func TestJobEndsWhileTheDaemonIsDown(t *testing.T) {
	onEveryKind(t, func(t *testing.T, s *site) {
		u := newUser(t, s)
		id := u.submitFailing(u.notePID() + "; " + u.gate())
		pid := u.notedPID()
		u.killDaemon()
		u.openGate()
		u.awaitExit(pid)
		u.finishFailing(id, s)
		u.wantHistory(id, "there exit")
	})
}

func TestJobThatSlurmHasForgottenIsCollected(t *testing.T) {
	t.Parallel()
	for name, answered := range map[string]bool{"with its ID": true, "with no ID": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, u := slurmSite(t, "cluster", "MinJobAge=2"), newUser(t)
			if !answered {
				u.withholdAnswers(t, s)
			}
			u.configure(s)
			id := u.submitFailing(u.gate())
			u.awaitStarts(1)
			if answered {
				u.awaitState(id, client.Running)
			}
			u.crash()
			u.openGate()
			testbed.Eventually(t, "Slurm has forgotten the job", func() bool { return len(s.cluster.Squeue("--states=all")) == 0 })
			u.finishFailing(id, s)
			u.wantHistory(id, "cluster exit")
		})
	}
}

func TestKilledRunnerLosesItsAttempt(t *testing.T) {
	t.Parallel()
	u := newUser(t, slurmSite(t, "cluster"))
	id := u.sh(u.notePID() + "; " + u.gate())
	u.notedPID()
	must(t, u.agents("run")[0].Kill())
	u.says("the batch job failed with no record", "why", id)
	u.openGate()
	u.gw("wait", id)
	u.wantHistory(id, "cluster lost", "cluster exit")
}

func TestWaitingClientsRideOutACrash(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	cmd := u.command(t.Context(), binary(), "submit", "--wait", "--", "sh", "-c", "echo before; "+u.gate()+"; echo after; exit 3")
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	said := bufio.NewReader(out)
	before, err := said.ReadString('\n')
	must(t, err)

	pid := ask[client.Status](u, "daemon", "status").PID
	must(t, syscall.Kill(pid, syscall.SIGKILL))
	u.awaitExit(pid)
	u.openGate()
	after, err := io.ReadAll(said)
	must(t, err)
	_ = cmd.Wait() // the status tells
	if all, status := before+string(after), cmd.ProcessState.ExitCode(); all != "before\nafter\n" || status != 3 {
		t.Errorf("the client printed %q, and exited with %d", all, status)
	}
}

func TestSubmitWhoseAnswerIsLostMakesOneJob(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.gw("host")
	// A relay takes the daemon's place, and hangs up at the first answer to a submit.
	socket, moved := filepath.Join(u.state, "gwd.sock"), filepath.Join(u.state, "moved")
	must(t, os.Rename(socket, moved))
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", socket)
	must(t, err)
	var submits atomic.Int32
	relay := &http.Server{Handler: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: "gwd"}) },
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", moved)
		}},
		ModifyResponse: func(r *http.Response) error {
			if r.Request.Method == http.MethodPost && r.Request.URL.Path == "/v1/jobs" && submits.Add(1) == 1 {
				panic(http.ErrAbortHandler)
			}
			return nil
		},
	}}
	go func() { _ = relay.Serve(listener) }() // until it is closed
	r := u.try("submit", "--", "true")
	must(t, relay.Close())
	must(t, os.Rename(moved, socket))

	if jobs := u.jobs(); r.stdout != "0\n" || submits.Load() != 2 || len(jobs) != 1 {
		t.Errorf("%d requests made %d jobs, and gw submit gave %+v", submits.Load(), len(jobs), r)
	}
}
