package binding

import (
	"os"
	"strings"
	"sync"
)

var adopting sync.Mutex

// AdoptEnvironment makes Go's copy of the environment say what entries do. It
// touches only what differs, since other calls may be reading it.
func AdoptEnvironment(entries []string) {
	adopting.Lock()
	defer adopting.Unlock()
	wanted := make(map[string]bool, len(entries))
	for _, entry := range entries {
		name, value, ok := strings.Cut(entry, "=")
		if !ok || wanted[name] { // getenv finds the first
			continue
		}
		wanted[name] = true
		if old, set := os.LookupEnv(name); !set || old != value {
			_ = os.Setenv(name, value) // only an empty name fails, and nothing can read that
		}
	}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); !wanted[name] {
			_ = os.Unsetenv(name) // it never fails
		}
	}
}
