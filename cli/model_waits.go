package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/format/waits"
	"github.com/gridwright/gridwright/internal/latency"
	"github.com/gridwright/gridwright/internal/tell"
)

// A sample with fewer starts than leastWaits is refused, and one with fewer than soundWaits
// draws a warning.
const (
	leastWaits = 5
	soundWaits = 20
)

// A waitSample is what a model's answer rests on.
type waitSample struct {
	// Waits counts those that ended in a start.
	Waits int `json:"waits"`
	// Never is the share of submissions that does not start.
	Never float64 `json:"never"`

	// unstarted counts the jobs that left their queue with no start.
	unstarted    int
	source       string
	distribution latency.Distribution
}

func (s waitSample) row() [2]string {
	text := fmt.Sprintf("%s of %s", tell.Plural(s.Waits, "wait"), s.source)
	if s.Never > 0 {
		text += fmt.Sprintf("; %.3g%% never start", 100*s.Never)
	}
	return [2]string{"From", text}
}

func (m *modelCommand) sample(ctx context.Context) (s waitSample, err error) {
	remedy := "add more"
	switch {
	case m.site != "":
		s, err = m.historySample(ctx)
		remedy = fmt.Sprintf("if the site is a cluster, run jobs there, or gw probe -n %d %s", leastWaits, shellWord(s.source))
	case m.latencies != "":
		s, err = m.fileSample()
	default:
		err = usagef("say where the waits come from: --latencies FILE or --site NAME")
	}
	switch {
	case err != nil:
		return s, err
	case s.Waits < leastWaits && s.unstarted > 0:
		return s, fmt.Errorf("%s: the sample is too small: %d of its %s ended in a start, and a model needs at least %d that did; %s, with a --timeout that lets them start",
			s.source, s.Waits, tell.Plural(s.Waits+s.unstarted, "wait"), leastWaits, remedy)
	case s.Waits < leastWaits:
		return s, fmt.Errorf("%s: the sample is too small: it has %s, and a model needs at least %d; %s", s.source, tell.Plural(s.Waits, "wait"), leastWaits, remedy)
	case s.Waits < soundWaits:
		m.warn(fmt.Sprintf("%d waits say little of the long ones, on which the answer turns", s.Waits))
	}
	s.distribution = s.distribution.Losing(m.faultRatio)
	s.Never = math.Round(s.distribution.Never()*1e12) / 1e12 // so that 1 − 0.97 reads 0.03
	return s, nil
}

func (m *modelCommand) fileSample() (waitSample, error) {
	in, err := m.open(m.latencies)
	if err != nil {
		return waitSample{}, fmt.Errorf("--latencies: %w", err)
	}
	defer in.Close()
	name := m.latencies
	if name == "-" {
		name = "standard input"
	}
	seconds, err := waits.Read(name, in)
	return waitSample{Waits: len(seconds), source: name, distribution: latency.Of(seconds)}, err
}

func (m *modelCommand) historySample(ctx context.Context) (waitSample, error) {
	site, queue, _ := strings.Cut(m.site, "/")
	queues, err := m.daemon.HostHistory(ctx, site)
	if err != nil {
		return waitSample{}, err
	}
	q, err := chooseQueue(site, queue, queues)
	return sampleOf(tell.Place(site, q.Queue), q.Waits), err
}

// chooseQueue returns the queue that is named, or else the only one with a history.
func chooseQueue(site, name string, queues []client.QueueHistory) (chosen client.QueueHistory, err error) {
	var all, used []string
	for _, q := range queues {
		if all = append(all, q.Queue); len(q.Waits) > 0 {
			used = append(used, tell.Place(site, q.Queue))
		}
		if q.Queue == name || name == "" && len(q.Waits) > 0 {
			chosen = q
		}
	}
	switch {
	case name == "" && len(used) > 1:
		err = usagef("several queues of %s have a history; give --site one of %s", site, few(used))
	case name != "" && !slices.Contains(all, name):
		err = fmt.Errorf("%s has no queue %q; it has %s", site, name, cmp.Or(few(all), "none"))
	}
	return chosen, err
}

func sampleOf(source string, history []client.QueueWait) waitSample {
	s := waitSample{source: source}
	var observations []latency.Observation
	for _, w := range history {
		o := latency.Observation{Wait: w.Seconds, Weight: w.Weight}
		switch w.Fate {
		case client.FateStarted:
			s.Waits++
		case client.FateWithdrawn:
			o.Censored = true
		case client.FateDropped:
			o.Wait = math.Inf(1)
		}
		observations = append(observations, o)
	}
	s.unstarted = len(history) - s.Waits
	s.distribution = latency.Estimate(observations)
	return s
}

// A retriedSample is for the models in which every job has to run.
type retriedSample struct {
	waitSample
	// Timeout is when a job is submitted again. It is nil if none ever is.
	Timeout *float64 `json:"resubmit_after"`

	wait latency.Retried
}

// retried takes a job for lost once it has waited longer than any other, unless a timeout
// is given. The best timeout would not do: a few faults would then seem to save time.
func (m *modelCommand) retried(ctx context.Context) (retriedSample, error) {
	// With less, the tries are too many to add up.
	const leastShare = 0.001
	sample, err := m.sample(ctx)
	if err != nil {
		return retriedSample{}, err
	}
	d := sample.distribution
	timeout := cmp.Or(m.timeout, d.Longest())
	wait, ok := d.Retried(timeout)
	if !ok || d.Started(timeout) < leastShare {
		return retriedSample{}, fmt.Errorf("hardly any job of %s starts within %s; give a longer --timeout", sample.source, modelTime(timeout))
	}
	s := retriedSample{waitSample: sample, wait: wait}
	if d.Started(timeout) < 1 {
		s.Timeout = &timeout
	}
	return s, nil
}

// after returns rows, followed by those that say what they rest on.
func (s retriedSample) after(rows ...[2]string) [][2]string {
	if s.Timeout != nil {
		rows = append(rows, [2]string{"Submitted again after", modelTime(*s.Timeout)})
	}
	return append(rows, s.row())
}
