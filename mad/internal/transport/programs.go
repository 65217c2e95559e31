package transport

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A platform is an operating system and a processor, in Go's words.
type platform struct{ os, arch string }

var ownPlatform = platform{runtime.GOOS, runtime.GOARCH}

// parsePlatform reads the output of uname -sm.
func parsePlatform(uname string) platform {
	system, machine, _ := strings.Cut(strings.ToLower(uname), " ")
	if arch, ok := map[string]string{"x86_64": "amd64", "aarch64": "arm64", "i686": "386", "armv7l": "arm"}[machine]; ok {
		machine = arch
	}
	return platform{system, machine}
}

// A program is a gw binary.
type program struct {
	file *os.File
	size int64
	name string
}

func (p program) content() io.Reader { return io.NewSectionReader(p.file, 0, p.size) }

// Programs finds the gw binary for each platform. It holds them open, since the
// daemon's own file may be replaced or deleted while it runs.
type Programs struct {
	self *os.File

	mu    sync.Mutex
	known map[platform]program
}

// OpenPrograms opens the running program.
func OpenPrograms() (*Programs, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	self, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &Programs{self: self, known: map[platform]program{}}, nil
}

// Close closes the programs.
func (ps *Programs) Close() {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, p := range ps.known {
		_ = p.file.Close() // only read
	}
	_ = ps.self.Close()
}

func (ps *Programs) find(pf platform) (p program, err error) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p, ok := ps.known[pf]; ok {
		return p, nil
	}
	if p.file = ps.self; pf != ownPlatform {
		path := filepath.Join(filepath.Dir(ps.self.Name()), "gw-"+pf.os+"-"+pf.arch)
		if p.file, err = os.Open(path); err != nil {
			return p, fmt.Errorf("the site is %s/%s, which needs a program of its own: %w; build it with: CGO_ENABLED=0 GOOS=%[1]s GOARCH=%[2]s go build -o %[4]s ./cmd/gw",
				pf.os, pf.arch, err, path)
		}
	}
	info, err := p.file.Stat()
	if err != nil {
		return p, err
	}
	p.size = info.Size()
	hash, err := wire.CopyAndHash(io.Discard, p.content())
	if err != nil {
		return p, err
	}
	p.name = "gw-" + string(hash[:16])
	ps.known[pf] = p
	return p, nil
}
