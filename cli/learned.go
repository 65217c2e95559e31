package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/tell"
)

const unknownFigure = "-"

var learnedHeader = []string{"WAIT", "NEVER", "SPEED", "RATE"}

// learnedCells gives a queue's figures under [learnedHeader].
func learnedCells(q client.Queue) []string {
	a, speed := attributes(q.Attributes), unknownFigure
	if q.SpeedMeasured {
		speed = fmt.Sprintf("%.2f", a[host.LearnedSpeed].Number)
	}
	return []string{a.formatted(host.LearnedWait, tell.Roughly), a.formatted(host.LearnedNever, percentage), speed, a.formatted(host.LearnedRate, byteRate)}
}

func (a attributes) formatted(name string, format func(float64) string) string {
	if value, ok := a[name]; ok && !value.IsText {
		return format(value.Number)
	}
	return unknownFigure
}

func percentage(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// byteRate is one word, so that awk can count columns.
func byteRate(perSecond float64) string {
	return strings.ReplaceAll(humanize.Bytes(uint64(perSecond)), " ", "") + "/s"
}

// printLearned shows the figures of each queue.
func (a *app) printLearned(l layout, queues []client.Queue) {
	if len(queues) == 0 {
		return
	}
	a.printf("\n")
	t := a.table(l, slices.Concat([]string{"QUEUE", "SAMPLES", "MEDIAN", "P90", "TIMEOUT"}, learnedHeader)...)
	for _, q := range queues {
		at := attributes(q.Attributes)
		t.row(append([]string{
			q.Name, at.whole(host.LearnedSamples), at.formatted(host.LearnedWaitMedian, tell.Roughly),
			at.formatted(host.LearnedWaitP90, tell.Roughly), at.formatted(host.LearnedTimeout, tell.Roughly),
		}, learnedCells(q)...)...)
	}
	t.flush()
}

// printForecasts shows how long a job is expected to take in each queue where history has a say.
func (a *app) printForecasts(queues []client.Match) {
	queues = slices.DeleteFunc(slices.Clone(queues), func(m client.Match) bool { return m.Forecast == nil })
	if len(queues) == 0 {
		return
	}
	ifKnown := func(seconds float64) string {
		if seconds == 0 {
			return unknownFigure
		}
		return tell.Roughly(seconds)
	}
	a.printf("\n")
	t := a.table(layout{}, "HOST", "QUEUE", "WAIT", "RUN", "TRANSFER", "EXPECTED")
	for _, m := range queues {
		f := m.Forecast
		wait := tell.Roughly(f.WaitSeconds)
		if f.Assumed {
			wait += " (default)"
		}
		t.row(m.Host, queueOf(m), wait, ifKnown(f.RunSeconds), ifKnown(f.TransferSeconds), tell.Roughly(f.WaitSeconds+f.RunSeconds+f.TransferSeconds))
	}
	t.flush()
}
