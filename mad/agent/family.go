package agent

import (
	"cmp"
	"context"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/chans"
)

// killGrace is the time between SIGTERM and SIGKILL.
const killGrace = 5 * time.Second

// A family is a process group, and the processes in it that the agent started.
type family struct {
	group int
	heads []*os.Process
	// ended is closed when the heads have ended. exit is then that of the first
	// one that did not succeed.
	ended   chan struct{}
	exit    *job.Exit
	usage   job.Usage
	endedAt time.Time
	// killed is set if the agent has told it to die.
	killed bool
	// detached is set if the one head is a runtime's client. group is then the
	// container's, where that is within reach.
	detached *detached
	// remove, if set, is rid of the container, and of the rest of the head's session.
	remove func()
	// onTerminal is set if the head has one.
	onTerminal bool
}

func newFamily(heads []*os.Process) *family {
	f := &family{group: heads[0].Pid, heads: heads, ended: make(chan struct{})}
	go f.reap()
	return f
}

// familyOf returns the family of the heads that inv has started, once its program runs.
func (inv invocation) familyOf(ctx context.Context, heads []*os.Process) *family {
	if inv.box == nil {
		return newFamily(heads)
	}
	head := heads[0].Pid
	f := &family{group: head, heads: heads, ended: make(chan struct{}), detached: inv.box.detached, remove: inv.box.guard(head)}
	go f.reap()
	if f.detached != nil {
		f.group = cmp.Or(f.detached.find(ctx, f.ended), head)
	}
	return f
}

func (f *family) reap() {
	defer close(f.ended)
	for _, p := range f.heads {
		if state, err := p.Wait(); err == nil {
			f.count(state)
		}
	}
	f.endedAt = time.Now()
}

// count takes in the end of one of the heads.
func (f *family) count(state *os.ProcessState) {
	if f.exit == nil || f.exit.Code == 0 {
		f.exit = exitOf(state.Sys().(syscall.WaitStatus))
	}
	if f.detached != nil { // what its client has used says nothing of the program
		return
	}
	f.usage.User += state.UserTime()
	f.usage.System += state.SystemTime()
	f.usage.MaxRSS = max(f.usage.MaxRSS, rssUnit*int64(state.SysUsage().(*syscall.Rusage).Maxrss)) //nolint:unconvert // it has 32 bits on some machines
}

func (f *family) await(ctx context.Context, deadline time.Time) {
	select {
	case <-f.ended:
	case <-ctx.Done():
	case <-time.After(time.Until(deadline)):
	}
}

// terminate sends SIGTERM, once.
func (f *family) terminate() {
	if !f.killed {
		f.killed = true
		signalGroup(f.group, unix.SIGTERM)
		if f.onTerminal { // where a shell heeds only this
			signalGroup(f.group, unix.SIGHUP)
		}
	}
}

// end returns when the heads have ended, and kills them if need be.
func (f *family) end() {
	if chans.Closed(f.ended) {
		return
	}
	f.terminate()
	signalGroup(f.group, unix.SIGCONT) // a stopped process would not see it
	select {
	case <-time.After(killGrace):
		f.kill()
		<-f.ended
	case <-f.ended:
	}
}

func (f *family) kill() {
	signalGroup(f.group, unix.SIGKILL)
	if f.remove != nil {
		f.remove()
		_ = f.heads[0].Kill() // it has mostly ended with its container
	}
}

func exitOf(s syscall.WaitStatus) *job.Exit {
	if s.Signaled() {
		return &job.Exit{Code: 128 + int(s.Signal()), Signal: cmp.Or(unix.SignalName(s.Signal()), s.Signal().String()), Core: s.CoreDump()}
	}
	return &job.Exit{Code: s.ExitStatus()}
}

func signalGroup(group int, s syscall.Signal) {
	_ = unix.Kill(-group, s) // it fails only if the group is gone
}
