package procs

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// second is an interval of a second in which a tree got percent of one core, and
// its runnable threads went round the given counts.
func second(percent int, runnable ...int) interval {
	return interval{time.Second, time.Duration(percent) * time.Second / 100, slices.Repeat(runnable, samples/len(runnable))}
}

func times(n int, in interval) []interval { return slices.Repeat([]interval{in}, n) }

func TestStarved(t *testing.T) {
	for _, tc := range []struct {
		name         string
		cores, share int
		intervals    []interval
		want         bool
	}{
		{"a core of its own", 1, 50, times(5, second(100, 1)), false},
		{"a fifth of a core", 1, 50, times(5, second(20, 1)), true},
		{"no CPU at all", 1, 1, times(5, second(0, 1)), true},
		{"at the threshold", 1, 50, times(5, second(50, 1)), false},
		{"just under it", 1, 50, times(5, second(49, 1)), true},
		{"a higher threshold", 1, 90, times(5, second(80, 1)), true},
		{"no threshold", 1, 0, times(5, second(0, 1)), false},
		{"less than a window", 1, 50, times(4, second(0, 1)), false},
		{"a short dip", 1, 50, append(times(3, second(100, 1)), times(2, second(0, 1))...), false},
		{"recovered", 1, 50, append(times(20, second(10, 1)), times(3, second(100, 1))...), false},
		{"starved after a good start", 1, 50, append(times(20, second(100, 1)), times(5, second(10, 1))...), true},
		{"asleep", 1, 50, times(5, second(0, 0)), false},
		{"caught awake now and then", 1, 50, times(5, second(0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0)), false},
		{"sleeps, and computes freely", 1, 50, times(5, second(25, 1, 0, 0, 0)), false},
		{"sleeps, and computes starved", 1, 50, times(5, second(10, 1, 0)), true},
		{"more threads than cores", 2, 50, times(5, second(200, 16)), false},
		{"more threads than cores, in bursts", 1, 50, times(5, second(25, 16, 0, 0, 0)), false},
		{"fewer threads than cores", 8, 50, times(5, second(100, 1)), false},
		{"four threads held to one core of four", 4, 50, times(5, second(100, 4)), true},
		{"cores not given", 0, 50, times(5, second(20, 3)), true},
	} {
		if got := starved(tc.intervals, Options{Cores: tc.cores, MinShare: tc.share}); got != tc.want {
			t.Errorf("%s: starved is %t", tc.name, got)
		}
	}
}

// A job that gets all it asks for may be caught awake more often than it is.
func TestChanceStarvesNoJob(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, awake := range []int{1, 5, 10, 20, 50, 90} {
		var intervals []interval
		for range 10_000 {
			in := second(awake, 0)
			for i := range in.runnable {
				if random.IntN(100) < awake {
					in.runnable[i] = 1
				}
			}
			if intervals = append(intervals, in); starved(intervals, Options{MinShare: 50}) {
				t.Fatalf("a job that is awake %d%% of the time is starved after %d intervals", awake, len(intervals))
			}
		}
	}
}
