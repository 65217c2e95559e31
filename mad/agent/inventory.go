package agent

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/gridwright/gridwright/mad/internal/tree"
)

// An inventory is what a list of selectors finds at one time.
type inventory struct {
	// entries are by their paths from the task's directory.
	entries map[string]tree.Entry
	// found says of each selector whether it found anything.
	found []bool
}

func takeInventory(cwd string, selectors []tree.Selector) (inventory, error) {
	inv := inventory{entries: map[string]tree.Entry{}, found: make([]bool, len(selectors))}
	for i, s := range selectors {
		for e, err := range s.Under(cwd).Entries() {
			switch gone := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR); {
			case gone && inv.found[i]:
				return inv, fmt.Errorf("%w: %w", errNotWhole, err)
			case gone:
			case err != nil:
				return inv, err
			default:
				if name, _ := filepath.Rel(cwd, e.Path); name != "." && !slices.Contains(staysBehind, name) {
					inv.entries[name], inv.found[i] = e, true
				}
			}
		}
	}
	return inv, nil
}

// names lists each directory before its contents.
func (inv inventory) names() []string { return slices.Sorted(maps.Keys(inv.entries)) }

func (inv inventory) same(other inventory) bool {
	return maps.EqualFunc(inv.entries, other.entries, sameVersion)
}

func sameVersion(a, b tree.Entry) bool {
	return os.SameFile(a.Info, b.Info) && tree.VersionOf(a.Info) == tree.VersionOf(b.Info)
}

// digest sums up names and contents. A program that writes the same state again has
// not come any further.
func (inv inventory) digest(ctx context.Context) (sum [sha256.Size]byte, err error) {
	hash := sha256.New()
	for _, name := range inv.names() {
		e := inv.entries[name]
		if _, _ = io.WriteString(hash, name+"\x00"+e.Link+"\x00"); e.Info.Mode().IsRegular() {
			if err := (part{e.Path, e.Info.Size()}).copyTo(ctx, hash); err != nil {
				return sum, err
			}
		}
	}
	return [sha256.Size]byte(hash.Sum(nil)), nil
}
