package cli

import (
	"context"
	"math"
	"slices"

	"github.com/gridwright/gridwright/client"
)

// placedJobs returns the jobs that pass a filter and may have processes at sites.
func (a *app) placedJobs(ctx context.Context, f client.Filter) []client.Job {
	held := sample(ctx, a.daemon, f, sampled, client.Held)
	held = slices.DeleteFunc(held, func(j client.Job) bool { return j.HeldBy != client.HeldBySite })
	return append(sample(ctx, a.daemon, f, math.MaxInt, atSite...), held...)
}

// warnOfSurvivors follows a kill, which ends a job at once if its site cannot be told.
// placed holds the jobs as they were before it.
func (a *app) warnOfSurvivors(ctx context.Context, placed []client.Job) {
	if len(placed) == 0 {
		return
	}
	// A site may have been lost during the kill. The hosts tell of that, but only as the caller
	// reaches them. Without an answer there is less to warn of.
	status, _ := a.daemon.Status(ctx)
	hosts, _ := a.daemon.Hosts(ctx)
	lost := map[string]bool{}
	for _, h := range hosts {
		lost[h.Name] = h.State == client.HostDown || h.State == client.HostPaused || h.State == client.HostNeedsLogin
	}
	placed = slices.DeleteFunc(placed, func(j client.Job) bool {
		own := !seesOthers(status) || j.User == status.User
		return j.Trouble != client.TroubleOutage && (!own || !lost[j.Host])
	})
	switch {
	case len(placed) == 1:
		a.notef("gw: warning: job %d may run on until %s is reached again; see gw host %[2]s", placed[0].ID, placed[0].Host)
	case len(placed) > 1:
		a.notef("gw: warning: %d jobs, such as job %d at %s, may run on until their sites are reached again; see gw host", len(placed), placed[0].ID, placed[0].Host)
	}
}
