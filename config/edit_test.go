package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"
)

func wantText(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("the file (-want +got):\n%s", diff)
	}
}

var box = Site{Name: "box", SSH: "me@box"}

const (
	boxText   = "  - name: box\n    ssh: me@box\n"
	localText = "  - name: local\n    driver: local\n"
	commented = `# My sites.

sites:
  # At home.
  - slots: 2 # leave some
    name: laptop
# Logging.
log: {level: warn}
# The end.
`
)

func TestAddSite(t *testing.T) {
	for name, c := range map[string]struct {
		before      string
		site        Site
		after       string
		listedLocal bool
	}{
		"first":         {"", box, "sites:\n" + localText + boxText, true},
		"first is here": {"", Site{Name: "local", Slots: 2, CacheAge: time.Hour}, "sites:\n  - name: local\n    slots: 2\n    cache_age: 1h\n", false},
		"only comments": {"# To do.", box, "# To do.\nsites:\n" + localText + boxText, true},
		"no value":      {"sites: # none yet\n", box, "sites: # none yet\n" + localText + boxText, true},
		"no indent":     {"sites:\n- name: a\n\nlog:\n", box, "sites:\n- name: a\n- name: box\n  ssh: me@box\n\nlog:\n", false},
		"braces":        {"{log: {level: warn}}", box, "log: {level: warn}\nsites:\n" + localText + boxText, true},
		"no last end":   {"sites:\n  - name: a\n    setup: |\n      x", box, "sites:\n  - name: a\n    setup: |\n      x\n" + boxText, false},
		"empty list":    {"sites: [] # none\n", box, "sites: # none\n" + boxText, false},
		"comments":      {commented, box, strings.Replace(commented, "# Logging", boxText+"# Logging", 1), false},
	} {
		t.Run(name, func(t *testing.T) {
			path := write(t, c.before)
			if listed, err := AddSite(path, c.site); err != nil || listed != c.listedLocal {
				t.Errorf("AddSite = %v, %v; want %v", listed, err, c.listedLocal)
			}
			wantText(t, path, c.after)
		})
	}
}

func TestRemoveSite(t *testing.T) {
	for name, c := range map[string]struct{ before, site, after string }{
		"comments":   {strings.Replace(commented, "# Logging", boxText+"    # Its own.\n# Logging", 1), "box", commented},
		"neighbours": {"sites:\n  # Above.\n" + boxText + "  # Below.\n\n" + localText, "box", "sites:\n  # Above.\n  # Below.\n\n" + localText},
		"script":     {"sites:\n-\n  name: a\n# off\n  setup: |\n    - x\n\n    # y\n- name: b", "a", "sites:\n- name: b\n"},
		"brackets":   {"sites: [{name: a}, {name: b}]", "a", "sites:\n  - {name: b}\n"},
		"last":       {"sites: # mine\n" + boxText, "box", "sites: [] # mine\n"},
		"not listed": {"", "local", "sites: []\n"},
		"broken":     {"sites:\n" + boxText + "    colour: red\n" + localText, "box", "sites:\n" + localText},
	} {
		t.Run(name, func(t *testing.T) {
			path := write(t, c.before)
			if err := RemoveSite(path, c.site); err != nil {
				t.Fatal(err)
			}
			wantText(t, path, c.after)
		})
	}
}

func TestSetSite(t *testing.T) {
	slots := func(n int) func(*Site) { return func(s *Site) { s.Slots = n } }
	const cluster = "sites:\n- name: a\n  driver: slurm\n"
	for name, c := range map[string]struct {
		before, site string
		change       func(*Site)
		after        string
	}{
		"on the dash's line": {commented, "laptop", slots(3), strings.Replace(commented, "slots: 2", "slots: 3", 1)},
		"cleared there":      {commented, "laptop", slots(0), strings.Replace(commented, " slots: 2 # leave some", "", 1)},
		"a new key":          {"sites:\n" + boxText + "\n" + localText, "box", slots(3), "sites:\n" + boxText + "    slots: 3\n\n" + localText},
		"no change":          {commented, "laptop", slots(2), commented},
		"not listed":         {"", "local", slots(3), "sites:\n" + localText + "    slots: 3\n"},
		"braces":             {"sites:\n  # Above.\n  - {name: a, slots: 1} # Mine.\n  # Below.\n", "a", slots(3), "sites:\n  # Above.\n  - {name: a, slots: 3} # Mine.\n  # Below.\n"},
		"merged":             {"sites:\n- &a {name: a, slots: 1}\n- <<: *a\n  name: b\n", "b", slots(0), "sites:\n- &a {name: a, slots: 1}\n- <<: *a\n  name: b\n  slots: null\n"},
		"a list of lines": {
			cluster + "  queues:\n  - x\n  - z\n  # Ours.\n  priority: 0\n", "a", func(s *Site) { s.Queues, s.MaxJobs = []string{"q"}, ExplicitZero },
			cluster + "  queues: [q]\n  # Ours.\n  priority: 0\n  max_jobs: 0\n",
		},
		"a script": {
			cluster + "  setup: |\n    x\n\n    # y\n  priority: 2\n", "a", func(s *Site) { s.Setup = "p\nq\n" },
			cluster + "  setup: |\n    p\n    q\n  priority: 2\n",
		},
		"pilots": {
			cluster + "  pilots:\n    max: 3\n    idle_timeout: 1m\n", "a", func(s *Site) { s.Pilots.Max = 5 },
			cluster + "  pilots: {max: 5, idle_timeout: 1m}\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := write(t, c.before)
			if err := SetSite(path, c.site, c.change); err != nil {
				t.Fatal(err)
			}
			wantText(t, path, c.after)
		})
	}
}

func TestARefusedEditChangesNothing(t *testing.T) {
	add := func(s Site) func(string) error {
		return func(path string) error { _, err := AddSite(path, s); return err }
	}
	remove := func(name string) func(string) error {
		return func(path string) error { return RemoveSite(path, name) }
	}
	set := func(name string) func(string) error {
		return func(path string) error { return SetSite(path, name, func(s *Site) { s.Slots = 3 }) }
	}
	for _, c := range []struct {
		before string
		edit   func(path string) error
		want   string
	}{
		{"sites:\n" + boxText, add(box), `there is already a site called "box"`},
		{"", add(Site{Name: "a", Driver: SSH}), "the driver ssh needs a destination"},
		{"", add(Site{Name: "a", Slots: -1}), `slots: "-1" is not allowed`},
		{"\n\nlogs: 1\n", add(box), `config.yaml:3: unknown key "logs"`},
		{"sites: 3\n", add(box), "config.yaml:1: sites is not a list"},
		{"- a\n", add(box), "config.yaml:1: the configuration is not a mapping"},
		{"sites: [\n", add(box), "config.yaml:1: not valid YAML"},
		{"sites:\n" + boxText, remove("boxx"), "did you mean box?"},
		{"sites: [&a {name: a}, {<<: *a, name: b}]", remove("a"), "the file is unchanged"},
		{"<<: {sites: [{name: a}]}\n", add(box), `would alter more than the site "box"`},
		{"sites:\n- name: a\n  setup: \"x\n# y\"\n", add(box), `would alter more than the site "box"`},
		{"sites:\n" + boxText, set("boxx"), "did you mean box?"},
		{"sites: [{name: a, driver: slurm}]", set("a"), "slots does not apply"},
		{"sites: [&a {name: a}, {<<: *a, name: b}]", set("a"), `would alter more than the site "a"`},
		{"<<: {sites: [{name: a}]}\n", set("a"), "edit the file by hand"},
		{"? sites\n:\n  - name: a\n", remove("a"), `would alter more than the site "a"`},
	} {
		path := write(t, c.before)
		if err := c.edit(path); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: error %v, want %s", c.before, err, c.want)
		}
		wantText(t, path, c.before)
	}
}

func TestEditsKeepLinksAndPermissions(t *testing.T) {
	path := write(t, "sites: []\n")
	link := filepath.Join(t.TempDir(), "link.yaml")
	if err := os.Symlink(path, link); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(path, 0o640); err != nil {
		t.Fatal(err)
	}
	if _, err := AddSite(link, box); err != nil {
		t.Fatal(err)
	}
	wantText(t, path, "sites:\n"+boxText)
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o640 {
		t.Errorf("the mode changed: %v, %v", info, err)
	}
}

func TestConcurrentEditsAreAllKept(t *testing.T) {
	const n = 20
	path := filepath.Join(t.TempDir(), "new", "config.yaml")
	var edits errgroup.Group
	for i := range n {
		edits.Go(func() error {
			_, err := AddSite(path, Site{Name: fmt.Sprint("s", i), SSH: "box"})
			return err
		})
	}
	if err := edits.Wait(); err != nil {
		t.Fatal(err)
	}
	if got := len(load(t, path).Sites); got != n+1 {
		t.Errorf("%d sites, want %d", got, n+1)
	}
}

func TestAnAddedSiteLoadsUnchanged(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		const awkward = `[a-z0-9 ,:#'"*&\[\]{}~\\é-]`
		want := Site{
			Name:          rapid.SampledFrom([]string{"a", "1.10", "null", "true", "0x1f"}).Draw(t, "name"),
			Driver:        Slurm,
			Attributes:    []Attribute{{"q", "A", rapid.StringMatching(`"`+awkward+`*"`).Draw(t, "value")}},
			Env:           rapid.SliceOfN(rapid.StringMatching(`A=(`+awkward+`|\n)*`), 0, 3).Draw(t, "env"),
			SubmitOptions: rapid.SliceOfN(rapid.StringMatching(`-`+awkward+`*`), 0, 3).Draw(t, "options"),
			Setup:         rapid.StringMatching(`(`+awkward+`|\s)*`).Draw(t, "setup"),
			MaxJobs:       rapid.IntRange(0, 1000).Draw(t, "max_jobs"),
			PollInterval:  time.Duration(rapid.IntRange(0, 20_000).Draw(t, "poll")) * time.Second / 2,
		}
		path := filepath.Join(dir, "config.yaml")
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := AddSite(path, want); err != nil {
			t.Fatal(err)
		}
		got, err := Load(path)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want.withDefaults(), got.Sites[1], cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("(-want +got):\n%s", diff)
		}
	})
}
