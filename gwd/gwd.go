package gwd

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/gwd/internal/audit"
	"github.com/gridwright/gridwright/gwd/internal/hook"
	"github.com/gridwright/gridwright/gwd/internal/metrics"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/passwd"
	"github.com/gridwright/gridwright/internal/version"
	"github.com/gridwright/gridwright/mad/info"
)

// Options configure a daemon.
type Options struct {
	Home home.Dir
	// Shared has the daemon serve all of the machine's users.
	Shared bool
	// Console, if set, gets the log as well.
	Console io.Writer
	// Reload has the configuration read again at each signal.
	Reload <-chan os.Signal
	// Started, if set, is called once the daemon listens.
	Started func()
}

type daemon struct {
	home   home.Dir
	shared bool
	// self is the account that the daemon runs as.
	self      passwd.Account
	accounts  *passwd.Directory
	settings  atomic.Pointer[config.Config]
	guests    guests
	keyring   keyring
	remote    remote
	startedAt time.Time
	log       *logger
	audit     *audit.Log
	metrics   *metrics.Metrics
	hook      *hook.Runner
	sources   *info.Set
	inbox     *inbox
	stop      context.CancelFunc
	// doubts are those of [daemon.examine], which also notes whether there is a file.
	doubts    atomic.Pointer[[]string]
	hadConfig atomic.Bool
	// retention brings the latest setting to [daemon.keepUp].
	retention chan job.Seconds
	// review has [daemon.keepTenants] look at once.
	review chan struct{}
	// closing counts the drivers that are taking their leave.
	closing sync.WaitGroup
	// sweeping is held by the one goroutine that clears up after purges, and for
	// reading by backups.
	sweeping sync.RWMutex

	// The rest belongs to the loop.
	store   *store.Store
	engine  *engine.Engine
	hosts   hosts
	tenants map[job.UID]*tenant
	outages map[job.UID]outage
	// owed holds the users whose last orders may not have reached any drivers.
	owed         map[job.UID]bool
	strays       map[stray]bool
	startDrivers func(*tenant) drivers
	// ownFiles adds a personal daemon's logs and checkpoints to a backup. Only its drivers know which are in use.
	ownFiles func(*tar.Writer) error
	// caller is the one whose call is running.
	caller *caller
	// changed holds the jobs that the last step changed, while the watchers run.
	changed  []engine.Span
	watchers map[*call]struct{}
	outlooks outlooks
	// The rows, new or revised, and the request keys that are not stored yet.
	newRows map[job.ID]store.Rows
	newKeys map[string]job.ID
}

func newDaemon(dir home.Dir, log *logger) *daemon {
	d := &daemon{
		home:      dir,
		self:      passwd.Self(),
		accounts:  passwd.NewDirectory(),
		guests:    guests{byUID: map[job.UID]*guest{}},
		review:    make(chan struct{}, 1),
		startedAt: time.Now(),
		log:       log,
		audit:     audit.New(&log.audit, log.Logger),
		metrics:   metrics.New(),
		inbox:     newInbox(),
		retention: make(chan job.Seconds, 1),
		tenants:   map[job.UID]*tenant{},
		outages:   map[job.UID]outage{},
		owed:      map[job.UID]bool{},
		strays:    map[stray]bool{},
		watchers:  map[*call]struct{}{},
		newRows:   map[job.ID]store.Rows{},
		newKeys:   map[string]job.ID{},
	}
	d.hook = d.newHook()
	return d
}

// Run runs a daemon until ctx ends or a client stops it.
//
// If the store fails, Run returns at once and leaves its socket, as a crash would.
// The next client starts a daemon that knows exactly what was stored.
func Run(ctx context.Context, o Options) error {
	if err := o.prepare(); err != nil {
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

	d := newDaemon(o.Home, newLogger(o.Home, o.Console, cfg.Log))
	d.shared = o.Shared
	defer d.log.close()
	defer d.audit.Flush()
	ctx, d.stop = context.WithCancel(ctx)
	defer d.stop()
	if err := d.run(ctx, cfg, o); err != nil {
		d.log.Error("daemon failed", "error", err)
		return err
	}
	d.log.Info("daemon stopped")
	return nil
}

func (d *daemon) run(ctx context.Context, cfg config.Config, o Options) (err error) {
	if d.store, err = store.Open(d.home.Store()); err != nil {
		return advise(err)
	}
	defer func() { err = errors.Join(err, d.store.Close()) }()
	if err := d.dedicate(); err != nil {
		return err
	}
	if err := d.prepareDrivers(ctx); err != nil {
		return err
	}
	defer d.closeTenants()
	d.sources = info.NewSet(info.Options{Dir: filepath.Join(string(d.home), "sources"), Emit: d.inbox.emitView, Log: d.log.Logger})
	defer d.sources.Close()
	d.recallSources(cfg.Sources)
	if err := d.recover(time.Now(), cfg); err != nil {
		return advise(fmt.Errorf("read the store %s: %w", d.home.Store(), err))
	}
	d.watchSources(cfg.Sources)

	server := d.newServer()
	if err := d.openRemote(ctx, cfg.Remote, server.Handler); err != nil {
		return err
	}
	defer d.remote.close()
	listener, err := d.listen(ctx)
	if err != nil {
		return fmt.Errorf("listen on %s: %w", d.home.Socket(), err)
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			d.log.Error("serve", "error", err)
			d.stop()
		}
	}()
	go d.reloadOn(ctx, o.Reload)
	var upkeep sync.WaitGroup
	upkeep.Go(func() { d.keepUp(ctx) })
	upkeep.Go(func() { d.hook.Run(ctx, d.store) })
	if d.shared {
		upkeep.Go(func() { d.keepTenants(ctx) })
		upkeep.Go(func() { d.examine(ctx, cfg) })
	}
	defer func() { d.stop(); upkeep.Wait() }()
	d.log.Info("daemon started", "version", version.Current(), "pid", os.Getpid(), "sites", len(cfg.Sites), "unfinished", d.engine.Unfinished())
	if hint := d.home.Hint(); d.shared && hint != "" {
		d.log.Warn(hint)
	}
	if o.Started != nil {
		o.Started()
	}

	if err = d.loop(ctx); err == nil {
		if err := d.home.Leave(d.engine.Unfinished()); err != nil {
			d.log.Warn("note the unfinished jobs", "error", err)
		}
		err = os.Remove(d.home.Socket())
	}
	d.dismissCallers()
	d.remote.close()
	drain(server)
	return err
}

// prepare makes the directory, if the kind of daemon that is to run there may have it.
func (o Options) prepare() error {
	switch {
	case o.Shared:
		return o.Home.Secure()
	case o.Home.IsShared():
		return fmt.Errorf("%s is a shared daemon's; root starts that with: gw daemon --shared", o.Home)
	}
	return o.Home.Create()
}

// dedicate opens a shared daemon's directory to users only once its store has proved not to
// be a personal daemon's.
func (d *daemon) dedicate() error {
	if err := d.store.Dedicate(d.shared); err != nil {
		return fmt.Errorf("%s: %w", d.home, err)
	}
	if !d.shared {
		return nil
	}
	return d.home.Share()
}
