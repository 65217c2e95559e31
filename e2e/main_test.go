package e2e

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gridwright/gridwright/internal/testbed"
)

// binaryVariable holds the path of the gw under test.
const binaryVariable = "E2E_GW"

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

// buildAndRun builds gw before the tests move to their private network, from
// which no module could be fetched.
func buildAndRun(m *testing.M) int {
	_ = flag.Set("test.parallel", "4") // the tests mostly wait, so two cores carry more than two
	if os.Getenv(binaryVariable) != "" {
		return testbed.Main(m)
	}
	dir, err := os.MkdirTemp("", "e2e")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer func() { _ = os.RemoveAll(dir) }()
	gw := filepath.Join(dir, "gw")
	build := exec.CommandContext(context.Background(), "go", "build", "-o", gw, "../cmd/gw")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build gw: %v\n%s", err, out)
		return 1
	}
	_ = os.Setenv(binaryVariable, gw)
	return testbed.Main(m)
}

// binary returns the path of gw. It also lists the source tree, which tells go
// test that a cached result is good only until a file there changes.
var binary = sync.OnceValue(func() string {
	_ = filepath.WalkDir("..", func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && d.Name() == ".git" {
			return fs.SkipDir
		}
		return nil
	})
	return os.Getenv(binaryVariable)
})

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
