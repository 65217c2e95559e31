package gwd

import (
	"math"
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/engine"
)

func TestAnOutlookIsSteadyAndFollowsAChange(t *testing.T) {
	var o outlooks
	start, busy, asked := time.Unix(1e9, 0), engine.Tally{Total: 9, Running: 9}, 0
	// endAt returns the end that is told at one second of the wait, when another is estimated.
	endAt := func(second, estimated float64) float64 {
		now := start.Add(time.Duration(second * float64(time.Second)))
		return o.finish(now, 0, busy, func() (time.Duration, bool) {
			asked++
			return time.Duration((estimated - second) * float64(time.Second)), true
		}).Sub(start).Seconds()
	}
	endAt(0, 1000)
	for tick := 1; tick <= 1000; tick++ {
		noise := 300 * float64(1-2*(tick/10%2))
		if end := endAt(float64(tick)/10, 1000+noise); math.Abs(end-1000) > 20 {
			t.Fatalf("estimates of 700 and 1300 by turns give %g", end)
		}
	}
	if asked > 101 {
		t.Errorf("it asked %d times in 100 s", asked)
	}
	var end float64
	for second := 101.0; second <= 300; second++ {
		end = endAt(second, 500)
	}
	if math.Abs(end-500) > 5 {
		t.Errorf("200 s after the estimate fell to 500, it gives %g", end)
	}
	if end := endAt(600, 650); end != 650 {
		t.Errorf("once its end has passed, an estimate of 650 gives %g", end)
	}
	endAt(700, 90_000)
	if end := endAt(1100, 80_000); end != 80_000 {
		t.Errorf("long after it was last asked, an estimate of 80000 gives %g", end)
	}
}

func TestAnOutlookTellsNothingThatItCannotKnow(t *testing.T) {
	for name, c := range map[string]struct {
		tally engine.Tally
		known bool
		want  float64
	}{
		"running":    {engine.Tally{Total: 2, Running: 1, Held: 1, Blocked: 1}, true, 60},
		"no history": {engine.Tally{Total: 2, Running: 2}, false, 0},
		"held":       {engine.Tally{Total: 2, Running: 1, Held: 1}, true, 0},
		"stopped":    {engine.Tally{Total: 2, Running: 1, Stopped: 1}, true, 0},
		"none out":   {engine.Tally{Total: 2, Pending: 1, Succeeded: 1}, true, 0},
		"over":       {engine.Tally{Total: 2, Succeeded: 2}, true, 0},
	} {
		now := time.Unix(1e9, 0)
		end := new(outlooks).finish(now, 0, c.tally, func() (time.Duration, bool) { return time.Minute, c.known })
		if got := max(0, end.Sub(now).Seconds()); got != c.want {
			t.Errorf("%s: %g s remain, want %g", name, got, c.want)
		}
	}
}
