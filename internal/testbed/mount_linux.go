package testbed

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// Without root the tests have no right to mount. The first process of their
// namespaces has, and they reach it by this descriptor.
const mounterFD = 3

var mounter struct {
	sync.Mutex
	line *os.File
}

// serveMounts returns the tests' end of a line on which it takes their requests.
func serveMounts() (*os.File, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	line := os.NewFile(uintptr(ends[0]), "mounter")
	go func() {
		defer line.Close()
		for requests := json.NewDecoder(line); ; {
			var m mount
			if requests.Decode(&m) != nil {
				return
			}
			var complaint string
			if err := m.do(); err != nil {
				complaint = fmt.Sprintf("mount %+v: %v", m, err)
			}
			_ = json.NewEncoder(line).Encode(complaint) // the tests have ended
		}
	}()
	return os.NewFile(uintptr(ends[1]), "mounter"), nil
}

func joinMounter() {
	unix.CloseOnExec(mounterFD)
	mounter.line = os.NewFile(mounterFD, "mounter")
}

func (m mount) do() error {
	switch {
	case m.Options == "":
		return unix.Unmount(m.Dir, unix.MNT_DETACH)
	case m.Again:
		return unix.Mount("", m.Dir, "", unix.MS_REMOUNT, m.Options)
	}
	return unix.Mount("tmpfs", m.Dir, "tmpfs", 0, m.Options)
}

func (m mount) request() error {
	mounter.Lock()
	defer mounter.Unlock()
	if err := json.NewEncoder(mounter.line).Encode(m); err != nil {
		return err
	}
	var complaint string
	if err := json.NewDecoder(mounter.line).Decode(&complaint); err != nil || complaint == "" {
		return err
	}
	return errors.New(complaint)
}
