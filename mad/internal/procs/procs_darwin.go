package procs

import (
	"context"
	"syscall"
)

// Freeze signals the group to stop, but cannot tell when it has.
func Freeze(_ context.Context, group int) (thaw func()) {
	// To kill, 0 and -1 mean the caller's group and everything.
	if group <= 1 || syscall.Kill(-group, syscall.SIGSTOP) != nil {
		return func() {}
	}
	return func() { _ = syscall.Kill(-group, syscall.SIGCONT) } // it may have been killed since
}

// Writing knows of no open files.
func Writing(int) []string { return nil }

// Watch blocks until ctx ends, and never finds a tree starved.
func Watch(ctx context.Context, _ int, _ Options, _ func(starved bool)) { <-ctx.Done() }
