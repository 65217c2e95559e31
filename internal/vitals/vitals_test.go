package vitals

import (
	"math"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestCompare(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(1e9+seconds, 0) }
	for name, c := range map[string]struct {
		asked, answered, received int64
		want                      Skew
	}{
		"in step over a slow link":   {2, 2, 4, Skew{0, 2}},
		"slow to answer":             {1, 6, 7, Skew{0, 1}},
		"ahead":                      {101, 102, 3, Skew{100, 1}},
		"behind":                     {-99, -98, 3, Skew{-100, 1}},
		"held up on the way back":    {0, 0, 8, Skew{-4, 4}},
		"set forward in the between": {0, 60, 2, Skew{29, 0}},
	} {
		if got := Compare(at(0), at(c.asked), at(c.answered), at(c.received)); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestMeasureLeavesNothingBehind(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "yet", "to be made")
	d := measure(dir)
	if d.Dir != root || d.Error != "" || d.Lacks != "" || d.FreeBytes == nil || d.Clock == nil || math.Abs(d.Clock.Seconds) > d.Clock.MarginSeconds+2 {
		t.Errorf("got %+v, with the clock %+v", d, d.Clock)
	}
	if left, err := os.ReadDir(root); err != nil || len(left) > 0 {
		t.Errorf("it has left %v, %v", left, err)
	}
}

func TestTakeSaysWhyItCannotWrite(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{file, filepath.Join(file, "below")} {
		if d := Take(dir).Disk; d.Error != "not a directory" {
			t.Errorf("%s: got %+v", dir, d)
		}
	}
}

func TestADiskThatHangsIsAskedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var looks atomic.Int32
		back := make(chan struct{})
		defer close(back)
		for range 3 {
			if d := within("hung", func(string) Disk { looks.Add(1); <-back; return Disk{} }); !d.Hangs {
				t.Errorf("got %+v", d)
			}
		}
		if n := looks.Load(); n != 1 {
			t.Errorf("%d looks are under way", n)
		}
	})
}
