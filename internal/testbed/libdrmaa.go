package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// A Library is an implementation of DRMAA's C binding.
type Library struct {
	// Path is its libdrmaa.so, and Include the directory of its drmaa.h.
	Path, Include string
}

// Libdrmaa returns our library. It is built once, unless TESTBED_LIBDRMAA names one.
func Libdrmaa(t testing.TB) Library {
	t.Helper()
	if runtime.GOOS != "linux" {
		skip(t, "libdrmaa needs Linux")
	}
	Need(t, "gcc")
	lib, err := buildLibrary()
	must(t, err)
	return lib
}

// builtIn is the directory of the library, if this process has built it.
var builtIn string

func removeLibrary() { _ = os.RemoveAll(builtIn) }

var buildLibrary = sync.OnceValues(func() (lib Library, err error) {
	const source = "github.com/gridwright/gridwright/drmaa/libdrmaa"
	if lib.Include, err = withCgo("list", "-find", "-f={{.Dir}}", source); err != nil {
		return lib, err
	}
	if lib.Path = os.Getenv("TESTBED_LIBDRMAA"); lib.Path != "" {
		return lib, nil
	}
	if builtIn, err = os.MkdirTemp("", "libdrmaa"); err != nil {
		return lib, err
	}
	lib.Path = filepath.Join(builtIn, "libdrmaa.so")
	_, err = withCgo("build", "-buildmode=c-shared", "-o", lib.Path, source)
	return lib, err
})

// withCgo runs the go command and returns its output.
func withCgo(args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(context.Background(), "go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=1"), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// Compile builds a C program, which must draw no warning, and returns its path. The
// library is linked in only if the program refers to it, so that one may dlopen it.
func (l Library) Compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	program, dir := filepath.Join(t.TempDir(), "program"), filepath.Dir(l.Path)
	args := []string{"-Wall", "-Wextra", "-Werror", "-pthread", "-I" + l.Include, "-o", program, source}
	args = append(args, "-Wl,--as-needed,-rpath,"+dir, "-L"+dir, "-ldrmaa", "-ldl")
	if out, err := exec.CommandContext(t.Context(), "gcc", append(flags, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("gcc %s: %v\n%s", source, err, out)
	}
	return program
}
