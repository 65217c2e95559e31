package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// slots is how many tasks run at once, under gw and under xargs.
const slots = 8

// A comparison is one row of the report.
type comparison struct {
	name, baselineName string
	// repeats multiplies the rounds, for work so short that noise matters more.
	repeats        int
	ours, baseline work
	judge          judge
}

func comparisons(r *rig, tasks int) []comparison {
	lines := strings.Repeat("x\n", tasks)
	return []comparison{
		{
			name:         fmt.Sprintf("%d x /bin/true, %d slots", tasks, slots),
			ours:         r.gwWork("submit", "--wait", "-n", strconv.Itoa(tasks), "--", "/bin/true"),
			baselineName: fmt.Sprintf("xargs -P%d -n1", slots),
			baseline: func(ctx context.Context) error {
				return r.run(ctx, lines, "xargs", "-P"+strconv.Itoa(slots), "-n1", "/bin/true")
			},
			repeats: 1,
			judge:   withinFactor(2),
		},
		{
			name:         "gw submit --wait -- true",
			ours:         r.gwWork("submit", "--wait", "--", "true"),
			baselineName: "gw --help",
			baseline:     r.gwWork("--help"),
			repeats:      20,
			judge:        withinMargin(50 * time.Millisecond),
		},
	}
}
