package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/drmaa"
	"github.com/gridwright/gridwright/internal/testbed"
)

// A goSweep is a bulk of jobs that this program runs through package drmaa. A job's
// index is its place in ids.
type goSweep struct {
	*user
	ctx     context.Context
	session *drmaa.Session
	ids     []drmaa.JobID
}

func (s *goSweep) open(contact string) {
	s.t.Helper()
	session, err := drmaa.Open(s.ctx, contact)
	must(s.t, err)
	s.session = session
	s.t.Cleanup(func() { _ = session.Close() }) // the test may have closed it
}

// control applies an action to the jobs from one index up to another, which must then
// come to the state.
func (s *goSweep) control(a drmaa.Action, from, to int, want drmaa.State) {
	s.t.Helper()
	for _, id := range s.ids[from:to] {
		must(s.t, s.session.Control(s.ctx, id, a))
	}
	s.await(from, to, want)
}

func (s *goSweep) await(from, to int, want drmaa.State) {
	s.t.Helper()
	for _, id := range s.ids[from:to] {
		testbed.Eventually(s.t, fmt.Sprintf("job %d is %v", id, want), func() bool {
			state, err := s.session.JobPs(s.ctx, id)
			must(s.t, err)
			return state == want
		})
	}
}

// stopped asks the kernel whether the process of the job at an index is stopped.
func (s *goSweep) stopped(index int) bool {
	s.t.Helper()
	pid, err := strconv.ParseInt(strings.TrimSpace(s.read(fmt.Sprint("pid.", index))), 10, 32)
	must(s.t, err)
	status, err := (&process.Process{Pid: int32(pid)}).Status()
	must(s.t, err)
	return status[0] == process.Stop
}

// restartDaemon waits for the next daemon, and not for a time with none: the session
// may start one at once.
func (s *goSweep) restartDaemon(signal syscall.Signal) {
	s.t.Helper()
	old := ask[client.Status](s.user, "daemon", "status").PID
	must(s.t, syscall.Kill(old, signal))
	testbed.Eventually(s.t, "another daemon runs", func() bool {
		var status client.Status
		s.try("ps")
		return json.Unmarshal([]byte(s.try("daemon", "status", "--json").stdout), &status) == nil && status.PID != old && status.PID != 0
	})
}

// reap collects n results, each of which must be new.
func (s *goSweep) reap(n int, results map[int]drmaa.JobInfo) error {
	for range n {
		info, err := s.session.WaitAny(s.ctx)
		if err != nil {
			return err
		}
		index := int(info.ID - s.ids[0])
		if _, again := results[index]; again {
			return fmt.Errorf("job %d was given twice", info.ID)
		}
		results[index] = info
	}
	return nil
}

func TestDRMAAGoCollectsAThousandJobsAcrossRestarts(t *testing.T) {
	t.Parallel()
	const jobs, slots = 1000, 6
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	s := &goSweep{user: newUser(t, localSite("here", slots)), ctx: ctx}
	s.gw("ps") // starts the daemon, which this program has no gw in its PATH to do
	s.open("home=" + s.state)
	s.write("task", s.recorded("echo $$ >pid.$1\n"+s.gate())+"exit $(($1 % 7))\n")
	var err error
	s.ids, err = s.session.RunBulkJobs(ctx, drmaa.JobTemplate{
		RemoteCommand: "./task", Args: []string{drmaa.Index}, WorkingDirectory: s.dir,
	}, 0, jobs-1, 1)
	must(t, err)

	s.await(0, slots, drmaa.Running)
	for i := range slots {
		testbed.Eventually(t, "the job has said its PID", func() bool { return s.read(fmt.Sprint("pid.", i)) != "" })
	}
	s.control(drmaa.Hold, 100, 150, drmaa.UserOnHold)
	s.control(drmaa.Release, 100, 125, drmaa.QueuedActive)
	s.control(drmaa.Terminate, 200, 220, drmaa.Failed)
	s.control(drmaa.Suspend, 0, 3, drmaa.UserSuspended)
	s.control(drmaa.Terminate, 2, 4, drmaa.Failed) // one is suspended, and one runs

	// One waiter lives through a crash and a stop, and gets all that are free to end.
	results, reaped := map[int]drmaa.JobInfo{}, make(chan error, 1)
	go func() { reaped <- s.reap(jobs-25-2, results) }()
	s.openGate()
	s.awaitStarts(300)
	s.restartDaemon(syscall.SIGKILL)
	s.awaitStarts(600)
	s.restartDaemon(syscall.SIGTERM)
	must(t, <-reaped)

	// The rest are left to a later program.
	must(t, s.session.Close())
	s.open(s.session.Contact())
	s.await(0, 2, drmaa.UserSuspended)
	s.await(125, 150, drmaa.UserOnHold)
	if !s.stopped(0) || !s.stopped(1) {
		t.Error("the process of a suspended job is not stopped")
	}
	must(t, s.session.ControlAll(ctx, drmaa.Resume))
	must(t, s.session.ControlAll(ctx, drmaa.Release))
	must(t, s.reap(25+2, results))
	if _, err := s.session.WaitAny(ctx); !errors.Is(err, drmaa.ErrInvalidJob) {
		t.Errorf("a wait with no job left gave %v", err)
	}

	started := s.ledger().sites
	for i := range jobs {
		outcome, status, runs := drmaa.Exited, i%7, 1
		switch {
		case i == 2 || i == 3:
			outcome, status = drmaa.Signaled, 0
		case i >= 200 && i < 220:
			outcome, status, runs = drmaa.Aborted, 0, 0
		}
		if got := results[i]; got.Outcome != outcome || got.ExitStatus != status || len(started[i]) != runs {
			t.Errorf("job %d ran %d times and ended as %+v; want %d, %s and the status %d", i, len(started[i]), got, runs, outcome, status)
		}
	}
}
