package config

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/submit"
)

// A Preset gives a name to some of gw submit's flags.
type Preset struct {
	Name string
	// Flags are words, as a shell would pass them.
	Flags []string
}

func (p *Preset) fields() []field {
	return []field{one("name", &p.Name, nameOf("preset")), commandLine("flags", &p.Flags, "[--cores, 8]")}
}

// commandLine is a list of words, or one text that is split as a shell would split it.
func commandLine(key string, variable *[]string, example string) field {
	f := many(key, variable, anyText, example)
	readList := f.read
	f.read = func(d *decoder, n *yaml.Node) {
		if n.Kind == yaml.ScalarNode {
			*variable, _ = scalar(d, n, key, submit.Split)
			return
		}
		readList(d, n)
	}
	return f
}

func (d *decoder) presets(n *yaml.Node) []Preset {
	var presets []Preset
	lines := map[string]int{}
	for item := range d.items(n, "presets", "name: big") {
		var p Preset
		entries, ok := d.record(item, "a preset", p.fields())
		switch first, taken := lines[p.Name]; {
		case !ok:
		case p.Name == "":
			d.reportf(item, "the preset has no name; add one, like name: big")
		case taken:
			d.reportf(item, "there is already a preset called %q, on line %d; rename one", p.Name, first)
		case len(p.Flags) == 0:
			d.reportf(item, "the preset %q has no flags; add some, like flags: --cores 8", p.Name)
		default:
			if err := checkFlags(p.Flags); err != nil {
				d.reportf(entries["flags"].key, "flags: %v", err)
			}
			lines[p.Name], presets = item.Line, append(presets, p)
		}
	}
	return presets
}

func checkFlags(words []string) error {
	t, err := submit.CheckPreset(words)
	if err != nil {
		return err
	}
	if _, err := host.CompileRequirements(t.Requirements); err != nil {
		return fmt.Errorf("--requirements: %w", err)
	}
	if _, err := host.CompileRank(t.Rank); err != nil {
		return fmt.Errorf("--rank: %w", err)
	}
	return nil
}
