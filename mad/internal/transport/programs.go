package transport

import (
	"io"
	"os"
	"sync"

	"github.com/gridwright/gridwright/mad/internal/platform"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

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
	// dir has the builds for other platforms.
	dir string

	mu    sync.Mutex
	known map[platform.Platform]program
}

// OpenPrograms opens the running program.
func OpenPrograms() (*Programs, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir, err := platform.Builds()
	if err != nil {
		return nil, err
	}
	self, err := os.Open(platform.Running)
	if err != nil {
		self, err = os.Open(path)
	}
	if err != nil {
		return nil, err
	}
	return &Programs{self: self, dir: dir, known: map[platform.Platform]program{}}, nil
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

func (ps *Programs) find(pf platform.Platform) (p program, err error) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p, ok := ps.known[pf]; ok {
		return p, nil
	}
	if p.file = ps.self; pf != platform.Own {
		if p.file, err = pf.Open(ps.dir); err != nil {
			return p, err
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
