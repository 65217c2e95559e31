package stage

import (
	"io"
	"io/fs"
	"os"

	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// hashes remembers the hashes of large files, which many jobs tend to share.
type hashes struct{ known memo[hashKey, wire.Hash] }

type hashKey struct {
	path    string
	version tree.Version
}

// Below rememberFrom, hashing again is cheap, and safe from an edit that a [tree.Version] misses.
const rememberFrom = 1 << 20

func (h *hashes) of(path string, info fs.FileInfo) (wire.Hash, error) {
	hash := func() (wire.Hash, error) { return copyFile(io.Discard, path) }
	if info.Size() < rememberFrom {
		return hash()
	}
	return h.known.of(hashKey{path, tree.VersionOf(info)}, hash)
}

func copyFile(w io.Writer, path string) (wire.Hash, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return wire.CopyAndHash(w, file)
}
