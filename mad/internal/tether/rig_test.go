package tether

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/internal/testbed"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// needNetwork skips a test that would otherwise listen on the machine's own network.
func needNetwork(t *testing.T) {
	t.Helper()
	if err := testbed.Private(); err != nil {
		t.Skip(err)
	}
}

// A site is a pilots' directory with one pilot's in it.
type site struct{ dir, own string }

func newSite(t *testing.T) site {
	t.Helper()
	dir := t.TempDir()
	s := site{dir, filepath.Join(dir, "1")}
	must(t, os.Mkdir(s.own, 0o700))
	return s
}

func (s site) open(t *testing.T, listen string) *Door {
	t.Helper()
	if listen != "none" {
		needNetwork(t)
	}
	d, err := Open(t.Context(), s.dir, listen)
	must(t, err)
	t.Cleanup(func() { _ = d.Close() })
	return d
}

// connect returns the pilot's end and the door's of a new connection.
func (s site) connect(t *testing.T, d *Door, want pilot.Link) (near, far Conn) {
	t.Helper()
	near, err := Dial(t.Context(), s.own)
	must(t, err)
	return near, accept(t, d, near, want)
}

// accept returns the door's next connection, which must lead to near.
func accept(t *testing.T, d *Door, near Conn, want pilot.Link) Conn {
	t.Helper()
	t.Cleanup(func() { _ = near.Close() })
	far, err := d.Accept()
	must(t, err)
	if near.Link() != want || far.Link() != want {
		t.Fatalf("the links are %s and %s, want %s", near.Link(), far.Link(), want)
	}
	pass(t, near, far, "hello")
	return far
}

// litter lists the files of lines and knocks.
func (s site) litter() []string {
	lines, _ := filepath.Glob(filepath.Join(s.own, "*"))
	knocks, _ := filepath.Glob(filepath.Join(s.dir, knocksDir, "*"))
	return append(lines, knocks...)
}

func pass(t *testing.T, from io.Writer, to io.Reader, text string) {
	t.Helper()
	_, err := io.WriteString(from, text)
	must(t, err)
	got := make([]byte, len(text))
	_, err = io.ReadFull(to, got)
	must(t, err)
	if string(got) != text {
		t.Fatalf("read %q, want %q", got, text)
	}
}

// start runs f beside the test, and returns a function that waits for its results.
func start[T any](f func() (T, error)) func() (T, error) {
	var (
		v    T
		err  error
		done = make(chan struct{})
	)
	go func() {
		defer close(done)
		v, err = f()
	}()
	return func() (T, error) {
		<-done
		return v, err
	}
}

// bothWays runs a test on the network, and on files with a fake clock.
func bothWays(t *testing.T, test func(t *testing.T, listen string, link pilot.Link)) {
	t.Parallel()
	t.Run("network", func(t *testing.T) { test(t, "", pilot.Network) })
	t.Run("files", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, "none", pilot.Files) })
	})
}
