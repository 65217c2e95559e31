package stage

import (
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// hashes remembers the hashes of large files, which many jobs tend to share.
type hashes struct {
	mu    sync.Mutex
	known map[hashKey]func() (wire.Hash, error)
}

type hashKey struct {
	path    string
	version tree.Version
}

const (
	// Below this size, hashing again is cheap, and safe from an edit within one
	// tick of the file system's clock.
	rememberFrom = 1 << 20
	maxHashes    = 4096
)

func (h *hashes) of(path string, info fs.FileInfo) (wire.Hash, error) {
	if info.Size() < rememberFrom {
		return copyFile(io.Discard, path)
	}
	key := hashKey{path, tree.VersionOf(info)}
	h.mu.Lock()
	if h.known == nil || len(h.known) >= maxHashes {
		h.known = map[hashKey]func() (wire.Hash, error){}
	}
	if h.known[key] == nil {
		h.known[key] = sync.OnceValues(func() (wire.Hash, error) { return copyFile(io.Discard, path) })
	}
	compute := h.known[key]
	h.mu.Unlock()
	hash, err := compute()
	if err != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.known, key)
	}
	return hash, err
}

func copyFile(w io.Writer, path string) (wire.Hash, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return wire.CopyAndHash(w, file)
}
