package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/latency"
	"github.com/gridwright/gridwright/internal/tell"
)

// A probeResult is what gw probe --json prints for one queue. A figure that was not
// measured is null.
type probeResult struct {
	Host  string           `json:"host"`
	Queue string           `json:"queue"`
	State client.HostState `json:"state"`

	Jobs      int `json:"jobs"`
	Succeeded int `json:"succeeded"`
	// Wait is the median. If Censored is set, it is only known to be longer.
	Wait     *float64 `json:"wait_seconds"`
	Censored bool     `json:"censored"`
	Run      *float64 `json:"run_seconds"`

	// These are the daemon's figures, which the probes have gone into.
	Speed     *float64 `json:"speed"`
	RoundTrip *float64 `json:"round_trip_seconds"`
	Rate      *float64 `json:"bytes_per_second"`

	Detail string `json:"detail,omitempty"`
}

// measure asks the daemon what has come of the targets' probes.
func (c *probeCommand) measure(ctx context.Context, targets []*probeTarget) ([]probeResult, error) {
	hosts, err := c.daemon.Hosts(ctx)
	if err != nil {
		return nil, err
	}
	compared := len(slices.DeleteFunc(slices.Clone(targets), (*probeTarget).silent)) > 1
	results := make([]probeResult, len(targets))
	for i, t := range targets {
		var attempts []client.Attempt
		for _, j := range t.jobs {
			more, err := c.daemon.History(ctx, j.ID)
			if err != nil {
				return nil, err
			}
			attempts = append(attempts, more...)
		}
		r, h := t.result(attempts), hostNamed(hosts, t.site)
		r.RoundTrip = ifSet(h.State == client.HostUp && h.RoundTripSeconds > 0, &h.RoundTripSeconds)
		if r.Succeeded > 0 && h.State != client.HostUnreachable {
			if err := c.addLearned(ctx, &r, compared); err != nil {
				return nil, err
			}
		}
		results[i] = r
	}
	return results, nil
}

// addLearned leaves out a speed that is only what the queue advertises. compared is set if
// probes have succeeded in several queues.
func (c *probeCommand) addLearned(ctx context.Context, r *probeResult, compared bool) error {
	queues, err := c.daemon.HostHistory(ctx, r.Host)
	for _, q := range queues {
		if q.Queue == r.Queue {
			r.Speed, r.Rate = ifSet(compared || q.SpeedMeasured, &q.Speed), ifSet(q.BytesPerSecond > 0, &q.BytesPerSecond)
		}
	}
	return err
}

// result has what the target's jobs, and their attempts, show by themselves.
func (t *probeTarget) result(attempts []client.Attempt) probeResult {
	r := probeResult{Host: t.site, Queue: t.queue, State: t.state, Jobs: len(t.jobs), Detail: t.obstacle}
	var runs []float64
	for _, j := range t.jobs {
		if !j.Succeeded() {
			r.Detail = cmp.Or(r.Detail, tell.OneLine(mishap(j)))
			continue
		}
		if r.Succeeded++; j.Usage != nil {
			runs = append(runs, j.Usage.WallSeconds)
		}
	}
	if run, ok := latency.Of(runs).Quantile(0.5); ok {
		r.Run = &run
	}
	r.Wait, r.Censored = medianWait(attempts)
	return r
}

// mishap says why a probe has not succeeded.
func mishap(j client.Job) string {
	switch {
	case j.State == client.Failed && strings.Contains(j.Reason, job.ProbeProgram):
		return tell.Standing(j) + "; the site's agent may be of an older gw, which leaves once it has no jobs and the daemon stops"
	case j.State.Finished():
		return tell.Standing(j)
	}
	return strings.TrimSuffix(fmt.Sprintf("job %d was still %s: %s", j.ID, j.State, j.Reason), ": ")
}

// medianWait returns nil if no attempt got into a queue. If fewer than half were seen to
// start, it returns the longest that any has waited, as censored.
func medianWait(attempts []client.Attempt) (seconds *float64, censored bool) {
	var waits []latency.Observation
	var longest float64
	for _, at := range attempts {
		if at.QueuedAt == nil && at.StartedAt == nil {
			continue
		}
		wait := tell.Elapsed(at.QueuedAt, at.StartedAt, at.EndedAt).Seconds()
		waits = append(waits, latency.Observation{Wait: wait, Censored: at.StartedAt == nil, Weight: 1})
		longest = max(longest, wait)
	}
	if median, ok := latency.Estimate(waits).Quantile(0.5); ok {
		return &median, false
	}
	return ifSet(len(waits) > 0, &longest), len(waits) > 0
}

func (c *probeCommand) print(results []probeResult) error {
	if c.json {
		return printJSONList(c.app, each(results))
	}
	t := c.table(c.layout, "SITE", "QUEUE", "DONE", "WAIT", "RUN", "LEARNED-SPEED", "ROUND-TRIP", "BANDWIDTH", "DETAIL")
	for _, r := range results {
		done, wait := "", figure(r.Wait, fineSpan)
		if r.Jobs > 0 {
			done = fmt.Sprintf("%d/%d", r.Succeeded, r.Jobs)
		}
		if r.Censored {
			wait = ">" + wait
		}
		t.row(r.Host, r.Queue, done, wait, figure(r.Run, fineSpan),
			figure(r.Speed, func(x float64) string { return fmt.Sprintf("%.2f", x) }),
			figure(r.RoundTrip, func(s float64) string { return fmt.Sprintf("%.1fms", s*1e3) }),
			figure(r.Rate, byteRate),
			r.Detail)
	}
	t.flush()
	if slices.ContainsFunc(results, func(r probeResult) bool { return r.Speed != nil }) {
		c.notef("WAIT and RUN are these probes' alone. LEARNED-SPEED and BANDWIDTH also count earlier jobs, and may differ from what the probes met.")
	}
	return nil
}

// figure gives what p points to in words, or nothing.
func figure(p *float64, words func(float64) string) string {
	if p == nil {
		return ""
	}
	return words(*p)
}

// fineSpan is span with the fractions of a short time.
func fineSpan(seconds float64) string {
	if seconds < 10 {
		return fmt.Sprintf("%.2fs", seconds)
	}
	return tell.Span(tell.Duration(seconds))
}
