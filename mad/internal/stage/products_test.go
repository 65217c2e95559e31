package stage

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

func workWith(t *testing.T, p job.Product) *job.Work {
	return &job.Work{Home: t.TempDir(), Template: &job.Template{Command: []string{"sh"}}, Stages: []job.Stage{{Products: []job.Product{p}}}}
}

func TestPassedChecksMatches(t *testing.T) {
	w := workWith(t, job.Product{Path: "p", Pattern: "*.txt"})
	for path, fits := range map[string]bool{
		"p/a.txt": true, "p/a.csv": false, "p": false, "a.txt": false, "../p/a.txt": false, "/p/a.txt": false,
		"p/a.txt/../../b.txt": false, "p/.gw-a.txt": false, "": false,
	} {
		r := wire.Result{Exit: &job.Exit{}, Passed: []job.Passed{{Made: []job.Made{{Paths: []string{path}}}}}}
		if _, err := Passed(w, r); (err == nil) != fits {
			t.Errorf("%q: %v", path, err)
		}
	}
}

func TestPassedFitsTheResult(t *testing.T) {
	w, one := workWith(t, job.Product{Path: "out"}), job.Passed{Made: []job.Made{{}}}
	for name, c := range map[string]struct {
		result  wire.Result
		refused bool
	}{
		"success of no stage": {wire.Result{Exit: &job.Exit{}}, true},
		"too many stages":     {wire.Result{Exit: &job.Exit{}, Passed: []job.Passed{one, one}}, true},
		"too few products":    {wire.Result{Exit: &job.Exit{}, Passed: []job.Passed{{}}}, true},
		"a child was killed":  {wire.Result{Exit: &job.Exit{}, Passed: []job.Passed{one}, Fault: &job.Fault{Cause: job.CauseOutOfMemory}}, false},
	} {
		if passed, err := Passed(w, c.result); passed != nil || (err != nil) != c.refused {
			t.Errorf("%s: %v, %v", name, passed, err)
		}
	}
}

func TestProductMustArrive(t *testing.T) {
	for name, h := range map[string]*tar.Header{
		"nothing":      nil,
		"a link":       {Typeflag: tar.TypeSymlink, Name: "0/.gw-token.0.0", Linkname: "mine"},
		"another name": {Typeflag: tar.TypeReg, Name: "0/mine"},
	} {
		d := New(t.TempDir()).Delivery("token", workWith(t, job.Product{Path: "out"}))
		d.Expect([]job.Passed{{Made: []job.Made{{}}}})
		var sent bytes.Buffer
		if h != nil {
			if err := tar.NewWriter(&sent).WriteHeader(h); err != nil {
				t.Fatal(err)
			}
		}
		if d.ReceiveOutputs(nil, &sent) == nil {
			t.Errorf("%s passed for the product", name)
		}
	}
}

func TestDirectoryIsReplacedAfterACrash(t *testing.T) {
	for name, left := range map[string][]string{
		"before the first rename": {"out/old", ".gw-token.0.0/new"},
		"between the two":         {".gw-token.0.0.old/old", ".gw-token.0.0/new"},
		"after the second":        {".gw-token.0.0.old/old", "out/new"},
	} {
		w := workWith(t, job.Product{Path: "out"})
		for _, path := range left {
			if err := os.MkdirAll(filepath.Join(w.Home, path), 0o777); err != nil {
				t.Fatal(err)
			}
		}
		d := New(t.TempDir()).Delivery("token", w)
		d.Expect([]job.Passed{{Made: []job.Made{{}}}})
		err := d.Publish(t.Context())
		if got, _ := filepath.Glob(filepath.Join(w.Home, "*/*")); err != nil || len(got) != 1 || got[0] != filepath.Join(w.Home, "out/new") {
			t.Errorf("%s: %q are left, %v", name, got, err)
		}
	}
}
