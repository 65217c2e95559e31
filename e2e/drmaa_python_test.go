package e2e

import (
	"path/filepath"
	"testing"

	"github.com/gridwright/gridwright/internal/testbed"
)

// Debian's module is for Debian's Python, and not for another on the PATH.
const (
	python      = "/usr/bin/python3"
	pythonDRMAA = "/usr/lib/python3/dist-packages/drmaa"
)

func TestDRMAAFromPython(t *testing.T) {
	t.Parallel()
	testbed.Need(t, python, pythonDRMAA)
	script, err := filepath.Abs("testdata/drmaa/api.py")
	must(t, err)
	r := newUser(t).runWith(testbed.Libdrmaa(t), python, script)
	if r.status != 0 {
		t.Fatalf("exit status %d\n%s%s", r.status, r.stdout, r.stderr)
	}
	wantWords(t, r.stderr, "Ran 6 tests")
}
