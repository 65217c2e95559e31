package manual

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

var repository = os.DirFS("../..")

func wholeManual(t *testing.T) []Page {
	t.Helper()
	pages, err := Pages(repository)
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func pageOf(t *testing.T, text string) Page {
	t.Helper()
	page, err := Read(fstest.MapFS{"docs/x.md": {Data: []byte(text)}}, "docs/x.md")
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func TestAnchorsAreGitHubs(t *testing.T) {
	got := pageOf(t, "# `gw run`, exec\n## A job's way\n```sh\n# no heading\n```\n## Limits\n### Limits\n").Anchors
	if diff := cmp.Diff([]string{"gw-run-exec", "a-jobs-way", "limits", "limits-1"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestCalls(t *testing.T) {
	got, err := Calls(`id=$(gw submit -- echo '${TASK_ID}' "a b") && X=2 gw wait "$id" | cat # gw kill`)
	want := [][]string{{"gw", "submit", "--", "echo", "${TASK_ID}", "a b"}, {"gw", "wait", "1"}, {"cat"}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestSteps(t *testing.T) {
	got := pageOf(t, "```console\n$ cat <<'END'\n$ a\nEND\n$ a\n$ false \\\n  # exits with 1\nno\n$ yes # until Ctrl-C\n```\n").Blocks[0].Steps()
	want := []Step{
		{Place: Place{"docs/x.md", 2}, Script: "cat <<'END'\n$ a\nEND\n"},
		{Place: Place{"docs/x.md", 5}, Script: "a\n"},
		{Place: Place{"docs/x.md", 6}, Script: "false \\\n  # exits with 1\n", Output: []string{"no"}, Status: 1},
		{Place: Place{"docs/x.md", 9}, Script: "yes # until Ctrl-C\n", Endless: true},
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Step{})); diff != "" {
		t.Error(diff)
	}
}

func TestCheck(t *testing.T) {
	const output = "ID   STATE\n7    done in 1m2.5s\n8    failed\n"
	for _, c := range []struct {
		kind, shown string
		holds       bool
	}{
		{"console", "ID STATE\n...\n8  failed", true},
		{"console", "7 done ...", true},
		{"console", "7 done", false},
		{"console", "8 failed\nID STATE", false},
		{"console", "8 failed\n8 failed", false},
		{"console", "9 failed", false},
		{"console varies", "12 done in 40ms\n9 failed", true},
		{"console varies", "9 killed", false},
	} {
		step := pageOf(t, "```"+c.kind+"\n$ gw ps\n"+c.shown+"\n```\n").Blocks[0].Steps()[0]
		if err := step.Check(output); (err == nil) != c.holds {
			t.Errorf("%s, showing %q: got %v", c.kind, c.shown, err)
		}
	}
}
