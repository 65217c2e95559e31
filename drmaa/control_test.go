package drmaa_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/gridwright/gridwright/drmaa"
)

func TestControl(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	template := b.sh("exec sleep 600")
	template.Hold = true
	id := b.run(template)
	for _, step := range []struct {
		action drmaa.Action
		code   drmaa.Code
		state  drmaa.State
	}{
		{drmaa.Suspend, drmaa.ErrSuspendInconsistentState, drmaa.UserOnHold},
		{drmaa.Action(5), drmaa.ErrInvalidArgument, drmaa.UserOnHold},
		{drmaa.Release, 0, drmaa.Running},
		{drmaa.Release, drmaa.ErrReleaseInconsistentState, drmaa.Running},
		{drmaa.Hold, drmaa.ErrHoldInconsistentState, drmaa.Running},
		{drmaa.Resume, drmaa.ErrResumeInconsistentState, drmaa.Running},
		{drmaa.Suspend, 0, drmaa.UserSuspended},
		{drmaa.Resume, 0, drmaa.Running},
		{drmaa.Suspend, 0, drmaa.UserSuspended},
		{drmaa.Terminate, 0, drmaa.Failed},
		{drmaa.Terminate, 0, drmaa.Failed},
	} {
		if err := b.Control(b.ctx, id, step.action); step.code == 0 {
			check(t, err)
		} else {
			wantCode(t, err, step.code)
		}
		b.awaitState(id, step.state)
	}
	if info := b.wait(id); info.Outcome != drmaa.Signaled {
		t.Errorf("the job ended as %+v", info)
	}
	wantCode(t, b.Control(b.ctx, id, drmaa.Terminate), drmaa.ErrInvalidJob)
	wantCode(t, errOf(b.JobPs(b.ctx, id)), drmaa.ErrInvalidJob)
}

func TestStatesOfWaitingJobs(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	unmatched, later, dependent := b.sh("true"), b.sh("true"), b.sh("true")
	unmatched.Requirements = `HOSTNAME = "elsewhere"`
	later.StartTime = time.Now().Add(time.Hour)
	id := b.run(unmatched)
	dependent.NativeSpecification = fmt.Sprint("--after ", id)
	b.wantState(id, drmaa.QueuedActive)
	b.wantState(b.run(later), drmaa.SystemOnHold)
	b.wantState(b.run(dependent), drmaa.SystemOnHold)
	check(t, b.Control(b.ctx, id, drmaa.Hold))
	b.wantState(id, drmaa.UserOnHold)
}

func TestControlAllPassesOverOtherJobs(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	check(t, b.ControlAll(b.ctx, drmaa.Suspend))
	foreign, err := b.open("home="+b.home).RunJob(b.ctx, b.held())
	check(t, err)
	running, held := b.run(b.sh(gated)), b.run(b.held())
	b.awaitState(running, drmaa.Running)
	check(t, b.ControlAll(b.ctx, drmaa.Release))
	b.awaitState(held, drmaa.Done)
	b.wantState(foreign, drmaa.UserOnHold)
}
