package main

// #cgo CFLAGS: -Wall
// #include <stdlib.h>
// #include "host.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/drmaa/libdrmaa/internal/binding"
)

// answer does the work of a call, and lets the host's thread return. Work that may
// block belongs in a goroutine of its own: the thread takes no signal while in Go.
func answer(c *C.struct_call, work func() error) {
	C.call_answer(c, C.int(binding.Do(buffer(c.diagnosis, c.diagnosis_len), work)))
}

func restoreFileLimit() { C.restore_file_limit() }

// adoptEnvironment is for the calls whose meaning depends on the environment. Like
// any getenv, it races with a setenv in another thread, so the others do without.
func adoptEnvironment() { binding.AdoptEnvironment(vector(C.host_environment())) }

// startDaemon runs gw as gwd, which starts the daemon and exits. As the host's own
// child the daemon would hold up its wait(2), and pass its blocked signals on to jobs.
func startDaemon(daemon *exec.Cmd) error {
	if daemon.Err != nil {
		return daemon.Err
	}
	// A file, as the end of a pipe would wait on any child that the host forks meanwhile.
	fd, err := unix.MemfdCreate("gwd", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	stderr := os.NewFile(uintptr(fd), "gwd")
	defer stderr.Close()
	path, argv, envp := C.CString(daemon.Path), cVector([]string{"gwd"}), cVector(daemon.Environ())
	defer free(append(append(argv, envp...), path))

	switch status := C.run_unseen(path, &argv[0], &envp[0], C.int(fd)); {
	case status == 0:
		return nil
	case status < 0:
		return os.NewSyscallError("clone", syscall.Errno(-status))
	default:
		said, _ := io.ReadAll(io.NewSectionReader(stderr, 0, 4096))
		_, cause, _ := strings.Cut(strings.TrimSpace(string(said)), ": ")
		return errors.New(cmp.Or(strings.TrimPrefix(cause, "start the daemon: "), fmt.Sprintf("%s: exit status %d", daemon.Path, status)))
	}
}

func cVector(texts []string) []*C.char {
	v := make([]*C.char, len(texts)+1)
	for i, t := range texts {
		v[i] = C.CString(t)
	}
	return v
}

func free(v []*C.char) {
	for _, p := range v {
		C.free(unsafe.Pointer(p))
	}
}
