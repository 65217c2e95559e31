package procs

import (
	"context"
	"syscall"
)

// Freeze signals the group to stop, but cannot tell when it has.
func Freeze(_ context.Context, group int) (Frozen, error) {
	if group <= 1 { // to kill, 0 and -1 mean the caller's group and everything
		return nil, nil
	}
	_ = syscall.Kill(-group, syscall.SIGSTOP) // it fails if the group has ended
	return Frozen{{PID: group}}, nil
}

// Thaw lets the groups go on.
func (f Frozen) Thaw() {
	for _, leader := range f {
		_ = syscall.Kill(-leader.PID, syscall.SIGCONT) // it may have been killed since
	}
}

// Kill does nothing, as a group's ID alone may have passed to another.
func (Frozen) Kill() {}

// Writing knows of no open files.
func Writing(int) []string { return nil }

// Watch blocks until ctx ends, and never finds a tree starved.
func Watch(ctx context.Context, _ int, _ Options, _ func(starved bool)) { <-ctx.Done() }
