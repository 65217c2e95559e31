package drmaa_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/drmaa"
)

func TestOutcomes(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	limited, late := b.sh("exec sleep 600"), b.held()
	limited.HardWallclockTimeLimit, limited.HardRunDurationLimit = time.Hour, time.Millisecond
	late.DeadlineTime = time.Now().Add(2 * time.Second)
	unreadable := b.sh("true")
	unreadable.InputFiles = []client.Transfer{{Source: "absent"}}
	for _, c := range []struct {
		name     string
		template drmaa.JobTemplate
		state    drmaa.State
		want     drmaa.JobInfo
	}{
		{"deadline", late, drmaa.Failed, drmaa.JobInfo{Outcome: drmaa.Aborted}},
		{"success", b.sh("true"), drmaa.Done, drmaa.JobInfo{Outcome: drmaa.Exited}},
		{"status like a signal's", b.sh("exit 137"), drmaa.Done, drmaa.JobInfo{Outcome: drmaa.Exited, ExitStatus: 137}},
		{"signal", b.sh("kill -USR1 $$"), drmaa.Failed, drmaa.JobInfo{Outcome: drmaa.Signaled, Signal: "SIGUSR1"}},
		{"time limit", limited, drmaa.Failed, drmaa.JobInfo{Outcome: drmaa.Signaled, Signal: "SIGTERM"}},
		{"no input", unreadable, drmaa.Failed, drmaa.JobInfo{Outcome: drmaa.Aborted}},
		{"no program", drmaa.JobTemplate{RemoteCommand: "/no/such/program"}, drmaa.Failed, drmaa.JobInfo{Outcome: drmaa.Aborted}},
	} {
		id := b.run(c.template)
		check(t, b.Synchronize(b.ctx, []drmaa.JobID{id}, false))
		b.wantState(id, c.state)
		info := b.wait(id)
		if diff := cmp.Diff(c.want, info, cmpopts.IgnoreFields(info, "ID", "Reason", "Usage")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
		if info.Succeeded() != (info.Reason == "") {
			t.Errorf("%s has the reason %q", c.name, info.Reason)
		}
	}
}

func TestUsage(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	u := b.wait(b.run(b.sh("i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done"))).Usage
	if u.SubmittedAt.IsZero() || u.StartedAt.Before(u.SubmittedAt) || u.EndedAt.Before(u.StartedAt) ||
		u.Wall <= 0 || u.UserCPU+u.SystemCPU <= 0 || u.MaxRSS < 100<<10 {
		t.Errorf("the usage is %+v", u)
	}
}

func TestTimeouts(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	id, other := b.run(b.held()), b.open("home="+b.home)
	for _, wait := range []func(context.Context) error{
		func(ctx context.Context) error { return errOf(b.Wait(ctx, id)) },
		func(ctx context.Context) error { return errOf(other.Wait(ctx, id)) },
		func(ctx context.Context) error { return errOf(b.WaitAny(ctx)) },
		func(ctx context.Context) error { return b.SynchronizeAll(ctx, true) },
	} {
		for _, timeout := range []time.Duration{0, 30 * time.Millisecond} {
			ctx, cancel := context.WithTimeout(b.ctx, timeout)
			err := wait(ctx)
			cancel()
			if wantCode(t, err, drmaa.ErrExitTimeout); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%v does not wrap the context's error", err)
			}
		}
	}
}

func TestNoWaitFindsWhatJobPsHasShown(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	waits := []func(drmaa.JobID) error{
		func(id drmaa.JobID) error { return errOf(b.Wait(noWait(t), id)) },
		func(drmaa.JobID) error { return errOf(b.WaitAny(noWait(t))) },
		func(id drmaa.JobID) error { return b.Synchronize(noWait(t), []drmaa.JobID{id}, true) },
	}
	for i := range 30 {
		id, newer := b.run(b.sh("true")), b.run(b.held())
		for b.state(id) != drmaa.Done { //nolint:revive // with a pause, the watch would always be first
		}
		check(t, waits[i%len(waits)](id))
		check(t, b.Control(b.ctx, newer, drmaa.Terminate))
		b.wait(newer)
	}
	if left := b.Jobs(); len(left) > 0 {
		t.Errorf("the jobs %v are not reaped", left)
	}
}

func TestEachResultIsGivenOnce(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	ids, other := b.bulk(b.held(), 40), b.open("home="+b.home)
	foreign, err := other.RunJob(b.ctx, b.held())
	check(t, err)
	ids = append(ids, foreign)
	given := make(chan drmaa.JobID, 10*len(ids))
	took := func(info drmaa.JobInfo, err error) bool {
		if err != nil {
			wantCode(t, err, drmaa.ErrInvalidJob)
			return false
		}
		given <- info.ID
		return true
	}
	var waiters sync.WaitGroup
	for range 3 {
		waiters.Go(func() {
			for more := true; more; {
				more = took(b.WaitAny(b.ctx))
			}
		})
		for _, id := range ids {
			waiters.Go(func() { took(b.Wait(b.ctx, id)) })
		}
	}
	check(t, b.ControlAll(b.ctx, drmaa.Release))
	check(t, b.Control(b.ctx, foreign, drmaa.Release))
	waiters.Wait()
	close(given)
	var got []drmaa.JobID
	for id := range given {
		got = append(got, id)
	}
	if slices.Sort(got); !slices.Equal(got, ids) {
		t.Errorf("the results given are %v, want %v", got, ids)
	}
}

func TestSynchronizeDisposesOfALargeBulk(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	ids := b.bulk(b.held(), 12_000) // more than one filter holds
	check(t, b.ControlAll(b.ctx, drmaa.Terminate))
	check(t, b.SynchronizeAll(b.ctx, false))
	if info := b.wait(ids[7]); info.Outcome != drmaa.Aborted {
		t.Errorf("a job that never ran ended as %+v", info)
	}
	check(t, b.Synchronize(b.ctx, ids, true))
	wantCode(t, errOf(b.Wait(b.ctx, ids[len(ids)-1])), drmaa.ErrInvalidJob)
	if left := len(b.Jobs()) + len(b.open(b.Contact()).Jobs()); left > 0 {
		t.Errorf("%d jobs are not reaped", left)
	}
}

func TestRetriedJobIsWaitedForAgain(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	id := b.run(b.sh("[ -e again ] || exit 1; " + gated))
	b.awaitState(id, drmaa.Done)
	b.write("again", "")
	b.behindItsBack(client.Retry, id)
	wantCode(t, errOf(b.WaitAny(noWait(t))), drmaa.ErrExitTimeout)
	wantCode(t, b.SynchronizeAll(noWait(t), true), drmaa.ErrExitTimeout)
	b.write("open", "")
	if info, err := b.WaitAny(b.ctx); err != nil || !info.Succeeded() {
		t.Errorf("got %+v, %v; want the second run's success", info, err)
	}
}

func TestJobThatGwkillDismissedIsStillGiven(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	id := b.run(b.held())
	b.behindItsBack(client.Kill, id)
	b.behindItsBack(client.Dismiss, id)
	if info := b.wait(id); info.Outcome != drmaa.Aborted {
		t.Errorf("the job ended as %+v", info)
	}
}

func TestPurgedJobsHangNothing(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	purged := func() drmaa.JobID {
		id := b.run(b.held())
		b.behindItsBack(client.Kill, id)
		check(t, errOf(b.daemon.Purge(b.ctx, client.Purge{Selection: client.Selection{Jobs: []drmaa.JobID{id}}})))
		return id
	}
	wantCode(t, errOf(b.Wait(b.ctx, purged())), drmaa.ErrInvalidJob)
	purged()
	wantCode(t, errOf(b.WaitAny(b.ctx)), drmaa.ErrInvalidJob)
	purged()
	b.run(b.held())
	check(t, b.ControlAll(b.ctx, drmaa.Release))
	purged()
	check(t, b.SynchronizeAll(b.ctx, true))
	if left := b.Jobs(); len(left) > 0 {
		t.Errorf("the jobs %v are left", left)
	}
}

func TestJobPurgedAcrossARestartHangsNothing(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	id, waited := b.run(b.held()), make(chan error)
	go func() { waited <- errOf(b.Wait(b.ctx, id)) }()
	b.succeed(b.sh("true")) // by now the session is watching
	check(t, b.daemon.Stop(b.ctx))
	b.behindItsBack(client.Kill, id)
	check(t, errOf(b.daemon.Purge(b.ctx, client.Purge{All: true})))
	if err := <-waited; err != nil { // else it was back before the purge
		wantCode(t, err, drmaa.ErrInvalidJob)
	}
}
