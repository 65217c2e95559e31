// Package platform owns the names of the machines that gw is built for, and where the
// builds for other machines lie.
package platform

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

// A Platform is an operating system and a processor, in Go's words.
type Platform struct{ OS, Arch string }

// Own is the running program's.
var Own = Platform{runtime.GOOS, runtime.GOARCH}

// Running leads to the running program on Linux, even if its file has been replaced.
const Running = "/proc/self/exe"

// Parse reads the output of uname -sm.
func Parse(uname string) Platform {
	system, machine, _ := strings.Cut(strings.ToLower(uname), " ")
	if arch, ok := map[string]string{"x86_64": "amd64", "aarch64": "arm64", "i686": "386", "armv7l": "arm"}[machine]; ok {
		machine = arch
	}
	return Platform{system, machine}
}

// Builds returns the directory of the builds for other machines: that of the running
// program's own file, by whatever link it was started.
func Builds() (string, error) { return builds() }

// builds looks once, as the answer goes into the settings of each of a directory's sites.
var builds = sync.OnceValues(func() (string, error) {
	self, err := os.Executable()
	return beside(self), err
})

// beside follows the links that os.Executable leaves in the path on macOS. A program that
// has been deleted is taken to have been no link.
func beside(program string) string {
	if file, err := filepath.EvalSymlinks(program); err == nil {
		program = file
	}
	return filepath.Dir(program)
}

// Open opens the build for p, which lies in dir beside the daemon's program.
func (p Platform) Open(dir string) (*os.File, error) {
	name := "gw-" + p.OS + "-" + p.Arch
	if name != filepath.Base(name) {
		return nil, fmt.Errorf("%q is not a platform", p.OS+" "+p.Arch)
	}
	path := filepath.Join(dir, name)
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("the site is %s/%s, which needs a program of its own: %w; build it with: CGO_ENABLED=0 GOOS=%[1]s GOARCH=%[2]s go build -o %[4]s ./cmd/gw",
			p.OS, p.Arch, err, path)
	}
	return file, nil
}
