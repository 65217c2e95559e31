package suggest

import (
	"slices"
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	candidates := []string{"CPU_MHZ", "CPU_SMP", "REQUIREMENTS", "name", "ssh", "NP", "max_b", "max_a"}
	reversed := slices.Clone(candidates)
	slices.Reverse(reversed)
	for name, want := range map[string]string{
		"cpu_mhz":     "CPU_MHZ",
		"CPU_HZ":      "CPU_MHZ",
		"REQUIRMENTS": "REQUIREMENTS",
		"naem":        "name",
		"shh":         "ssh",
		"hss":         "",
		"shs":         "ssh",
		"max_c":       "max_a",
		"colour":      "",
		"xy":          "",
		"":            "",

		strings.Repeat("x", 1<<20): "",
	} {
		for _, order := range [][]string{candidates, reversed} {
			if got, ok := Nearest(name, order); got != want || ok != (want != "") {
				t.Errorf("Nearest(%.20q) = %q, %v; want %q", name, got, ok, want)
			}
		}
	}
}
