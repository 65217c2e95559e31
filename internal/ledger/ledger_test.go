package ledger_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/ledger"
)

// A home is a workflow's directory.
type home struct {
	*testing.T
	dir string
}

func (h *home) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *home) path(name string) string { return filepath.Join(h.dir, name) }

func (h *home) write(name, content string) {
	h.must(os.MkdirAll(filepath.Dir(h.path(name)), 0o777))
	h.must(os.WriteFile(h.path(name), []byte(content), 0o666))
}

func (h *home) touch(name string) {
	h.must(os.Chtimes(h.path(name), time.Time{}, time.Now().Add(time.Hour)))
}

func (h *home) open() *ledger.Ledger {
	l, err := ledger.Open(h.dir)
	h.must(err)
	return l
}

func (h *home) describe(path string) ledger.File {
	f, err := ledger.Describe(h.dir, path, func(path string, _ fs.FileInfo) (string, error) {
		content, err := os.ReadFile(path)
		return fmt.Sprintf("%x", sha256.Sum256(content)), err
	})
	h.must(err)
	return f
}

// record does what the drivers do when a stage has succeeded.
func (h *home) record(t *job.Template, s *job.Stage, ran time.Duration) {
	e := ledger.NewEntry(h.dir, t, s)
	for _, in := range s.Inputs {
		e.Inputs = append(e.Inputs, h.describe(in.Source))
	}
	for i, out := range e.Outputs {
		e.Outputs[i].Files = []ledger.File{h.describe(out.Path)}
	}
	e.Ran = ran
	h.must(new(ledger.Writer).Append(h.dir, 0o022, e))
}

var large = strings.Repeat("x", 100<<10)

func TestWhy(t *testing.T) {
	type scene struct {
		*home
		template job.Template
		stage    job.Stage
	}
	for _, c := range []struct {
		name   string
		change func(*scene)
		want   string
	}{
		{"nothing", func(*scene) {}, ""},
		{"touch", func(s *scene) { s.touch("small"); s.touch("large"); s.touch("dir/sub/a") }, ""},
		{"resources", func(s *scene) { s.template.Cores, s.stage.Flow = 8, 9 }, ""},
		{"a move", func(s *scene) { s.must(os.Rename(s.dir, s.dir+"2")); s.dir += "2" }, ""},
		{"a fetch under way", func(s *scene) { s.write("dir/.gw-token", "") }, ""},
		{"a small input", func(s *scene) { s.write("small", "2") }, "the input small has changed"},
		{"a large input", func(s *scene) { s.write("large", "y"+large[1:]); s.touch("large") }, "the input large has changed"},
		{"a name in a directory", func(s *scene) { s.must(os.Rename(s.path("dir/sub/a"), s.path("dir/sub/b"))) }, "the input dir has changed"},
		{"a file in a directory", func(s *scene) { s.write("dir/sub/a", "2") }, "the input dir has changed"},
		{"no input", func(s *scene) { s.must(os.Remove(s.path("small"))) }, "the input small is missing"},
		{"no output", func(s *scene) { s.must(os.Remove(s.path("out"))) }, "the output out is missing"},
		{"the command", func(s *scene) { s.stage.Run += ";" }, "its command has changed"},
		{"a value", func(s *scene) { s.stage.Bindings[0].Values[0] = "2" }, "${n} has changed"},
		{"the container", func(s *scene) { s.template.Container = "debian" }, "its container has changed"},
		{"the environment", func(s *scene) { s.template.Environment = []job.Variable{{Name: "A"}} }, "its environment or its list of files has changed"},
		{"one more output", func(s *scene) { s.stage.Products = append(s.stage.Products, job.Product{Path: "small"}) }, "its outputs have changed"},
		{"a later run", func(s *scene) {
			other := s.stage
			other.Run = "other"
			s.record(&s.template, &other, 0)
		}, "its command has changed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := &scene{home: &home{t, filepath.Join(t.TempDir(), "home")}, stage: job.Stage{
				Step: "s", Run: "run", Bindings: []job.Binding{{Name: "n", Values: []string{"1"}}},
				Inputs: []job.Transfer{{Source: "small"}, {Source: "large"}, {Source: "dir"}}, Products: []job.Product{{Path: "out"}},
			}}
			for name, content := range map[string]string{"small": "1", "large": large, "dir/sub/a": "1", "out": "made"} {
				s.write(name, content)
			}
			s.record(&s.template, &s.stage, 0)
			c.change(s)
			made, ok := s.open().Witness(&s.template, &s.stage)
			if why := s.open().Why(&s.template, &s.stage); why != c.want || ok != (why == "") || ok && made[0].Bytes != 4 {
				t.Errorf("got %q, and %v, %t; want %q", why, made, ok, c.want)
			}
		})
	}
}

func TestDamagedLinesCostOnlyThemselves(t *testing.T) {
	h, template := &home{t, t.TempDir()}, &job.Template{}
	stages := []job.Stage{{Step: "s", Item: "whole"}, {Step: "s", Item: "torn"}, {Step: "s", Item: "after"}}
	h.record(template, &stages[0], time.Second)
	h.record(template, &stages[1], time.Hour)
	text, err := os.ReadFile(h.path(ledger.Name))
	h.must(err)
	h.write(ledger.Name, "\x00\x00"+string(text[:len(text)-9]))
	h.record(template, &stages[2], time.Hour)
	h.record(template, &stages[2], 3*time.Second)

	l := h.open()
	for i := range stages {
		if _, ok := l.Witness(template, &stages[i]); ok != (i != 1) {
			t.Errorf("%s is up to date: %t", stages[i].Item, ok)
		}
	}
	if mean, ok := l.MeanRun("s"); mean != 2*time.Second || !ok {
		t.Errorf("the mean run is %s, %t; want 2s", mean, ok)
	}
}

func TestRerunsDoNotGrowTheFile(t *testing.T) {
	const items, rounds, size = 8, 20, 16 << 10
	h, template := &home{t, t.TempDir()}, &job.Template{}
	stage := func(item, round int) *job.Stage {
		return &job.Stage{Step: "s", Item: fmt.Sprint(item), Run: fmt.Sprint(round, large[:size])}
	}
	var daemons [2]ledger.Writer
	var writers sync.WaitGroup
	for item := range items {
		writers.Go(func() {
			for round := range rounds {
				if err := daemons[item%2].Append(h.dir, 0o027, ledger.NewEntry(h.dir, template, stage(item, round))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	info, err := os.Stat(h.path(ledger.Name))
	if h.must(err); info.Size() > 3*items*size || info.Mode() != 0o640 {
		t.Errorf("the file has %d bytes and mode %s", info.Size(), info.Mode())
	}
	for item := range items {
		if why := h.open().Why(template, stage(item, rounds-1)); why != "" {
			t.Errorf("item %d: %s", item, why)
		}
	}
}

func TestFind(t *testing.T) {
	outer := &home{t, t.TempDir()}
	inner := &home{t, outer.path("inner")}
	outer.write("inner/dir/file", "")
	inner.write("own", "")
	if _, err := ledger.Find(inner.path("own")); !errors.Is(err, ledger.ErrNone) {
		t.Errorf("with no ledger: %v", err)
	}
	outer.record(&job.Template{}, &job.Stage{Step: "outer", Products: []job.Product{{Path: "inner/dir"}}}, 0)
	inner.record(&job.Template{}, &job.Stage{Step: "inner", Products: []job.Product{{Path: "own"}}}, 0)
	for name, want := range map[string]string{"own": "inner", "dir/file": "outer", "unmade": ""} {
		l, err := ledger.Find(inner.path(name))
		inner.must(err)
		if e, ok := l.Maker(inner.path(name)); ok != (want != "") || ok && e.Step != want {
			t.Errorf("%s was made by %+v; want step %q", name, e, want)
		}
	}
}
