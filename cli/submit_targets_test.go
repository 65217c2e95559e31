package cli

import (
	"strconv"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/client"
)

func TestFirstRepeat(t *testing.T) {
	for text, want := range map[string][3]int{
		"a b c":       {0, 0, 0},
		"a a":         {0, 1, 1},
		"a b c b a a": {1, 3, 3},
	} {
		names := strings.Fields(text)
		earlier, later, repeats := firstRepeat(len(names), func(i int) string { return names[i] })
		if got := [3]int{earlier, later, repeats}; got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

func BenchmarkSharedTargetsOfAMillionRows(b *testing.B) {
	d := &draft{}
	d.Array = &client.Array{Count: 1_000_000, Columns: []string{"id"}}
	for i := range d.Array.Count {
		d.Array.Rows = append(d.Array.Rows, []string{strconv.Itoa(i)})
	}
	d.Template = client.Template{Command: []string{"true"}, StdoutFile: new("out/${id}.txt")}
	for b.Loop() {
		d.warnOfSharedTargets()
	}
}
