package gwd

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/gwd/internal/roster"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad"
	"github.com/gridwright/gridwright/scheduler"
)

func (d *daemon) reload(ctx context.Context) error {
	cfg, err := config.Load(d.home.Config())
	if err != nil {
		return invalid(err)
	}
	return d.change(ctx, func(now time.Time) error {
		d.configure(now, cfg)
		d.watchSources(cfg.Sources)
		d.log.Info("configuration reloaded", "sites", len(cfg.Sites))
		return nil
	})
}

// configure gives the scheduler and the drivers each their part of cfg.
func (d *daemon) configure(now time.Time, cfg config.Config) {
	d.presets = cfg.Presets
	d.hosts.configure(cfg)
	d.muster(now, true)
	d.engine.Grid().ExpectHosts(now, d.hosts.awaitsSource())
	d.engine.SetLostAfter(cfg.Migration.LostAfter)
	replace(d.retention, job.Seconds(cfg.Retention/time.Second))
	d.log.configure(cfg.Log)
}

func batchSystem(s config.Site) string {
	if s.Driver == config.Local || s.Driver == config.SSH {
		return ""
	}
	return string(s.Driver)
}

func termsOf(s roster.Member) scheduler.Terms {
	t := scheduler.Terms{
		Name: s.Name, Batch: batchSystem(s.Site) != "" || s.Unreachable != "", Unreachable: s.Unreachable,
		MaxJobs: s.JobCap(), MaxQueued: s.MaxQueued, SharedPaths: s.SharedPaths,
	}
	if s.SSH == "" && s.Driver != config.External && len(t.SharedPaths) == 0 {
		t.SharedPaths = []string{"/"}
	}
	return t
}

func driverOf(s config.Site, m config.Migration) mad.Site {
	site := mad.Site{SSH: s.SSH, SSHOptions: s.SSHOptions, ManualLogin: s.ManualLogin, Workdir: s.Workdir, Settings: mad.Settings{
		Site:            s.Name,
		Batch:           batchSystem(s),
		Slots:           s.Slots,
		Queues:          s.Queues,
		SubmitOptions:   s.SubmitOptions,
		DropDirectives:  s.DropDirectives,
		External:        mad.External{Execution: mad.MAD(s.Execution), Transfer: mad.MAD(s.Transfer), Format: s.JobFormat},
		Setup:           s.Setup,
		MPILauncher:     s.MPILauncher,
		PollInterval:    s.PollInterval,
		MonitorInterval: m.MonitorInterval,
		CacheAge:        s.CacheAge,
	}}
	for _, a := range s.Attributes {
		site.Overrides = append(site.Overrides, mad.Override{Queue: a.Queue, Name: a.Name, Value: host.ParseValue(a.Value)})
	}
	if self, err := os.Executable(); err == nil && s.Driver == config.External {
		site.External.Builds = filepath.Dir(self)
	}
	// On this machine the agent finds the sbatch, the cluster and the GPUs that the
	// user's own shell would.
	if s.SSH == "" {
		site.ToolPath = os.Getenv("PATH")
		name := "CUDA_VISIBLE_DEVICES"
		if s.Driver == config.Slurm {
			name = "SLURM_CONF"
		}
		if value, ok := os.LookupEnv(name); ok {
			site.ToolEnv = []string{name + "=" + value}
		}
	}
	site.ToolEnv = append(site.ToolEnv, s.Env...)
	return site
}
