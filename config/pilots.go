package config

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
)

// Pilots says which pilots a batch site is sent, and how they live there.
type Pilots struct {
	// Max bounds each user's. With 0 none are sent, and the rest is for those started by hand.
	Max int
	// Shape has 0 for what is to suit the queue.
	Shape       job.Resources
	IdleTimeout time.Duration
	// Queue is empty for the first that takes the shape.
	Queue  string
	Policy PilotPolicy
	// Scratch is a directory on the nodes, which may have their variables in it, or is
	// empty for their temporary one.
	Scratch string
	// Listen is HOST, HOST:PORT or :PORT on the login node, "none", or empty for any address.
	Listen string
}

// A PilotPolicy is a rule for how many pilots to send.
type PilotPolicy string

// The policies.
const (
	Demand PilotPolicy = "demand"
	Greedy PilotPolicy = "greedy"
)

// DefaultPilots returns the pilots of a site that asks for them, and says no more.
func DefaultPilots() Pilots { return Pilots{Max: 10, IdleTimeout: 5 * time.Minute, Policy: Demand} }

// fields writes the keys that differ from their defaults.
func (p *Pilots) fields() []field {
	usual := DefaultPilots()
	return []field{
		defaulted("max", &p.Max, usual.Max, between(0, pilot.MaxPerSite)),
		one("cores", &p.Shape.Cores, between(0, pilot.MaxCores)),
		one("memory", &p.Shape.Memory, job.ParseMemory),
		one("gpus", &p.Shape.GPUs, between(0, pilot.MaxCores)),
		one("walltime", &p.Shape.Walltime, pilotWalltime),
		defaulted("idle_timeout", &p.IdleTimeout, usual.IdleTimeout, idleTimeout),
		one("queue", &p.Queue, queueName),
		defaulted("policy", &p.Policy, usual.Policy, oneOf("policy", Demand, Greedy)),
		one("scratch", &p.Scratch, nodePath),
		one("listen", &p.Listen, relayAddress),
	}
}

// pilotSection is a mapping, or a mere yes or no. The key alone is a yes.
func pilotSection(key string, variable **Pilots) field {
	f := field{key: key, mayBeBare: true, read: func(d *decoder, n *yaml.Node) {
		p, wanted := DefaultPilots(), true
		if n.Kind != yaml.ScalarNode {
			d.record(n, key, p.fields())
		} else if !isBare(n) {
			wanted, _ = scalar(d, n, key, pilotsWanted)
		}
		if wanted {
			*variable = &p
		}
	}}
	if p := *variable; p != nil {
		if f.written = section(key, p.fields()...).written; f.written == nil {
			f.written = scalarNode(true)
		}
	}
	return f
}

func (d *decoder) checkPilots(s Site, entries map[string]entry) {
	if s.Pilots == nil || s.Pilots.Queue == "" || len(s.Queues) == 0 || slices.Contains(s.Queues, s.Pilots.Queue) {
		return
	}
	at := lookup(entries["pilots"].value, "queue").key
	if at == nil { // it was merged in
		at = entries["pilots"].key
	}
	d.reportf(at, "queue: %q is not among the site's queues; %s", s.Pilots.Queue, choices(s.Pilots.Queue, s.Queues))
}

func pilotsWanted(text string) (bool, error) {
	wanted, err := boolean(text)
	if err != nil {
		return false, fmt.Errorf("%w, or settings like {max: 20, cores: 8}", err)
	}
	return wanted, nil
}

// pilotWalltime refuses a bare number: templates count seconds, and batch systems minutes.
func pilotWalltime(text string) (job.Seconds, error) {
	limit, err := job.ParseDuration(text)
	switch {
	case err != nil || limit == 0:
		return 0, err
	case isNumber(text):
		return 0, fmt.Errorf("%q has no unit; write it like 30m, 4h or 4:00:00", text)
	case limit.Duration() < time.Minute:
		return 0, fmt.Errorf("%q is too short for a pilot; write at least 1m", text)
	}
	return limit, nil
}

func idleTimeout(text string) (time.Duration, error) {
	d, err := span(text)
	if err != nil || d < time.Second {
		return 0, fmt.Errorf("%q is not a span of time of a second or more; write it like 90s or 10m", text)
	}
	return d, nil
}

func queueName(text string) (string, error) {
	if strings.ContainsAny(text, " \t,") {
		return "", fmt.Errorf("%q is more than one queue; name one, or remove the key for the first that fits", text)
	}
	return oneLine(text)
}

var (
	nodePathPattern = regexp.MustCompile(`^(/|\$[A-Za-z_]|\$\{[A-Za-z_]\w*\})`)
	hostPattern     = regexp.MustCompile(`^\w[\w.-]*$`)
)

// nodePath is a path on a compute node, which expands its variables.
func nodePath(text string) (string, error) {
	if !nodePathPattern.MatchString(text) {
		return "", fmt.Errorf("%q is not an absolute path; start it with /, or with a variable like $TMPDIR", text)
	}
	return oneLine(text)
}

// relayAddress takes no word for a host that was likely meant as a port, or as a yes or no.
func relayAddress(text string) (string, error) {
	if strings.EqualFold(text, "none") {
		return "none", nil
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = text, "0"
	}
	_, badPort := strconv.ParseUint(port, 10, 16)
	_, notIP := netip.ParseAddr(host)
	_, notBoolean := boolean(host)
	named := hostPattern.MatchString(host) && strings.Trim(host, "0123456789.") != "" && notBoolean != nil
	if badPort != nil || notIP != nil && !named && host != "" {
		return "", fmt.Errorf("%q is not an address; write it like login1-ib, 10.0.0.1:6726 or :6726, or none to use files alone", text)
	}
	return oneLine(text)
}
