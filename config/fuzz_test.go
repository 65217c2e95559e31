package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func addSeeds(f *testing.F) {
	f.Helper()
	for _, seed := range []string{
		"", commented, discovering, siteWide, "sites: [{name: a}, {name: b}]", "{log: {level: warn}}", "---\nsites: ~ # none\n",
		"sites:\n-\n  name: a\n# off\n  setup: |\n    - x\n\n    # y\n- name: b",
		batchSite + everyPilotKey, batchSite + "pilots:",
		"sites:\n- &a {name: a, driver: slurm, queues: [q], attributes: ['A[q]=1']}\n- <<: *a\n  name: b\nmigration: {lost_after: 1h}\n",
	} {
		f.Add(seed)
	}
}

func FuzzLoad(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, text string) {
		path := write(t, text)
		got, err := Load(path)
		if err != nil {
			lines := len(linePattern.FindAllString(text+"\n", -1))
			for message := range strings.Lines(err.Error()) {
				var line int
				if _, err := fmt.Sscanf(strings.TrimPrefix(message, path), ":%d:", &line); err != nil || line < 1 || line > lines {
					t.Errorf("%q names no line of the file", message)
				}
			}
			return
		}
		if strings.ContainsAny(text, "\r\uFEFF\uFFFD") {
			return
		}
		windows, err := Load(write(t, "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n")))
		if diff := cmp.Diff(got, windows); err != nil || diff != "" {
			t.Errorf("a BOM and CRLF change the configuration: %v\n%s", err, diff)
		}
	})
}

// An edit may be refused, as when another site merges the one to be removed. One
// that is made changes the one site and nothing else.
func FuzzEdit(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse("config.yaml", []byte(text)); err != nil {
			return
		}
		// The end of a file counts as the end of a line.
		before, err := Load(write(t, strings.TrimSuffix(text, "\n")+"\n"))
		if err != nil {
			return
		}
		check := func(edit func(path string) error, sites []Site) {
			t.Helper()
			path, want := write(t, text), before
			if err := edit(path); err != nil {
				wantText(t, path, text)
				return
			}
			want.Sites = sites
			if diff := cmp.Diff(want, load(t, path), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("after the edit (-want +got):\n%s", diff)
			}
		}
		check(func(path string) error { _, err := AddSite(path, box); return err }, append(slices.Clone(before.Sites), box.withDefaults()))
		for i, s := range before.Sites {
			check(func(path string) error { return RemoveSite(path, s.Name) }, slices.Delete(slices.Clone(before.Sites), i, i+1))
		}
	})
}
