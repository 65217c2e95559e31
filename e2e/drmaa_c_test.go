package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/gridwright/gridwright/internal/testbed"
)

// runWith runs a program that finds the library, and gw on its PATH.
func (u *user) runWith(lib testbed.Library, program string, args ...string) result {
	u.t.Helper()
	bin := u.t.TempDir()
	must(u.t, os.Symlink(binary(), filepath.Join(bin, "gw")))
	return u.run("env", append([]string{"PATH=" + bin + ":/usr/bin:/bin", "DRMAA_LIBRARY_PATH=" + lib.Path, program}, args...)...)
}

// runCases runs each case of a C program as a test, with a daemon of its own.
func runCases(t *testing.T, source string) {
	t.Helper()
	lib := testbed.Libdrmaa(t)
	program := lib.Compile(t, source)
	text, err := os.ReadFile(source)
	must(t, err)
	cases := regexp.MustCompile(`CASE\((\w+)\)`).FindAllStringSubmatch(string(text), -1)
	if len(cases) == 0 {
		t.Fatalf("%s has no cases", source)
	}
	for _, c := range cases {
		t.Run(c[1], func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			if r := u.runWith(lib, program, c[1]); r != (result{stdout: "passed\n"}) {
				t.Errorf("exit status %d\n%s%s", r.status, r.stdout, r.stderr)
			}
		})
	}
}

func TestDRMAAFromC(t *testing.T) {
	t.Parallel()
	runCases(t, "testdata/drmaa/api.c")
}

func TestDRMAALeavesItsHostAlone(t *testing.T) {
	t.Parallel()
	runCases(t, "testdata/drmaa/host.c")
}

func TestDRMAACExample(t *testing.T) {
	t.Parallel()
	lib := testbed.Libdrmaa(t)
	program := lib.Compile(t, "../examples/drmaa-c/squares.c", "-std=c99", "-pedantic")
	if r := newUser(t).runWith(lib, program); r != (result{stdout: "sum = 55\n"}) {
		t.Errorf("got %+v", r)
	}
}
