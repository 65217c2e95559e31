// Package sim owns the simulated grid: scenarios, the sites that they describe, and the
// comparison of policies on them.
//
// A run drives the real engine on a virtual clock. The engine is told only what a daemon
// would hear: reports of its attempts and pilots, and descriptions of sites that are as old as
// the scenario says. The same scenario, policy and seed give the same result, and at one seed
// all policies meet the same other users, the same outages and the same work.
//
// [Read] makes a [Scenario] of a file, [Run] plays it under one policy, and [Compare] under
// several. The events that a run is made of are in world.go.
package sim

import "time"

// A Policy is a way to schedule.
type Policy string

// The policies.
const (
	// Eager binds each job to a site at once, and moves it only if it fails there.
	Eager Policy = "eager"
	// Lazy keeps jobs until a site has room, and moves those that wait too long.
	Lazy Policy = "lazy"
	// Learned is Lazy that goes by the queues' histories.
	Learned Policy = "learned"
)

// Policies lists them all, from the simplest on.
func Policies() []Policy { return []Policy{Eager, Lazy, Learned} }

// The limits of a scenario's size. Sites and cores count after [Site.Count], and jobs over
// the steps and the warm-up.
const (
	MaxSites = 10_000
	MaxCores = 10_000_000
	MaxJobs  = 10_000_000
	// MaxSpan bounds every duration.
	MaxSpan = 365 * 24 * time.Hour
)

// A Scenario is a grid and one user's work on it.
//
// Each field's comment begins with its key. A default other than zero is what the type's
// New function gives. Durations lie between 0 and [MaxSpan]. A spread, from 0 to 3, is the
// standard deviation of a logarithm: with 1, a third of the values are off by over e times.
type Scenario struct {
	// name, by default that of the file.
	Name string
	// mhz: the clock at which steps take their run times. 3000; from 100 to 100,000.
	MHz float64
	// tick: the least time between two steps of the daemon. Up to 1h and a tenth of any run; with 0
	// it is a tenth of the shortest poll_interval, or a hundredth of the shortest run if that is less.
	Tick time.Duration
	// sites: at least one. The keys under every_site are the defaults of each.
	Sites []Site
	// steps: at least one. All are submitted at once.
	Steps []Step
	// warm_up, or nil.
	WarmUp *WarmUp

	// Warnings has no key. It says what [Read] passed over.
	Warnings []string
}

// newScenario returns a scenario with the defaults.
func newScenario() Scenario { return Scenario{MHz: 3000} }

// A Site is a cluster with one batch queue, which starts jobs in order of arrival.
type Site struct {
	// name: required and unique; letters, digits, '.', '_' and '-'.
	Name string
	// count: so many sites, named NAME-1 and on if above 1. 1; from 1 to [MaxSites].
	Count int
	// vary: the spread among those, by which they differ in size, clock, load, wait and network.
	Vary float64

	// cores: required; from 1 to 1,000,000.
	Cores int
	// mhz: the advertised CPU_MHZ. 3000; from 100 to 100,000.
	MHz float64
	// true_mhz: the clock by which jobs run. 0 is as advertised; or from 100 to 100,000.
	TrueMHz float64

	// load: the other users.
	Load Load
	// wait: the median time that a job takes to reach the queue, and wait_spread its spread.
	Wait       time.Duration
	WaitSpread float64
	// never: the share of jobs that never start, from 0 to 0.9. The site fails each after
	// drop_after. 1h; at least 1s.
	Never     float64
	DropAfter time.Duration
	// failures: the share of jobs that the site fails somewhere in their run, from 0 to 0.9.
	Failures float64
	// outage_every: the mean time between outages; 0 is none, or else at least 1m.
	// outage_lasts: their mean length. 1h; at least 1s. Jobs run on, out of the daemon's reach.
	OutageEvery, OutageLasts time.Duration

	// poll_interval: the time between the site's reports. 10s; from 1s to 1h.
	PollInterval time.Duration
	// stale: the time between updates of the idle cores that it advertises. 0 is at each report.
	Stale time.Duration
	// round_trip: 20ms; up to 1m.
	RoundTrip time.Duration
	// bandwidth: bytes a second for each transfer, written as a size. 10MB; at least 1KB.
	Bandwidth int64

	// max_jobs and max_queued are the daemon's settings: 200 and 10. 0 is no cap.
	MaxJobs, MaxQueued int
	// pilots, or nil.
	Pilots *Pilots
}

// NewSite returns a site with the defaults.
func NewSite() Site {
	return Site{
		Count: 1, MHz: 3000, Load: Load{Run: time.Hour, Spread: 1, Cores: 1, Burst: 1},
		DropAfter: time.Hour, OutageLasts: time.Hour,
		PollInterval: 10 * time.Second, RoundTrip: 20 * time.Millisecond, Bandwidth: 10 << 20,
		MaxJobs: 200, MaxQueued: 10,
	}
}

// A Load is other users' jobs. They come at random, or as a trace has them.
type Load struct {
	// use: the share of the cores that they keep busy, from 0 to 0.99.
	Use float64
	// run: their mean run time. 1h; from 1s to 7 days. spread: its spread. 1; up to 2.
	Run    time.Duration
	Spread float64
	// cores: what each takes, or all that the site has. 1; from 1 to 1,000,000.
	Cores int
	// burst: how many come together, on average. 1; from 1 to 10,000.
	Burst float64
	// trace: a file in the Standard Workload Format, relative to the scenario. It excludes the
	// other keys.
	Trace Trace
}

// A Trace is recorded jobs in order of submission. It repeats, and the seed picks the point
// at which a run joins it.
type Trace []TraceJob

// A TraceJob is one job of a [Trace]. One that is wider than its site takes all the cores.
type TraceJob struct {
	// Submit counts from the start of the trace.
	Submit, Run time.Duration
	Cores       int
}

// Pilots are the daemon's settings for a site's pilots.
type Pilots struct {
	// max: 10; from 1 to 10,000.
	Max int
	// cores: 8; from 1 to 65,536. A site that has fewer gives all.
	Cores int
	// walltime: 4h; at least 1m.
	Walltime time.Duration
	// idle_timeout: 5m; at least 1s.
	IdleTimeout time.Duration
	// policy: demand, or greedy, which sets this.
	Greedy bool
}

// NewPilots returns the default settings.
func NewPilots() Pilots {
	return Pilots{Max: 10, Cores: 8, Walltime: 4 * time.Hour, IdleTimeout: 5 * time.Minute}
}

// A Step is an array of jobs that take one core each.
type Step struct {
	// name: by default "step-1" and on. Steps of one name run the same program.
	Name string
	// count: 1; from 1 to [MaxJobs].
	Count int
	// run: the mean run time at the scenario's clock; required, at least 1ms. spread: its spread.
	Run    time.Duration
	Spread float64
	// input and output: each job's own bytes. shared: those that all read, which go to a site
	// once. Written as sizes; up to 1TB.
	Input, Shared, Output int64
	// after: what a job waits for. all; the first step waits for nothing.
	After After

	// Keys holds requirements, rank and suspension_timeout.
	Keys Keys
	// eager, lazy and learned hold the same keys, which win under that policy where they are set.
	Under map[Policy]Keys
}

// newStep returns a step with the defaults.
func newStep() Step { return Step{Count: 1, After: AfterAll} }

// After says which jobs of the step before a job waits for.
type After string

// The choices.
const (
	AfterAll  After = "all"
	AfterEach After = "each" // the one with its index; both steps must have the same count
	AfterNone After = "none"
)

// Keys are those of a job template that bear on scheduling.
type Keys struct {
	// requirements and rank: expressions.
	Requirements, Rank string
	// suspension_timeout: 0 never moves a job, and nil leaves it to the daemon. Eager ignores it.
	SuspensionTimeout *time.Duration
}

// A WarmUp is the user's earlier work, from which a daemon can learn. It runs under the same
// policy, and is left out of the figures.
type WarmUp struct {
	// steps: by default the scenario's own.
	Steps []Step
	// gap: the time from its end to the submission of the scenario's steps.
	Gap time.Duration
}
