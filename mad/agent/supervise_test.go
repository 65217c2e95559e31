package agent

import (
	"testing"
	"time"
)

func TestPlanStint(t *testing.T) {
	const s = time.Second
	for _, c := range []struct{ limit, wanted, work, grace time.Duration }{
		{48 * time.Hour, 30 * s, 48*time.Hour - 330*s, 30 * s},
		{time.Hour, 30 * s, 3498 * s, 30 * s},
		{120 * s, 30 * s, 80 * s, 30 * s},
		{60 * s, 30 * s, 30 * s, 22*s + s/2},
		{60 * s, 0, 50 * s, 0},
		{0, 0, 0, 0},
	} {
		work, grace := planStint(c.limit, c.wanted)
		equal(t, "work and grace in "+c.limit.String(), []time.Duration{work, grace}, []time.Duration{c.work, c.grace})
	}
}
