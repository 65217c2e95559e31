package agent

import (
	"context"
	"fmt"
	"testing"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// twoQueues is a batch system that can only be described.
type twoQueues struct{ batch.System }

func (twoQueues) Queues(context.Context) ([]host.Queue, error) {
	return []host.Queue{
		{Name: "small", Attributes: host.Attributes{host.QueueNodeCores: host.Number(8)}},
		{Name: "large", Attributes: host.Attributes{host.QueueNodeCores: host.Number(64)}},
	}, nil
}

func TestDescribeCluster(t *testing.T) {
	cores := func(queue, name string, n int) []wire.Override {
		return []wire.Override{{Queue: queue, Name: name, Value: host.Number(n)}}
	}
	for name, c := range map[string]struct {
		settings wire.Settings
		want     string // the cores of the largest node, and of each queue's
	}{
		"all queues":         {wire.Settings{}, "64 small=8 large=64"},
		"one queue":          {wire.Settings{Queues: []string{"small"}}, "8 small=8"},
		"in the given order": {wire.Settings{Queues: []string{"large", "small"}}, "64 large=64 small=8"},
		"an unknown queue":   {wire.Settings{Queues: []string{"lrage"}}, `the site has no queue "lrage"; it has small, large`},
		"set for the host":   {wire.Settings{Overrides: cores("", host.CPUSMP, 4)}, "4 small=4 large=4"},
		"set for a queue":    {wire.Settings{Overrides: cores("large", host.QueueNodeCores, 128)}, "128 small=8 large=128"},
	} {
		h, err := describeCluster(t.Context(), c.settings, t.TempDir(), twoQueues{}, siteEnv{})
		got := fmt.Sprint(h.Attributes[host.CPUSMP].Number)
		for _, q := range h.Queues {
			got += fmt.Sprintf(" %s=%v", q.Name, q.Attributes[host.QueueNodeCores].Number)
		}
		if err != nil {
			got = err.Error()
		}
		equal(t, name, got, c.want)
	}
}
