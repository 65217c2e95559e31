package gwd

import (
	"time"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/gwd/internal/roster"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad"
	"github.com/gridwright/gridwright/scheduler"
)

// The functions here turn the configuration into the terms of the scheduler and the drivers,
// neither of which imports it.

func jobPolicy(p config.Policy) scheduler.JobPolicy {
	return scheduler.JobPolicy{Weights: scheduler.JobScore(p.Jobs), ShareHalfLife: p.ShareHalfLife, DeadlineHalfLife: p.DeadlineHalfLife}
}

func sitePolicy(p config.Policy) scheduler.SitePolicy {
	return scheduler.SitePolicy{
		Weights: scheduler.SiteScore(p.Sites), Window: p.UsageWindow, Ratio: p.UsageRatio, MaxBan: p.MaxBan, Learning: p.Learning,
	}
}

func userTerms(t config.Terms) engine.Terms {
	seconds := func(hours *float64) *float64 {
		if hours == nil {
			return nil
		}
		return new(*hours * time.Hour.Seconds())
	}
	return engine.Terms{
		Share: t.Share, Priority: t.Priority, MaxRunning: t.MaxRunning, MaxQueued: t.MaxQueued,
		Budget: engine.Budget{Cores: seconds(t.CoreHours), GPUs: seconds(t.GPUHours), Period: t.BudgetPeriod},
	}
}

// memberFor returns a host as one user may reach it.
func (c *caller) memberFor(m roster.Member) (roster.Member, config.Access) {
	access, allowed := c.terms.Access(m.Name)
	switch {
	case m.Unreachable != "":
	case !c.terms.Submit:
		m.Unreachable = c.whyBarred()
	case !allowed:
		m.Unreachable = "it is not among the sites that config.yaml opens to " + c.Name
	case m.Priority == 0:
		m.Unreachable = "its priority is 0"
	case c.owner.Shared:
		m.Site = m.Apart(c.Name, access)
	default:
		m.Site = m.For(c.Name, access)
	}
	return m, access
}

func batchSystem(s config.Site) string {
	if s.Driver == config.Local || s.Driver == config.SSH {
		return ""
	}
	return string(s.Driver)
}

func termsOf(s roster.Member, a config.Access) scheduler.Terms {
	t := scheduler.Terms{
		Name: s.Name, Batch: batchSystem(s.Site) != "" || s.Unreachable != "", Unreachable: s.Unreachable,
		MaxJobs: s.JobCap(), MaxQueued: s.MaxQueued, SharedPaths: s.SharedPaths, Carried: s.CarriesFiles(),
		OwnJobs: a.MaxJobs, OwnQueued: a.MaxQueued, Priority: s.Priority, Pilots: pilotTerms(s.Pilots),
	}
	if s.SSH == "" && !s.CarriesFiles() && len(t.SharedPaths) == 0 {
		t.SharedPaths = []string{"/"}
	}
	return t
}

func pilotTerms(p *config.Pilots) scheduler.PilotTerms {
	if p == nil {
		return scheduler.PilotTerms{}
	}
	return scheduler.PilotTerms{Max: p.Max, Queue: p.Queue, Shape: p.Shape, Greedy: p.Policy == config.Greedy}
}

func driverOf(s roster.Member, m config.Migration) mad.Site {
	site := mad.Site{SSH: s.SSH, SSHOptions: s.SSHOptions, ManualLogin: s.ManualLogin, Workdir: s.Workdir, Settings: mad.Settings{
		Site:            s.Name,
		Batch:           batchSystem(s.Site),
		Endpoint:        s.Endpoint,
		GridFTP:         s.GridFTP,
		Slots:           s.Slots,
		Queues:          s.Queues,
		SubmitOptions:   s.SubmitOptions,
		DropDirectives:  s.DropDirectives,
		FileTransfer:    s.FileTransfer,
		Reservation:     s.Reservation,
		External:        mad.External{Execution: mad.MAD(s.Execution), Transfer: mad.MAD(s.Transfer), Format: s.JobFormat},
		ToolEnv:         s.Env,
		Setup:           s.Setup,
		MPILauncher:     s.MPILauncher,
		PollInterval:    s.PollInterval,
		HoldTimeout:     s.HoldTimeout,
		MonitorInterval: m.MonitorInterval,
		CacheAge:        s.CacheAge,
	}}
	site.OnDemand = s.Found && s.Endpoint != ""
	site.Discovered = site.OnDemand && !s.Named
	// A pilot started by hand must not open a port that no configuration has asked for.
	site.Pilots.Listen = "127.0.0.1"
	if p := s.Pilots; p != nil {
		site.Pilots = mad.PilotSettings{Max: p.Max, IdleTimeout: p.IdleTimeout, Scratch: p.Scratch, Listen: p.Listen}
	}
	for _, a := range s.Attributes {
		site.Overrides = append(site.Overrides, mad.Override{Queue: a.Queue, Name: a.Name, Value: host.ParseValue(a.Value)})
	}
	if dir, err := mad.Builds(); err == nil && (site.ByRemote() || s.Endpoint != "") {
		site.External.Builds = dir
	}
	return site.WithShell()
}
