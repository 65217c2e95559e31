package tether

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/gridwright/gridwright/mad/internal/disk"
)

const doorFile = "door"

// A notice is what the door file says.
type notice struct {
	// Nonce tells a door from all others.
	Nonce     string           `json:"nonce"`
	Addresses []netip.AddrPort `json:"addresses,omitempty"`
}

func (n notice) post(dir string) error {
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, doorFile), data, 0o600, renameio.WithTempDir(dir))
}

func readNotice(dir string) (n notice, err error) {
	data, err := readAfresh(dir, doorFile)
	if err != nil {
		return n, err
	}
	if err := json.Unmarshal(data, &n); err != nil {
		return n, fmt.Errorf("read %s: %w", filepath.Join(dir, doorFile), err)
	}
	return n, nil
}

// replaced reports whether another door is known to have been opened in dir.
func (n notice) replaced(dir string) bool {
	latest, err := readNotice(dir)
	return err == nil && latest.Nonce != n.Nonce
}

// readAfresh reads a file that another node may just have made or replaced. NFS believes
// what it knows of a directory's names for up to a minute, unless the directory is opened.
func readAfresh(dir, name string) ([]byte, error) {
	if err := disk.Revisit(dir); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, name))
}
