package sim

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/gridwright/gridwright/internal/format/yamltree"
	"github.com/gridwright/gridwright/internal/host"
)

var language = &yamltree.Language{Noun: "scenario", Needs: "sites", Manual: "docs/simulator.md"}

// A reader fills a [Scenario].
type reader struct {
	yamltree.Reader
	// dir is where relative paths start.
	dir string
	// traces holds those read so far, by path, since many sites may name one.
	traces map[string]Trace
	// jobs counts those of all steps so far.
	jobs     int
	warnings []string
}

// Read reads the scenario at path, beside which lie the traces that it names. A mistake in
// any of them is a [*format.Error].
func Read(path string, in io.Reader) (*Scenario, error) {
	root, err := language.Decode(path, in)
	if err != nil {
		return nil, err
	}
	r := &reader{Reader: language.Reader(path), dir: filepath.Dir(path), traces: map[string]Trace{}}
	s, usual := newScenario(), NewSite()
	s.Name = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	err = r.record(root, "a scenario",
		one("name", &s.Name, anyText),
		one("mhz", &s.MHz, clock),
		nested("every_site", func(n *yaml.Node) error { return r.record(n, "every_site", r.siteFields(&usual)...) }),
		required(nested("sites", func(n *yaml.Node) (err error) { s.Sites, err = r.sites(n, usual); return err })),
		required(nested("steps", func(n *yaml.Node) (err error) { s.Steps, err = r.steps(n); return err })),
		nested("warm_up", func(n *yaml.Node) (err error) { s.WarmUp, err = r.warmUp(n, s.Steps); return err }),
		one("tick", &s.Tick, s.parseTick),
	)
	if err != nil {
		return nil, err
	}
	s.Warnings = r.warnings
	return &s, nil
}

// parseTick takes a scenario that has its steps. Times are only seen at ticks, so a long one
// would round the runs away.
func (s *Scenario) parseTick(text string) (time.Duration, error) {
	tick, err := span(0, time.Hour)(text)
	if err != nil {
		return 0, err
	}
	shortest := slices.MinFunc(slices.Concat(s.Steps, cmp.Or(s.WarmUp, &WarmUp{}).Steps), func(a, b Step) int { return cmp.Compare(a.Run, b.Run) })
	if most := max(shortest.Run/10, shortestTick); tick > most {
		return 0, fmt.Errorf("%s is too coarse for step %s, which runs for %s; write at most %s, or remove the key", text, shortest.Name, shortest.Run, most)
	}
	return tick, nil
}

func (r *reader) sites(list *yaml.Node, usual Site) (sites []Site, err error) {
	lines, cores := map[string]int{}, 0
	for _, n := range yamltree.Items(list) {
		s := usual
		if err := r.record(n, "a site", append(r.siteFields(&s), required(one("name", &s.Name, siteName)))...); err != nil {
			return nil, err
		}
		switch cores += s.Count * s.Cores; {
		case s.Cores == 0:
			return nil, r.Errorf(n, "site %s needs cores:", s.Name)
		case len(lines)+s.Count > MaxSites || cores > MaxCores:
			return nil, r.Errorf(n, "with %s the grid is past the limit of %d sites or %d cores", s.Name, MaxSites, MaxCores)
		}
		if err := s.Load.check(s.Cores); err != nil {
			return nil, r.Errorf(n, "site %s: %v", s.Name, err)
		}
		for i := range s.Count {
			name := s.Name
			if s.Count > 1 {
				name = fmt.Sprintf("%s-%d", s.Name, i+1)
			}
			if first, taken := lines[name]; taken {
				return nil, r.Errorf(n, "a site called %s is also on line %d; rename one", name, first)
			}
			lines[name] = n.Line
		}
		sites = append(sites, s)
	}
	if len(sites) == 0 {
		return nil, r.Errorf(list, "there is no site; list some, as in - {name: alpha, cores: 64}")
	}
	return sites, nil
}

// siteFields returns those that both a site and every_site take.
func (r *reader) siteFields(s *Site) []field {
	return []field{
		one("cores", &s.Cores, whole(1, 1_000_000)),
		one("count", &s.Count, whole(1, MaxSites)),
		one("vary", &s.Vary, spread),
		one("mhz", &s.MHz, clock),
		one("true_mhz", &s.TrueMHz, orZero(clock)),
		nested("load", func(n *yaml.Node) error { return r.load(n, &s.Load) }),
		one("wait", &s.Wait, span(0, MaxSpan)),
		one("wait_spread", &s.WaitSpread, spread),
		one("never", &s.Never, decimal(0, 0.9)),
		one("drop_after", &s.DropAfter, span(time.Second, MaxSpan)),
		one("failures", &s.Failures, decimal(0, 0.9)),
		one("outage_every", &s.OutageEvery, orZero(span(time.Minute, MaxSpan))),
		one("outage_lasts", &s.OutageLasts, span(time.Second, MaxSpan)),
		one("poll_interval", &s.PollInterval, span(time.Second, time.Hour)),
		one("stale", &s.Stale, span(0, MaxSpan)),
		one("round_trip", &s.RoundTrip, span(0, time.Minute)),
		one("bandwidth", &s.Bandwidth, rate),
		one("max_jobs", &s.MaxJobs, whole(0, MaxJobs)),
		one("max_queued", &s.MaxQueued, whole(0, MaxJobs)),
		nested("pilots", func(n *yaml.Node) (err error) { s.Pilots, err = r.pilots(n, s.Pilots); return err }),
	}
}

// load reads over that of every_site. A trace takes the place of a random load, and the reverse.
func (r *reader) load(n *yaml.Node, l *Load) error {
	var trace Trace
	err := r.record(n, "load",
		one("use", &l.Use, decimal(0, 0.99)),
		one("run", &l.Run, span(time.Second, 7*24*time.Hour)),
		one("spread", &l.Spread, decimal(0, 2)),
		one("cores", &l.Cores, whole(1, 1_000_000)),
		one("burst", &l.Burst, decimal(1, 10_000)),
		one("trace", &trace, r.trace),
	)
	if l.Trace = trace; err != nil || trace == nil {
		return err
	}
	for key := range yamltree.Entries(n) {
		if yamltree.Keyword(key) != "trace" {
			return r.Errorf(key, "a load comes from a trace or at random; remove %s or trace", key.Value)
		}
	}
	l.Use = 0
	return nil
}

// pilots reads over those of every_site, if it has any. As in the configuration, true stands
// for no keys, and false for no pilots.
func (r *reader) pilots(n *yaml.Node, usual *Pilots) (*Pilots, error) {
	p := *cmp.Or(usual, new(NewPilots()))
	if n.Kind == yaml.ScalarNode && !yamltree.IsEmpty(n) {
		var wanted bool
		if n.Decode(&wanted) != nil {
			return nil, r.Errorf(n, "pilots is true, false or a map, as in {max: 20}")
		}
		if !wanted {
			return nil, nil
		}
		return &p, nil
	}
	err := r.record(n, "pilots",
		one("max", &p.Max, whole(1, 10_000)),
		one("cores", &p.Cores, whole(1, 65_536)),
		one("walltime", &p.Walltime, span(time.Minute, MaxSpan)),
		one("idle_timeout", &p.IdleTimeout, span(time.Second, MaxSpan)),
		one("policy", &p.Greedy, func(text string) (bool, error) {
			policy, err := oneOf("demand", "greedy")(text)
			return policy == "greedy", err
		}),
	)
	return &p, err
}

func (r *reader) steps(list *yaml.Node) (steps []Step, err error) {
	for i, n := range yamltree.Items(list) {
		s := newStep()
		s.Name = fmt.Sprintf("step-%d", i+1)
		if err := r.record(n, "a step", r.stepFields(&s)...); err != nil {
			return nil, err
		}
		if i > 0 && s.After == AfterEach && s.Count != steps[i-1].Count {
			return nil, r.Errorf(n, "after: each pairs this step's %d jobs with the %d of the step before; give both one count", s.Count, steps[i-1].Count)
		}
		if err := r.countJobs(n, s); err != nil {
			return nil, err
		}
		steps = append(steps, s)
	}
	if len(steps) == 0 {
		return nil, r.Errorf(list, "there is no step; list some, as in - {count: 50, run: 9m}")
	}
	return steps, nil
}

func (r *reader) countJobs(at *yaml.Node, steps ...Step) error {
	for _, s := range steps {
		r.jobs += s.Count
	}
	if r.jobs > MaxJobs {
		return r.Errorf(at, "with this the scenario has %d jobs, and the limit is %d", r.jobs, MaxJobs)
	}
	return nil
}

func (r *reader) stepFields(s *Step) []field {
	fields := slices.Concat([]field{
		required(one("run", &s.Run, span(time.Millisecond, MaxSpan))),
		one("name", &s.Name, anyText),
		one("count", &s.Count, whole(1, MaxJobs)),
		one("spread", &s.Spread, spread),
		one("input", &s.Input, size),
		one("shared", &s.Shared, size),
		one("output", &s.Output, size),
		one("after", &s.After, oneOf(AfterAll, AfterEach, AfterNone)),
	}, keysFields(&s.Keys))
	for _, policy := range Policies() {
		fields = append(fields, nested(string(policy), func(n *yaml.Node) error {
			var keys Keys
			err := r.record(n, string(policy), keysFields(&keys)...)
			if s.Under == nil {
				s.Under = map[Policy]Keys{}
			}
			s.Under[policy] = keys
			return err
		}))
	}
	return fields
}

func keysFields(k *Keys) []field {
	return []field{
		one("rank", &k.Rank, compiles(host.CompileRank)),
		one("requirements", &k.Requirements, compiles(host.CompileRequirements)),
		one("suspension_timeout", &k.SuspensionTimeout, optional(span(0, MaxSpan))),
	}
}

func (r *reader) warmUp(n *yaml.Node, own []Step) (*WarmUp, error) {
	var w WarmUp
	err := r.record(n, "warm_up",
		one("gap", &w.Gap, span(0, MaxSpan)),
		nested("steps", func(n *yaml.Node) (err error) { w.Steps, err = r.steps(n); return err }),
	)
	if err == nil && w.Steps == nil {
		w.Steps, err = own, r.countJobs(n, own...)
	}
	return &w, err
}

// ParsePolicy returns the policy that has a name.
func ParsePolicy(name string) (Policy, error) { return oneOf(Policies()...)(name) }
