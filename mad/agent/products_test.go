package agent

import (
	"cmp"
	"testing"
)

func TestCompareNaturally(t *testing.T) {
	sorted := []string{"", "1", "a", "a-1", "a01", "a1", "a1b", "a1b2", "a1b10", "a2", "a10", "a99999999999999999999", "aa", "b"}
	for i, a := range sorted {
		for j, b := range sorted {
			if got := compareNaturally(a, b); got != cmp.Compare(i, j) {
				t.Errorf("%q against %q gives %d", a, b, got)
			}
		}
	}
}
