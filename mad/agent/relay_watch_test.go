package agent

import (
	"errors"
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/batch"
)

func TestFinding(t *testing.T) {
	now := time.Now()
	ago := func(d time.Duration) time.Time { return now.Add(-d) }
	over := func(c pilot.Cause, note string) finding {
		return finding{farewell: farewell{c, note}, settled: true, ended: true}
	}
	const missed = "it was out of touch for 2m"
	idle, atOnce, gently := &farewell{Cause: pilot.Idle}, &job.PilotOrder{}, &job.PilotOrder{Gently: true}
	gone, longGone := trail{handle: "7", goneAt: now}, trail{handle: "7", goneAt: ago(lateExitExplained)}
	hopeless := trail{entry: batch.Entry{Hopeless: true, Reason: "QOSMin"}}
	stop := finding{farewell: farewell{Cause: pilot.Stopped}, doom: true}
	for name, c := range map[string]struct {
		vigil vigil
		want  finding
	}{
		"queued":   {vigil{}, finding{}},
		"refused":  {vigil{unsent: &farewell{pilot.Refused, "no"}}, over(pilot.Refused, "no")},
		"hopeless": {vigil{trail: hopeless}, finding{farewell: farewell{pilot.Refused, "the batch system will never start it: QOSMin"}, doom: true}},

		"has left, and is listed":    {vigil{farewell: idle, leftAt: now}, finding{farewell: *idle, settled: true}},
		"has left, and stays listed": {vigil{farewell: idle, leftAt: ago(confirmWait)}, over(pilot.Idle, "")},
		"has left, and is requeued": {
			vigil{farewell: idle, leftAt: ago(confirmWait), trail: trail{entry: batch.Entry{Handle: "7", State: batch.Waiting}}},
			finding{farewell: *idle, doom: true, settled: true},
		},
		"has left, and is gone":       {vigil{farewell: idle, leftAt: now, met: true, trail: gone}, over(pilot.Idle, "")},
		"has left, and was held":      {vigil{farewell: idle, leftAt: now, held: true}, over(pilot.Idle, "")},
		"gone before any contact":     {vigil{trail: gone}, over(pilot.Failed, "")},
		"gone, its files may be late": {vigil{trail: gone, met: true}, finding{farewell: farewell{Cause: pilot.Killed}}},
		"gone for good":               {vigil{trail: longGone, met: true}, over(pilot.Killed, "")},
		"gone, and the link is stale": {vigil{trail: longGone, met: true, linked: true}, over(pilot.Killed, "")},
		"gone with its node":          {vigil{trail: trail{goneAt: now, entry: batch.Entry{Fault: &job.Fault{Detail: "NODE_FAIL"}}}}, over(pilot.Killed, "NODE_FAIL")},
		"never taken":                 {vigil{trail: trail{goneAt: now, submitErr: errors.New("timed out")}}, over(pilot.Failed, "timed out")},

		"silent for a while": {vigil{silentAt: ago(silenceLimit - 1)}, finding{}},
		// Its tasks may still run, so they wait for the batch system's word.
		"silent too long":       {vigil{silentAt: ago(silenceLimit)}, finding{farewell: farewell{pilot.Failed, missed}, doom: true}},
		"held, silent too long": {vigil{silentAt: ago(silenceLimit), held: true}, over(pilot.Failed, missed)},

		"barred":                          {vigil{trail: trail{barred: true}, discharge: gently}, stop},
		"discharged out of touch":         {vigil{discharge: atOnce}, stop},
		"discharged gently, out of touch": {vigil{discharge: gently}, finding{}},
		"discharged in touch":             {vigil{discharge: atOnce, linked: true}, finding{}},
		// The allocation is its user's, and is never cancelled.
		"held and discharged": {vigil{discharge: atOnce, held: true}, finding{}},
		"held and hopeless":   {vigil{trail: hopeless, held: true}, finding{}},
	} {
		if got := c.vigil.finding(now); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
