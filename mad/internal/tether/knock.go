package tether

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
)

const (
	knocksDir  = "knocks"
	linePrefix = "line."
)

// A knock asks a door to take up a line of files. It is an empty file whose name tells
// all, so that the door finds every knock by reading one directory.
type knock struct{ nonce, line, pilot string }

func newKnock(nonce, pilot string) knock { return knock{nonce, rand.Text(), pilot} }

func (k knock) path(dir string) string {
	return filepath.Join(dir, knocksDir, k.nonce+"."+k.line+"."+k.pilot)
}

func (k knock) lineDir(dir string) string {
	return filepath.Join(dir, k.pilot, linePrefix+k.nonce+"."+k.line)
}

func (k knock) leave(dir string) error { return touch(k.path(dir)) }

func (k knock) remove(dir string) error { return os.Remove(k.path(dir)) }

// takeKnocks removes and returns the knocks at one door.
func takeKnocks(dir, nonce string) (knocks []knock) {
	entries, _ := os.ReadDir(filepath.Join(dir, knocksDir)) // the next look may fare better
	for _, e := range entries {
		parts := strings.SplitN(e.Name(), ".", 3)
		if len(parts) < 3 || parts[0] != nonce {
			continue
		}
		if k := (knock{nonce, parts[1], parts[2]}); k.remove(dir) == nil {
			knocks = append(knocks, k)
		}
	}
	return knocks
}

// clearKnocks makes dir ready for a new door. Pilots that were killed have left knocks.
func clearKnocks(dir string) error {
	knocks := filepath.Join(dir, knocksDir)
	sweep(knocks, func(string) bool { return true })
	return os.MkdirAll(knocks, 0o700)
}

// sweepLines removes a pilot's lines to doors other than this one, which may have died
// before they could.
func sweepLines(own, nonce string) {
	sweep(own, func(name string) bool {
		return strings.HasPrefix(name, linePrefix) && !strings.HasPrefix(name, linePrefix+nonce)
	})
}

// sweep removes what it can of the litter in dir.
func sweep(dir string, litter func(name string) bool) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if litter(e.Name()) {
			_ = os.RemoveAll(filepath.Join(dir, e.Name()))
		}
	}
}

func touch(path string) error { return os.WriteFile(path, nil, 0o600) }
