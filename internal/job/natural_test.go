package job

import (
	"cmp"
	"testing"
)

func TestNaturalOrder(t *testing.T) {
	names := []string{"", "01", "1", "1.a", "01b", "2", "10", "99999999999999999999", "100000000000000000000", "a", "a-1", "a2/z", "a10/b", "b"}
	for i, a := range names {
		for j, b := range names {
			if got := CompareNaturally(a, b); cmp.Compare(got, 0) != cmp.Compare(i, j) {
				t.Errorf("CompareNaturally(%q, %q) = %d", a, b, got)
			}
		}
	}
}
