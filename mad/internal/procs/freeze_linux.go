package procs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/mad/internal/chans"
)

// freezeLimit bounds the wait for a process that cannot stop, such as one that
// waits for a file server.
const freezeLimit = 5 * time.Second

// Freeze stops a tree, and returns once all of it has stopped, ctx has ended, or
// five seconds have passed. What somebody else had stopped is left out, and so stays
// stopped. The error names a process that is not the caller's to stop; the others
// are to be thawed in every case.
func Freeze(ctx context.Context, group int) (frozen Frozen, err error) {
	ctx, cancel := context.WithTimeout(ctx, freezeLimit)
	defer cancel()
	seen := map[int]bool{}
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		// A process may fork until it stops, so it takes a pass that meets nobody new.
		still := true
		tree := descend(members(group))
		for _, p := range tree {
			stopped := p.stopped(tree)
			if !seen[p.pid] && p.state != 'T' {
				if refusal := syscall.Kill(p.pid, syscall.SIGSTOP); refusal == nil {
					frozen = append(frozen, Member{p.pid, p.born, p.name})
				} else if errors.Is(refusal, syscall.EPERM) && !stopped {
					err = fmt.Errorf("its process %d (%s) runs as another user", p.pid, p.name)
				}
			}
			still = still && stopped && seen[p.pid]
			seen[p.pid] = true
		}
		if still || !chans.Sleep(ctx.Done(), pause) {
			return frozen, err
		}
	}
}

// Thaw lets the processes go on.
func (f Frozen) Thaw() { f.signal(syscall.SIGCONT) }

// Kill ends the processes, even those that are out of their tree's sight by now.
func (f Frozen) Kill() { f.signal(syscall.SIGKILL) }

func (f Frozen) signal(signal syscall.Signal) {
	// Children first, or a shell with job control would find them stopped.
	for _, m := range slices.Backward(f) {
		if s, ok := readStat(procDir(m.PID)); ok && s.born == m.Born {
			_ = syscall.Kill(m.PID, signal) // it may have just been killed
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
