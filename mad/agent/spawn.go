package agent

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// spawnAll starts the copies in one process group. With an error it returns
// those that did start.
func (inv invocation) spawnAll(copies int, files []*os.File) (processes []*os.Process, err error) {
	defer expose(inv.saveOn)()
	defer holdUmask(inv.umask)()
	group := 0
	for i := range max(1, copies) {
		var own []string
		if copies > 0 {
			own = []string{"GW_PROCESS=" + strconv.Itoa(i)}
		}
		one := inv
		one.env = inv.environ(own...)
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
	attr := &os.ProcAttr{Dir: inv.dir, Env: inv.env, Files: files, Sys: cmp.Or(inv.session, inGroup(group))}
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
// directory, a missing program and a missing interpreter. The dot takes leave to enter.
func (inv invocation) explain(err error) error {
	if _, dirErr := os.Stat(inv.dir + "/."); dirErr != nil {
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

// startFault blames the site if it is out of something, and else the job.
func startFault(err error) *job.Fault {
	if fault, ok := errors.AsType[*job.Fault](err); ok {
		return fault
	}
	for _, shortage := range []error{syscall.EAGAIN, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE, syscall.ETXTBSY} {
		if errors.Is(err, shortage) {
			return job.NewFault(job.BlameSite, "cannot start processes", err)
		}
	}
	return setUpFault(job.BlameJob, "cannot start", err)
}
