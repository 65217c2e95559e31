package cli

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/tell"
)

func TestProbeTargets(t *testing.T) {
	hosts := []client.Host{
		{Name: "big", State: client.HostUp, Queues: []client.Queue{
			{Name: "short"},
			{Name: "grid/long"},
			{Name: "old", Attributes: map[string]client.Value{host.QueueStatus: {IsText: true, Text: "draining"}}},
			{Name: "theirs", Denied: "it admits only atlas"},
		}},
		{Name: "bigger", State: client.HostNeedsLogin},
	}
	for _, test := range []struct{ names, want []string }{
		{nil, []string{"big/short: ", "big/grid/long: ", "big/old: the queue is draining", "big/theirs: it admits only atlas", "bigger: needs login"}},
		{[]string{"big/grid/long", "big/short", "big/short"}, []string{"big/short: ", "big/grid/long: "}},
		{[]string{"bigger/any"}, []string{"bigger: needs login"}},
	} {
		targets, err := probeTargets(hosts, test.names)
		var got []string
		for _, target := range targets {
			got = append(got, tell.Place(target.site, target.queue)+": "+target.obstacle)
		}
		if err != nil || !slices.Equal(got, test.want) {
			t.Errorf("%q stand for %q, %v; want %q", test.names, got, err, test.want)
		}
	}
}

func TestProbeGoesToItsQueueAlone(t *testing.T) {
	queues := []string{"", "7", "short", "sh*", "shor?", "[s]hort", `short\`, `x" | HOSTNAME = "*`, "it's", "${Q}"}
	for _, own := range queues {
		r, err := host.CompileRequirements((&probeTarget{site: "1", queue: own}).requirements())
		if err != nil {
			t.Fatalf("the queue %q: %v", own, err)
		}
		for _, queue := range queues {
			scope := host.Attributes{host.Hostname: host.Text("1"), host.QueueName: host.Text(queue)}
			if got := r.Match(scope); got != (queue == own) {
				t.Errorf("a probe for %q matches %q: %t", own, queue, got)
			}
			if scope[host.QueuePilot] = host.Number(1); r.Match(scope) {
				t.Errorf("a probe for %q matches the pilots of %q", own, queue)
			}
		}
	}
}

func TestProbesAreAwaitedWhileMoreMayCome(t *testing.T) {
	unsent, refused := client.Job{State: client.Pending}, client.Job{State: client.Pending, Attempts: 1}
	barred := client.Job{State: client.Pending, Reason: "the queue refuses such jobs: no account"}
	queued, done := client.Job{State: client.Queued, Attempts: 1}, client.Job{State: client.Done, Attempts: 1}
	for _, test := range []struct {
		state client.HostState
		jobs  []client.Job
		want  bool
	}{
		{client.HostUp, []client.Job{done, done}, false},
		{client.HostUp, []client.Job{done, unsent}, true},
		{client.HostUp, []client.Job{refused, unsent}, false},
		{client.HostUp, []client.Job{refused, queued}, true},
		{client.HostUp, []client.Job{barred, barred}, false},
		{client.HostDrained, []client.Job{done, unsent}, false},
		{client.HostFull, []client.Job{queued, unsent}, true},
		{client.HostDown, []client.Job{queued, unsent}, false},
	} {
		if got := (&probeTarget{state: test.state, trouble: "no account", jobs: test.jobs}).awaited(); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}

func TestMedianWait(t *testing.T) {
	at := func(s int64) *time.Time { return new(time.Unix(s, 0)) }
	started := func(s int64) client.Attempt {
		return client.Attempt{QueuedAt: at(0), StartedAt: at(s), EndedAt: at(s + 2)}
	}
	killed := func(s int64) client.Attempt { return client.Attempt{QueuedAt: at(0), EndedAt: at(s)} }
	for want, attempts := range map[string][]client.Attempt{
		" false":   {{EndedAt: at(1)}},
		"0 false":  {{StartedAt: at(5)}},
		"20 false": {started(90), started(10), started(20)},
		"40 false": {started(10), started(40), killed(300)},
		"300 true": {started(10), killed(300), killed(290)},
	} {
		if wait, censored := medianWait(attempts); fmt.Sprint(tell.Optional(wait), " ", censored) != want {
			t.Errorf("got %s %t, want %s", tell.Optional(wait), censored, want)
		}
	}
}
