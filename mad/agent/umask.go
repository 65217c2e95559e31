package agent

import (
	"io/fs"
	"sync"
	"syscall"
)

// A child gets its umask from the process, which has one for all of its threads.
// The agent's own files lie in private directories, so it has no wish of its own.
var umask struct {
	sync.RWMutex
	known bool
	value fs.FileMode
}

// holdUmask keeps the process's umask at mask until release is called. Tasks that
// agree on it, as nearly all do, start side by side.
func holdUmask(mask fs.FileMode) (release func()) {
	mask &= 0o077 // the agent must be able to use its own files
	umask.RLock()
	if umask.known && umask.value == mask {
		return umask.RUnlock
	}
	umask.RUnlock()
	umask.Lock()
	syscall.Umask(int(mask))
	umask.known, umask.value = true, mask
	return umask.Unlock
}
