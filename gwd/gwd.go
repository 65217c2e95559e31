// Package gwd owns the daemon: the loop that feeds the engine, stores what it
// decides and then has the drivers act on it, and the HTTP API in front of that.
//
// It is a part of the gw program, not an API; programs use package client.
package gwd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad"
	"github.com/gridwright/gridwright/mad/info"
)

// Options configure a daemon.
type Options struct {
	Home home.Dir
	// Console, if set, gets the log as well.
	Console io.Writer
	// Reload has the configuration read again at each signal.
	Reload <-chan os.Signal
}

type daemon struct {
	home      home.Dir
	owner     engine.Owner
	startedAt time.Time
	log       *logger
	drivers   drivers
	sources   *info.Set
	inbox     *inbox
	stop      context.CancelFunc
	// retention brings the latest setting to [daemon.keepUp].
	retention chan job.Seconds
	// sweeping is held by the one goroutine that clears up after purges, and for
	// reading by backups.
	sweeping sync.RWMutex

	// The rest belongs to the loop.
	store   *store.Store
	engine  *engine.Engine
	hosts   hosts
	presets []config.Preset
	// changed holds the jobs that the last step changed, while the watchers run.
	changed  []engine.Span
	watchers map[*call]struct{}
	// The rows and the request keys of the submissions that are not stored yet.
	newRows map[job.ID]store.Rows
	newKeys map[string]job.ID
}

func newDaemon(dir home.Dir, log *logger) *daemon {
	return &daemon{
		home:      dir,
		owner:     currentUser(),
		startedAt: time.Now(),
		log:       log,
		inbox:     newInbox(),
		retention: make(chan job.Seconds, 1),
		hosts:     hosts{described: map[string]*host.Host{}},
		watchers:  map[*call]struct{}{},
		newRows:   map[job.ID]store.Rows{},
		newKeys:   map[string]job.ID{},
	}
}

// Run runs a daemon until ctx ends or a client stops it.
//
// If the store fails, Run returns at once and leaves its socket, as a crash would.
// The next client starts a daemon that knows exactly what was stored.
func Run(ctx context.Context, o Options) (err error) {
	if err := o.Home.Create(); err != nil {
		return err
	}
	cfg, err := config.Load(o.Home.Config())
	if err != nil {
		return err
	}
	release, err := claim(ctx, o.Home)
	if err != nil {
		return err
	}
	defer release()

	d := newDaemon(o.Home, newLogger(o.Home.Log(), o.Console, cfg.Log))
	defer d.log.close()
	ctx, d.stop = context.WithCancel(ctx)
	defer d.stop()
	if err := d.run(ctx, cfg, o.Reload); err != nil {
		d.log.Error("daemon failed", "error", err)
		return err
	}
	d.log.Info("daemon stopped")
	return nil
}

func (d *daemon) run(ctx context.Context, cfg config.Config, reload <-chan os.Signal) (err error) {
	if d.store, err = store.Open(d.home.Store()); err != nil {
		return advise(err)
	}
	defer func() { err = errors.Join(err, d.store.Close()) }()
	set, err := mad.Open(ctx, mad.Options{Dir: string(d.home), Instance: d.store.Instance(), Emit: d.inbox.emit, Log: d.log.Logger})
	if err != nil {
		return err
	}
	defer set.Close()
	d.drivers = set
	if err := d.recover(time.Now()); err != nil {
		return advise(fmt.Errorf("read the store %s: %w", d.home.Store(), err))
	}
	d.sources = info.NewSet(info.Options{Dir: filepath.Join(string(d.home), "sources"), Emit: d.inbox.emitView, Log: d.log.Logger})
	defer d.sources.Close()
	d.recallSources(cfg.Sources)
	d.configure(time.Now(), cfg)
	d.watchSources(cfg.Sources)

	listener, err := home.Listen(ctx, d.home.Socket())
	if err != nil {
		return fmt.Errorf("listen on %s: %w", d.home.Socket(), err)
	}
	server := d.newServer()
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			d.log.Error("serve", "error", err)
			d.stop()
		}
	}()
	go d.reloadOn(ctx, reload)
	var upkeep sync.WaitGroup
	upkeep.Go(func() { d.keepUp(ctx) })
	defer func() { d.stop(); upkeep.Wait() }()
	d.log.Info("daemon started", "pid", os.Getpid(), "sites", len(cfg.Sites), "unfinished", d.engine.Unfinished())

	if err = d.loop(ctx); err == nil {
		err = os.Remove(d.home.Socket())
	}
	d.dismissCallers()
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), 200*time.Millisecond)
	defer cancel()
	if server.Shutdown(patience) != nil {
		_ = server.Close() // the rest are streams, whose clients resume
	}
	return err
}

func currentUser() engine.Owner {
	owner := engine.Owner{UID: os.Getuid(), Name: strconv.Itoa(os.Getuid())}
	if u, err := user.Current(); err == nil {
		owner.Name = u.Username
	}
	return owner
}

func (d *daemon) reloadOn(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case <-signals:
			if err := d.reload(ctx); err != nil {
				d.log.LogAttrs(ctx, slog.LevelError, "reload refused", slog.Any("error", err))
			}
		case <-ctx.Done():
			return
		}
	}
}
