package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/host"
)

// Warnings tells the submitter of a class what may keep its jobs from running,
// or from running everywhere.
func (g *Grid) Warnings(now time.Time, c *Class) []string {
	var warnings []string
	if c.ReadsAttributes() && g.Settled(now) {
		if hosts := g.hosts(); len(hosts) > 0 {
			warnings = host.UnknownNames(c.names, hosts)
		}
	}
	if !g.hasOpenMatch(c) {
		warnings = append(warnings, g.Waits(now, c, 0))
	}
	warnings = append(warnings, g.credentialWarnings(now, c)...)
	return append(warnings, g.inPlaceWarnings(c.need)...)
}

// hasOpenMatch reports whether a site that is not drained could run a class's jobs.
func (g *Grid) hasOpenMatch(c *Class) bool {
	return slices.ContainsFunc(g.queues(), func(q *queue) bool { return !q.site.all.drained && c.mayUse(q) })
}

// inPlaceWarnings tells of the sites that a job loses by running in place.
func (g *Grid) inPlaceWarnings(need Need) []string {
	var blind []string
	advice := "submit it with --stage"
	for _, s := range g.sites {
		if need.Workdir == "" || s.Unreachable != "" || s.sees(need.Workdir) || need.Interactive && !s.mayConnect() {
			continue
		}
		if blind = append(blind, s.Name); !s.apart() {
			advice = "submit it with --stage, or add the path to shared_paths"
		}
	}
	if len(blind) == 0 {
		return nil
	}
	const shown = 3
	names := strings.Join(blind[:min(shown, len(blind))], ", ")
	if more := len(blind) - shown; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	return []string{fmt.Sprintf("the job runs in place in %s, so it cannot use %s; %s", need.Workdir, names, advice)}
}

// credentialWarnings tells of the credentials that are about to expire, or are lacking, at the
// sites that match a class. One proxy may serve hundreds of sites, and is told of once.
func (g *Grid) credentialWarnings(now time.Time, c *Class) (warnings []string) {
	var lacks []string
	paused := map[string][]string{}
	for _, s := range g.sites {
		warning, lacking := s.host.Credential.Warning(now), s.health(now) == Paused
		switch {
		case warning == "" && !lacking, !slices.ContainsFunc(s.queues, func(q *queue) bool { return c.fit(q).match }):
		case lacking:
			if paused[s.outage.Message] == nil {
				lacks = append(lacks, s.outage.Message)
			}
			paused[s.outage.Message] = append(paused[s.outage.Message], s.Name)
		case !slices.Contains(warnings, warning):
			warnings = append(warnings, warning)
		}
	}
	const most = 3
	for _, lack := range lacks[:min(most, len(lacks))] {
		if names := paused[lack]; len(names) > 1 {
			warnings = append(warnings, fmt.Sprintf("%s and %d more are paused: %s", names[0], len(names)-1, lack))
		} else {
			warnings = append(warnings, fmt.Sprintf("%s is paused: %s", names[0], lack))
		}
	}
	return warnings
}
