package procs

import (
	"context"
	"slices"
	"syscall"
	"time"
)

// freezeLimit bounds the wait for a process that cannot stop, such as one that
// waits for a file server.
const freezeLimit = 5 * time.Second

// Freeze stops a tree, and returns once all of it has stopped, ctx has ended, or
// five seconds have passed. The caller must call thaw in every case. What somebody
// else had stopped stays so.
func Freeze(ctx context.Context, group int) (thaw func()) {
	ctx, cancel := context.WithTimeout(ctx, freezeLimit)
	defer cancel()
	var signalled []int
	seen := map[int]bool{}
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		// A process may fork until it stops, so it takes a pass that meets nobody new.
		still := true
		tree := descend(members(group))
		for _, p := range tree {
			stopped := p.stopped(tree)
			if !seen[p.pid] && p.state != 'T' && syscall.Kill(p.pid, syscall.SIGSTOP) == nil {
				signalled = append(signalled, p.pid)
			}
			still = still && stopped && seen[p.pid]
			seen[p.pid] = true
		}
		if still || !sleep(ctx, pause) {
			break
		}
	}
	return func() {
		// Children first, or a shell with job control would find them stopped.
		for _, pid := range slices.Backward(signalled) {
			_ = syscall.Kill(pid, syscall.SIGCONT) // it may have been killed since
		}
	}
}

// stopped reports whether no thread of p can go on.
func (p process) stopped(tree []process) bool {
	for _, t := range p.threads {
		switch t.state {
		case 'T', 't', 'Z', 'X':
		case 'D':
			// The caller of vfork takes no signal until its child, which is stopped
			// too, has run exec.
			if !slices.ContainsFunc(tree, func(c process) bool {
				return c.flags&forkedOnly != 0 && slices.Contains(t.children, c.pid)
			}) {
				return false
			}
		default:
			return false
		}
	}
	return true
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
