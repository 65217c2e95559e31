package web

import (
	"strings"
	"testing"

	"github.com/gridwright/gridwright/client"
)

func TestButtonsThatApply(t *testing.T) {
	queues := []client.Match{{Host: "here", Match: true}, {Host: "small"}, {Host: "there", Match: true}}
	one := func(j client.Job, attempts ...client.Attempt) controls { return jobControls(j, attempts, queues) }
	running := client.Job{State: client.Running, Host: "here"}
	array := func(t client.Tally, states ...client.HostState) controls {
		var sites []client.Host
		for _, s := range states {
			sites = append(sites, client.Host{Name: string(s), State: s})
		}
		return arrayControls(client.Submission{ArrayID: new(client.ArrayID(0)), Tally: t}, sites)
	}
	for name, c := range map[string]struct {
		controls
		want string
	}{
		"a job that its user holds":    {one(client.Job{State: client.Held, HeldBy: client.HeldByUser}), "release kill"},
		"one that waits for another":   {one(client.Job{State: client.Held, HeldBy: client.HeldByDependency}), "hold kill"},
		"one past MAX_FAILURES":        {one(client.Job{State: client.Held, HeldBy: client.HeldByFailures}), "hold release kill"},
		"one at a site that is lost":   {one(client.Job{State: client.Held, HeldBy: client.HeldBySite}), "kill"},
		"one that runs":                {one(running), "kill migrate to:there"},
		"one with nowhere to go":       {jobControls(running, nil, queues[:2]), "kill"},
		"one that is suspended":        {one(client.Job{State: client.Running, Host: "here", Suspended: true}), "kill"},
		"one in a site's queue":        {one(client.Job{State: client.Queued, Host: "here"}, client.Attempt{}), "kill migrate to:there"},
		"one that was sent ahead":      {one(client.Job{State: client.Queued, Host: "here"}, client.Attempt{Ahead: true}), "hold kill migrate to:there"},
		"one that has failed":          {one(client.Job{State: client.Done, ExitCode: new(1)}), "retry"},
		"an array at the only site":    {array(client.Tally{Total: 1, Running: 1}, client.HostUp), "kill"},
		"an array with a full site":    {array(client.Tally{Total: 1, Running: 1}, client.HostUp, client.HostFull, client.HostDown), "kill migrate to:up to:full"},
		"an array at a drained site":   {array(client.Tally{Total: 1, Running: 1}, client.HostDrained, client.HostUp), "kill migrate to:up"},
		"a run that left jobs blocked": {flowControls(client.Flow{State: client.FlowFailed, Tally: client.Tally{Total: 2, Failed: 1, Held: 1, Blocked: 1}}), "retry kill"},
		"a run that left none":         {flowControls(client.Flow{State: client.FlowFailed, Tally: client.Tally{Total: 1, Failed: 1}}), "retry"},
	} {
		var got []string
		for _, b := range c.Buttons {
			if !b.Applies {
				continue
			}
			if got = append(got, string(b.Action)); b.Action == client.Migrate {
				got = append(got, "to:"+strings.Join(c.Sites, " to:"))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s has %q, want %q", name, got, c.want)
		}
	}
}
