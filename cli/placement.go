package cli

import (
	"context"
	"maps"
	"slices"

	"github.com/gridwright/gridwright/client"
)

// atSite lists the states of a job that a site holds.
var atSite = []client.State{client.Staging, client.Queued, client.Running, client.Migrating}

// A placement is the jobs that were at sites at some moment.
type placement map[client.JobID]client.Job

// placement finds those of the selected jobs, or of all if none is selected, that
// are at the site, or at any if that is empty.
func (a *app) placement(ctx context.Context, sel client.Selection, site string) (placement, error) {
	placed := placement{}
	for j, err := range a.daemon.Jobs(ctx, client.Filter{Selection: sel, States: atSite}) {
		if err != nil {
			return nil, err
		}
		if site == "" || j.Host == site {
			placed[j.ID] = j
		}
	}
	return placed, nil
}

func (p placement) ids() []client.JobID { return slices.Sorted(maps.Keys(p)) }

func (p placement) has(id client.JobID) bool {
	_, ok := p[id]
	return ok
}

// among returns those of ids that were at a site.
func (p placement) among(ids []client.JobID) []client.JobID {
	return slices.DeleteFunc(slices.Clone(ids), func(id client.JobID) bool { return !p.has(id) })
}

// atSites counts the jobs of a tally that sites hold.
func atSites(t client.Tally) int { return t.Staging + t.Queued + t.Running + t.Migrating }
