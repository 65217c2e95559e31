package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// killGrace is the time between SIGTERM and SIGKILL.
const killGrace = 5 * time.Second

var errTimeLimit = errors.New("time limit")

// run runs the order's program to its end, in a process group of its own, which
// it passes to started. Ending ctx ends the program.
func (o order) run(ctx context.Context, dir attemptDir, started func(group int)) wire.Result {
	task := o.Task
	if limit := task.Resources.Walltime; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit.Duration(), errTimeLimit)
		defer cancel()
	}
	inv, err := o.resolve(ctx, cmp.Or(task.Workdir, dir.work()))
	if err != nil {
		return o.interrupted(ctx, wire.Result{Fault: startFault(err)})
	}
	files, err := openStreams(task, inv.dir, dir)
	if err != nil {
		return wire.Result{Fault: startFault(err)}
	}
	began := time.Now()
	processes, err := inv.spawnAll(task.Copies, files.child[:])
	files.handOver()
	if len(processes) == 0 {
		_, _ = files.finish(func() {}) // nothing ran that could have written
		return wire.Result{Fault: startFault(err)}
	}
	group := processes[0].Pid
	started(group)
	if err != nil { // only some of the copies have started
		signalGroup(group, unix.SIGKILL)
	}

	exit, cut := await(ctx, processes)
	result := wire.Result{Exit: exit, Ran: time.Since(began)}
	written, saveErr := files.finish(func() { signalGroup(group, unix.SIGKILL) })
	result.Written = written
	for i, out := range task.Outputs {
		if !out.Under(inv.dir).Exists() {
			result.Missing = append(result.Missing, i)
		}
	}
	switch {
	case cut:
		return o.interrupted(ctx, result)
	case err != nil:
		result.Fault = startFault(err)
	case saveErr != nil:
		result.Fault = job.NewFault(job.BlameSite, "cannot save the output", saveErr)
	}
	return result
}

// interrupted adds to r why ctx has ended, if it has.
func (o order) interrupted(ctx context.Context, r wire.Result) wire.Result {
	switch cause := context.Cause(ctx); {
	case cause == nil:
	case errors.Is(cause, errCancelled):
		r.Cancelled, r.Fault = true, nil
	case errors.Is(cause, errTimeLimit):
		r.Fault = &job.Fault{Blame: job.BlameJob, Cause: batch.CauseTimeLimit, Detail: "it ran past its WALLTIME of " + o.Task.Resources.Walltime.String()}
	default:
		r.Fault = lost("the batch system ended the job")
	}
	return r
}

// await waits for the processes, and ends their group if ctx ends first. The
// exit is that of the first one that did not succeed.
func await(ctx context.Context, processes []*os.Process) (exit *job.Exit, cut bool) {
	group, over := processes[0].Pid, make(chan struct{})
	defer close(over)
	disarm := context.AfterFunc(ctx, func() {
		signalGroup(group, unix.SIGTERM)
		signalGroup(group, unix.SIGCONT) // a stopped process would not see it
		select {
		case <-time.After(killGrace):
			signalGroup(group, unix.SIGKILL)
		case <-over:
		}
	})
	for _, p := range processes {
		if state, err := p.Wait(); err == nil && (exit == nil || exit.Code == 0) {
			exit = exitOf(state.Sys().(syscall.WaitStatus))
		}
	}
	return exit, !disarm()
}

func exitOf(s syscall.WaitStatus) *job.Exit {
	if s.Signaled() {
		return &job.Exit{Code: 128 + int(s.Signal()), Signal: cmp.Or(unix.SignalName(s.Signal()), s.Signal().String())}
	}
	return &job.Exit{Code: s.ExitStatus()}
}

func signalGroup(group int, s syscall.Signal) {
	_ = unix.Kill(-group, s) // it fails only if the group is gone
}

// spawnAll starts the copies in one process group. With an error it returns
// those that did start.
func (inv invocation) spawnAll(copies int, files []*os.File) (processes []*os.Process, err error) {
	defer holdUmask(inv.umask)()
	group := 0
	for i := range max(1, copies) {
		one := inv
		if copies > 0 {
			one.env = overlay(inv.env, []string{"GW_PROCESS=" + strconv.Itoa(i)})
		}
		p, err := one.spawn(files, group)
		if err != nil {
			return processes, err
		}
		processes = append(processes, p)
		group = processes[0].Pid
	}
	return processes, nil
}

func (inv invocation) spawn(files []*os.File, group int) (*os.Process, error) {
	attr := &os.ProcAttr{Dir: inv.dir, Env: inv.env, Files: files, Sys: inGroup(group)}
	p, err := os.StartProcess(inv.path, inv.argv, attr)
	// While a staged program was being written, a fork for another task may have
	// inherited it open. That ends at the other task's exec, in an instant.
	for pause := time.Millisecond; errors.Is(err, syscall.ETXTBSY) && pause < 2*time.Second; pause *= 2 {
		time.Sleep(pause)
		p, err = os.StartProcess(inv.path, inv.argv, attr)
	}
	switch {
	case errors.Is(err, syscall.ENOEXEC) && !bytes.Contains(head(inv.path), []byte{0}):
		// A script with no #! line, which any shell would run.
		return os.StartProcess("/bin/sh", slices.Concat([]string{"sh", inv.path}, inv.argv[1:]), attr)
	case err != nil:
		return nil, inv.explain(errors.Unwrap(err))
	}
	return p, nil
}

// explain says what exec failed on. The kernel gives one error for a missing
// directory, a missing program and a missing interpreter.
func (inv invocation) explain(err error) error {
	if _, dirErr := os.Stat(inv.dir); dirErr != nil {
		return fmt.Errorf("the directory %s: %w", inv.dir, errors.Unwrap(dirErr))
	}
	line, _, _ := bytes.Cut(head(inv.path), []byte("\n"))
	switch interpreter, script := bytes.CutPrefix(line, []byte("#!")); {
	case !errors.Is(err, syscall.ENOENT) || len(line) == 0:
		return fmt.Errorf("%s: %w", inv.argv[0], err)
	case script && bytes.HasSuffix(line, []byte("\r")):
		return fmt.Errorf("%s has Windows line ends, so its interpreter is not found; save it with Unix ones", inv.argv[0])
	case script:
		return fmt.Errorf("%s: its interpreter %s: %w", inv.argv[0], bytes.TrimSpace(interpreter), err)
	}
	return fmt.Errorf("%s: its dynamic loader: %w", inv.argv[0], err)
}

// head returns the start of a file, or nothing if it cannot be read.
func head(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 256))
	return start
}

// startFault blames the site if it is out of something, and else the job.
func startFault(err error) *job.Fault {
	for _, shortage := range []error{syscall.EAGAIN, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE, syscall.ETXTBSY} {
		if errors.Is(err, shortage) {
			return job.NewFault(job.BlameSite, "cannot start processes", err)
		}
	}
	return job.NewFault(job.BlameJob, "cannot start", err)
}
