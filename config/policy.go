package config

import (
	"time"

	"go.yaml.in/yaml/v3"
)

// Policy holds the weights and spans by which jobs and sites are put in order.
type Policy struct {
	Jobs  JobWeights
	Sites SiteWeights
	// ShareHalfLife is the time after which used core-time counts half.
	ShareHalfLife time.Duration
	// DeadlineHalfLife is the time before a deadline at which its part is half.
	DeadlineHalfLife time.Duration
	// UsageWindow is how long a site's past speed and failures are remembered, and
	// UsageRatio the part that the latest job has in its speed.
	UsageWindow time.Duration
	UsageRatio  float64
	// MaxBan is the longest that a failing site is passed over. 0 turns bans off.
	MaxBan time.Duration
	// Learning has decisions go by the queues' histories, which are kept in any case.
	Learning bool
}

// JobWeights weigh the policies that choose the next job.
type JobWeights struct{ Priority, Share, Waiting, Deadline float64 }

// SiteWeights weigh the policies that choose a job's site.
type SiteWeights struct{ Priority, Rank, Usage, Failures float64 }

// DefaultPolicy returns the policy of a file that sets none.
func DefaultPolicy() Policy {
	const day = 24 * time.Hour
	return Policy{
		Jobs:          JobWeights{Priority: 1, Share: 1, Deadline: 0.1},
		Sites:         SiteWeights{Priority: 1, Rank: 1},
		ShareHalfLife: 2 * day, DeadlineHalfLife: day,
		UsageWindow: 3 * day, UsageRatio: 0.25,
		MaxBan: time.Hour, Learning: true,
	}
}

// fields writes the keys that differ from their defaults.
func (p *Policy) fields() []field {
	usual, weight := DefaultPolicy(), decimalUpTo(1_000_000)
	return []field{
		section("job_weights",
			defaulted("priority", &p.Jobs.Priority, usual.Jobs.Priority, weight),
			defaulted("share", &p.Jobs.Share, usual.Jobs.Share, weight),
			defaulted("waiting", &p.Jobs.Waiting, usual.Jobs.Waiting, weight),
			defaulted("deadline", &p.Jobs.Deadline, usual.Jobs.Deadline, weight)),
		section("site_weights",
			defaulted("priority", &p.Sites.Priority, usual.Sites.Priority, weight),
			defaulted("rank", &p.Sites.Rank, usual.Sites.Rank, weight),
			defaulted("usage", &p.Sites.Usage, usual.Sites.Usage, weight),
			defaulted("failures", &p.Sites.Failures, usual.Sites.Failures, weight)),
		defaulted("share_half_life", &p.ShareHalfLife, usual.ShareHalfLife, duration),
		defaulted("deadline_half_life", &p.DeadlineHalfLife, usual.DeadlineHalfLife, duration),
		defaulted("usage_window", &p.UsageWindow, usual.UsageWindow, duration),
		defaulted("usage_ratio", &p.UsageRatio, usual.UsageRatio, decimalUpTo(1)),
		defaulted("max_ban", &p.MaxBan, usual.MaxBan, durationOr("no bans")),
		defaulted("learning", &p.Learning, usual.Learning, boolean),
	}
}

func (d *decoder) policy(n *yaml.Node) Policy {
	p := DefaultPolicy()
	d.record(n, "policy", p.fields())
	return p
}
