package gwd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/gwd/internal/audit"
	"github.com/gridwright/gridwright/gwd/internal/hook"
	"github.com/gridwright/gridwright/internal/job"
)

func (d *daemon) reloadOn(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case <-signals:
			err := d.reload(ctx)
			d.record(audit.Entry{Via: audit.Signal, Action: "reload"}, err)
			if err != nil {
				d.log.Error("reload refused", "error", err)
			}
		case <-ctx.Done():
			return
		}
	}
}

func (d *daemon) reload(ctx context.Context) error {
	cfg, err := d.loadConfig()
	if err != nil {
		return invalid(err)
	}
	if err := d.remote.configure(ctx, cfg.Remote); errors.Is(err, errStopping) {
		return err
	} else if err != nil {
		return invalid(err)
	}
	d.accounts.Forget()
	defer poke(d.review)
	defer d.examine(ctx, cfg)
	return d.change(ctx, func(now time.Time) error {
		d.configure(now, cfg)
		d.watchSources(cfg.Sources)
		d.log.Info("configuration reloaded", "sites", len(cfg.Sites))
		return nil
	})
}

// loadConfig reads the configuration for a reload. A shared daemon takes only a file that
// it would start with, and does not take the loss of one for leave to serve everybody.
func (d *daemon) loadConfig() (config.Config, error) {
	if d.shared {
		if err := d.home.CheckConfig(); errors.Is(err, fs.ErrNotExist) && d.hadConfig.Load() {
			return config.Config{}, fmt.Errorf("%s is gone; put it back, or for the defaults make an empty one", d.home.Config())
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return config.Config{}, err
		}
	}
	return config.Load(d.home.Config())
}

// configure gives the scheduler and the drivers each their part of cfg.
func (d *daemon) configure(now time.Time, cfg config.Config) {
	d.settings.Store(&cfg)
	d.engine.SetPolicy(now, jobPolicy(cfg.Policy), sitePolicy(cfg.Policy))
	d.hosts.configure(cfg)
	d.muster(now, true)
	d.engine.SetLostAfter(cfg.Migration.LostAfter)
	replace(d.retention, job.Seconds(cfg.Retention/time.Second))
	d.log.configure(cfg.Log)
	d.hook.Configure(hook.Command{Words: cfg.Hooks.OnEnd, Timeout: cfg.Hooks.Timeout})
}
