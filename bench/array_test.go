package main

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/gridwright/gridwright/internal/testbed"
)

const fullArray = 1_000_000

// array gives each round a fresh daemon. The tasks sleep, so that every slot is
// taken and the rest are pending.
func array(b *bench) {
	const memoryLimit, commandLimit = 150, 200 * time.Millisecond
	n := b.size(fullArray)
	var bare, submit, ps, psID, kill sample
	var before, after []float64
	for range b.rounds {
		r := b.newRig(local)
		daemon := r.status().PID
		bare, before = append(bare, r.bare()), append(before, b.resident(daemon))
		submit = append(submit, r.gw("submit", "-n", strconv.Itoa(n), "--", "sleep", "600"))
		testbed.Eventually(b, "every slot is taken", func() bool { return r.latest().Tally.Running == slots })
		after = append(after, b.resident(daemon))

		s := r.latest()
		ps = append(ps, r.gw("ps"))
		psID = append(psID, r.gw("ps", fmt.Sprint(int(s.FirstID)+n-1)))
		kill = append(kill, r.gw("kill", "-A", fmt.Sprint(int(*s.ArrayID))))
		b.expect("tasks that were killed", r.latest().Tally.Killed, n)
	}
	b.add(compare("Submit an array of "+count(n), submit, bareName, bare).against(under(time.Second, submit)))
	b.add(memoryRow("The daemon's resident memory with that array", slices.Max(after), "before it", slices.Max(before), memoryLimit))
	b.add(compare("`gw ps` with that array", ps, bareName, bare).against(under(commandLimit, ps)))
	b.add(compare("`gw ps ID` of its last task", psID, bareName, bare).against(under(commandLimit, psID)))
	b.add(compare("`gw kill -A` of it", kill, bareName, bare).against(under(commandLimit, kill)))
}
