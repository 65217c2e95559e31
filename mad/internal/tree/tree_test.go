package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func plant(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	err := errors.Join(
		os.MkdirAll(in("d/sub"), 0o700),
		os.WriteFile(in("a.txt"), nil, 0o600),
		os.WriteFile(in("d.txt"), nil, 0o600),
		os.WriteFile(in("d/sub/b.txt"), nil, 0o600),
		os.Symlink("../a.txt", in("d/file")),
		os.Symlink("..", in("d/loop")),
		os.Symlink("nowhere", in("d/broken")),
		os.Symlink("d/sub", in("link")),
		syscall.Mkfifo(in("d/pipe"), 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestEntries(t *testing.T) {
	dir := plant(t)
	for _, c := range []struct {
		selector Selector
		want     string
	}{
		{Selector{Path: "a.txt", As: "x"}, "x"},
		{Selector{Path: "d", As: "x"}, "x/ x/broken->nowhere x/file x/loop->.. x/sub/ x/sub/b.txt"},
		{Selector{Path: "d/sub", As: "."}, "./ b.txt"},
		{Selector{Path: "link", As: "x"}, "x/ x/b.txt"},
		{Glob("*.txt"), "a.txt d.txt"},
		{Glob("**/*.txt"), "a.txt d.txt d/sub/b.txt"},
		{Glob("d/s*"), "sub/ sub/b.txt"},
		{Glob("d/s*/"), "sub/ sub/b.txt"},
		{Glob("d/**"), "broken->nowhere file loop->.. sub/ sub/b.txt"},
		{Glob("link/*"), "b.txt"},
	} {
		var got []string
		s := c.selector.Under(dir)
		for e, err := range s.Entries() {
			switch {
			case err != nil:
				t.Fatalf("%s: %v", c.selector, err)
			case !s.Covers(e.Name):
				t.Errorf("%s does not cover its own entry %s", c.selector, e.Name)
			case e.Link != "":
				got = append(got, e.Name+"->"+e.Link)
			case e.Info.IsDir():
				got = append(got, e.Name+"/")
			default:
				got = append(got, e.Name)
			}
		}
		if got := strings.Join(got, " "); got != c.want || !s.Exists() {
			t.Errorf("%s selects %q, exists %t; want %q", c.selector, got, s.Exists(), c.want)
		}
	}
}

func TestNothingToCopy(t *testing.T) {
	dir := plant(t)
	for selector, absent := range map[Selector]bool{
		{Path: "absent"}:      true,
		{Path: "d/broken"}:    true,
		Glob("*.absent"):      true,
		Glob("absent/*"):      true,
		{Path: "d/pipe"}:      false,
		{Path: "a.txt/below"}: false,
		Glob("[a"):            false,
	} {
		var err error
		s := selector.Under(dir)
		for _, err = range s.Entries() {
			break
		}
		if err == nil || errors.Is(err, fs.ErrNotExist) != absent || s.Exists() {
			t.Errorf("%s: error %v, exists %t; want an error, which says absent: %t", selector, err, s.Exists(), absent)
		}
	}
}

func TestCoversNoMore(t *testing.T) {
	for name, s := range map[string]Selector{
		"xy":        {Path: "a", As: "x"},
		"y/x":       {Path: "a", As: "x"},
		".":         {Path: "a", As: "x"},
		"../x":      {Path: ".", As: "."},
		"/x":        Glob("**"),
		".profile":  Glob("*.txt"),
		"sub/a.txt": Glob("*.txt"),
	} {
		if s.Covers(name) {
			t.Errorf("%#v covers %s", s, name)
		}
	}
}

func TestRemoveReadOnly(t *testing.T) {
	dir := plant(t)
	d := filepath.Join(dir, "d")
	if err := errors.Join(os.Chmod(filepath.Join(d, "sub"), 0), os.Chmod(d, 0o500), Remove(d)); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Lstat(d); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the tree is still there: %v", err)
	}
	if _, err := os.Stat(filepath.Join(dir, "a.txt")); err != nil {
		t.Errorf("a link was followed: %v", err)
	}
}
