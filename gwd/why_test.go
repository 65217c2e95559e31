package gwd

import (
	"strings"
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/scheduler"
)

func TestAnAttemptsSentenceHasTheFiguresBehindIt(t *testing.T) {
	const s, m = time.Second, time.Minute
	for want, c := range map[string]scheduler.Choice{
		"the soonest to start of 2 matches with room.":                                     {},
		"the soonest to start of 2 matches with room; it was expected to wait 1m30s.":      {Forecast: scheduler.Forecast{Wait: 90 * s}},
		"to finish of 2 matches with room; it was expected to wait 0s, against 2s at far.": {Next: "far", NextTotal: 2 * s},
		"it was expected to take 12m (wait 2m + run 10m + transfer 5s), against 1h at far.": {
			Forecast: scheduler.Forecast{Wait: 2 * m, Run: 10 * m, Transfer: 5 * s}, Next: "far", NextTotal: time.Hour,
		},
	} {
		c.Among = 2
		if got := recount(1, &engine.Attempt{Choice: c}, false, false) + "."; !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want it to end in %q", got, want)
		}
	}
}
