package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/suggest"
	"github.com/gridwright/gridwright/internal/tell"
)

// maxProbes bounds --max-jobs, as every probe is looked at each second.
const maxProbes = 2000

// A probeTarget is a queue to probe, or a whole site that cannot be.
type probeTarget struct {
	site, queue string
	state       client.HostState
	// obstacle says why it takes no jobs, if it takes none.
	obstacle string
	// trouble is the site's latest, while none of the daemon's jobs waits there.
	trouble string
	// jobs are its probes, as they last stood before any was killed.
	jobs []client.Job
}

// probeTargets returns what the names, each SITE or SITE/QUEUE, stand for. None stands for
// all sites. The order is that of hosts.
func probeTargets(hosts []client.Host, names []string) ([]*probeTarget, error) {
	if len(hosts) == 0 {
		return nil, errors.New("there is no site to probe; gw site add makes one")
	}
	for _, name := range names {
		if err := checkProbeName(hosts, name); err != nil {
			return nil, err
		}
	}
	var targets []*probeTarget
	for _, h := range hosts {
		whole := len(names) == 0 || slices.Contains(names, h.Name)
		inPart := slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, h.Name+"/") })
		if h.State != client.HostUp || len(h.Queues) == 0 {
			if whole || inPart {
				t := &probeTarget{site: h.Name, obstacle: "it has no queues"}
				if h.State != client.HostUp {
					t.observe(h)
				}
				targets = append(targets, t)
			}
			continue
		}
		for _, q := range h.Queues {
			if whole || slices.Contains(names, tell.Place(h.Name, q.Name)) {
				targets = append(targets, &probeTarget{site: h.Name, queue: q.Name, state: h.State, obstacle: closure(q)})
			}
		}
	}
	return targets, nil
}

func checkProbeName(hosts []client.Host, name string) error {
	site, _, ofQueue := strings.Cut(name, "/")
	kind, known := "site", []string(nil)
	for _, h := range hosts {
		known = append(known, h.Name)
	}
	switch {
	case !slices.Contains(known, site):
		name = site
	case !ofQueue || hostNamed(hosts, site).State != client.HostUp: // its queues may be unknown
		return nil
	default:
		kind, known = "queue", nil
		for _, q := range hostNamed(hosts, site).Queues {
			known = append(known, tell.Place(site, q.Name))
		}
	}
	if slices.Contains(known, name) {
		return nil
	}
	if near, ok := suggest.Nearest(name, known); ok {
		return fmt.Errorf("there is no %s %q; did you mean %s?", kind, name, near)
	}
	return fmt.Errorf("there is no %s %q; the %[1]ss are %[3]s", kind, name, few(known))
}

// hostNamed takes a site that has left the list for unreachable.
func hostNamed(hosts []client.Host, name string) client.Host {
	if i := slices.IndexFunc(hosts, func(h client.Host) bool { return h.Name == name }); i >= 0 {
		return hosts[i]
	}
	return client.Host{Name: name, State: client.HostUnreachable, Error: "it is no longer a site"}
}

// closure says why a queue would start none of the user's jobs, if it would not.
func closure(q client.Queue) string {
	if status := q.Attributes[host.QueueStatus].Text; !host.Starts(status) {
		return "the queue is " + status
	}
	return q.Denied
}

// observe takes in the state of the target's site.
func (t *probeTarget) observe(h client.Host) {
	if t.state, t.obstacle = h.State, ""; h.State != client.HostUp {
		t.obstacle = strings.TrimSuffix(string(h.State)+": "+tell.Trouble(h), ": ")
	}
	if t.trouble = ""; h.Waiting == 0 {
		t.trouble = h.Error
	}
}

// requirements keeps a job to the target's batch queue, and out of its pilots.
func (t *probeTarget) requirements() string {
	return fmt.Sprintf(`%s = "%s" & %s = "%s" & %s = 0`,
		host.Hostname, literal.Replace(t.site), host.QueueName, literal.Replace(t.queue), host.QueuePilot)
}

// literal makes a name into a pattern that it fits. No escape puts a quote in a text.
var literal = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `"`, `?`)

// awaited reports whether more may come of the target's probes. One that is pending again,
// or for the site's trouble, was refused, and so would the others be.
func (t *probeTarget) awaited() bool {
	var there, unsent, refused bool
	for _, j := range t.jobs {
		switch {
		case j.State.Finished():
		case j.State != client.Pending:
			there = true
		case j.Attempts > 0, t.trouble != "" && strings.Contains(j.Reason, t.trouble):
			refused = true
		default:
			unsent = true
		}
	}
	switch t.state {
	case client.HostUp, client.HostConnecting:
		return there || unsent && !refused
	case client.HostFull, client.HostBanned, client.HostDrained:
		return there
	default:
		return false
	}
}

func (t *probeTarget) silent() bool { return !slices.ContainsFunc(t.jobs, client.Job.Succeeded) }

// silentSites lists the sites at which no probe has succeeded. Those that are closed on
// purpose count only if they were named, or there is no other.
func silentSites(targets []*probeTarget, named bool) (silent []string) {
	var shut []string
	heard := map[string]bool{}
	for _, t := range targets {
		if !t.silent() {
			heard[t.site] = true
		}
	}
	for _, t := range targets {
		switch {
		case heard[t.site]:
		case !named && t.jobs == nil && (t.state == client.HostDrained || t.state == client.HostUnreachable):
			shut = append(shut, t.site)
		default:
			silent = append(silent, t.site)
		}
	}
	if len(heard) == 0 && len(silent) == 0 {
		return shut
	}
	return slices.Compact(silent)
}
