package config

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

const somePresets = `presets:
  - {name: big, flags: --cores 8 --memory 16G}
  - name: fast
    flags: |
      --requirements 'CPU_MHZ > 2000'
      --env SET_BY_THE_SUBMITTER --max-running 4
  - name: list
    flags: [--name, two words, --priority, 010]
  - {name: over, flags: --not-before +1h --not-after 2001-01-01T00:00Z}
`

func TestPresets(t *testing.T) {
	want := []Preset{
		{"big", []string{"--cores", "8", "--memory", "16G"}},
		{"fast", []string{"--requirements", "CPU_MHZ > 2000", "--env", "SET_BY_THE_SUBMITTER", "--max-running", "4"}},
		{"list", []string{"--name", "two words", "--priority", "010"}},
		// The passing of time must not keep the daemon from starting.
		{"over", []string{"--not-before", "+1h", "--not-after", "2001-01-01T00:00Z"}},
	}
	if diff := cmp.Diff(want, load(t, write(t, somePresets)).Presets); diff != "" {
		t.Error(diff)
	}
}

func TestMistakesInPresets(t *testing.T) {
	const flags = "presets:\n  - name: a\n    flags: "
	wantMistakes(t, map[string]string{
		"presets:\n  big: --cores 8":           `2: presets cannot be a mapping`,
		"presets:\n  - flags: -o":              `2: the preset has no name`,
		"presets:\n  - {name: a b, flags: -o}": `2: name: "a b" cannot name a preset`,
		flags:                                  `2: the preset "a" has no flags`,
		flags + "-o\n  - {name: a, flags: -o}": `4: there is already a preset called "a", on line 2`,
		flags + "--coers 8":                    `3: flags: unknown flag: --coers`,
		flags + "--memory lots":                `3: flags: invalid argument "lots" for "--memory"`,
		flags + "--cores -1":                   `3: flags: --cores: -1 is not between`,
		flags + "-p 21":                        `3: flags: priority 21 is not between`,
		flags + "--rank '1 +'":                 `3: flags: --rank: `,
		flags + "--requirements '1 +'":         `3: flags: --requirements: `,
		flags + "--name it's":                  `3: flags: a ' is not closed`,
		flags + "--preset a":                   `3: flags: --preset cannot be used here`,
		flags + "-n 5":                         `3: flags: -n works only on the command line`,
		flags + "[--retry-on-exit=1,75]":       `3: flags: "75" is not a flag`,
	})
}

func TestSiteEditsKeepPresets(t *testing.T) {
	const text = "sites: []\n" + somePresets
	path := write(t, text)
	if _, err := AddSite(path, box); err != nil {
		t.Fatal(err)
	}
	wantText(t, path, "sites:\n"+boxText+somePresets)
	if err := RemoveSite(path, box.Name); err != nil {
		t.Fatal(err)
	}
	wantText(t, path, text)
}
