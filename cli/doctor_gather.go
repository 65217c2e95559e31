package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/gwd"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/suggest"
	"github.com/gridwright/gridwright/internal/version"
	"github.com/gridwright/gridwright/internal/vitals"
)

const (
	// sitesPatience outlasts the daemon's wait for the sites' first answers, and then for their vitals.
	sitesPatience = 30 * time.Second
	filesPatience = vitals.Patience + time.Second
)

// symptoms are all that the doctor has gathered. Beside each pointer or list, an error says
// why it is missing.
type symptoms struct {
	now     time.Time
	version string
	uid     int
	// dir is empty if the daemon is reached over the network.
	dir   home.Dir
	files homeFiles

	status    *client.Status
	statusErr error
	healthErr error

	// vitals are the daemon's, and then have a clock, or else this program's own.
	vitals    *client.Vitals
	vitalsErr error
	clock     *client.Skew

	// chosen has the names of the hosts, if the user has given any.
	chosen     []string
	hosts      []client.Host
	hostsErr   error
	sources    []client.Source
	siteVitals client.SiteVitals
	sitesErr   error
}

func (s symptoms) named() bool { return len(s.chosen) > 0 }

// homeFiles are what this machine sees of the state directory.
type homeFiles struct {
	hangs, shared bool
	// mode is zero if the directory has yet to be made.
	mode, storeMode fs.FileMode
	owner           int
	// exposure is why a shared daemon would not trust the directory.
	exposure error

	// The rest is of a directory of the user's own in which no daemon answers.
	elsewhere *home.ElsewhereError
	locked    bool
	// storeErr is why the store would not open, if it was glanced at.
	glanced, damaged bool
	storeErr         error
	// killed is set if the last daemon was not stopped, and lastWords are what it printed.
	killed    bool
	lastWords string
	// left counts the jobs that were unfinished when one was last stopped.
	left int
	// sites names them all, or is nil if only a daemon can know them.
	sites  []string
	vitals *client.Vitals
}

// gatherSymptoms fails only for what the user has typed. All else is a symptom.
func (a *app) gatherSymptoms(ctx context.Context, sites []string) (symptoms, error) {
	s := symptoms{version: version.Current(), uid: os.Geteuid(), chosen: sites}
	var err error
	if s.dir, err = home.Find(""); err != nil && !errors.Is(err, home.ErrRemote) {
		return s, err
	}
	s.askDaemon(ctx, a.running)
	if s.dir != "" {
		s.files = lookWithin(s.dir, s.status == nil, s.vitals == nil)
	}
	if s.vitals == nil {
		s.vitals = s.files.vitals
	}
	if s.status != nil {
		s.askSites(ctx, a.running, sites)
	} else {
		s.sitesErr = s.files.checkSites(sites)
	}
	if s.now = time.Now(); errors.Is(s.sitesErr, client.UnknownHost) {
		return s, s.sitesErr
	}
	return s, nil
}

func (s *symptoms) askDaemon(ctx context.Context, daemon *client.Client) {
	ctx, cancel := context.WithTimeout(ctx, healthPatience)
	defer cancel()
	// A scheduler that hangs holds up this answer and no other.
	var asking sync.WaitGroup
	defer asking.Wait()
	asking.Go(func() {
		status, err := daemon.Status(ctx)
		if s.statusErr = unanswered(err, healthPatience); err == nil {
			s.status = &status
		}
	})
	s.healthErr = unanswered(daemon.Health(ctx), healthPatience)
	sent := vitals.Now() // with a connection at hand, whose making would widen the margin
	v, err := daemon.Vitals(ctx)
	if s.vitalsErr = unanswered(err, healthPatience); err == nil {
		s.vitals, s.clock = &v, new(client.Skew(vitals.Compare(sent, v.AskedAt, v.AnsweredAt, vitals.Now())))
	}
}

func (s *symptoms) askSites(ctx context.Context, daemon *client.Client, names []string) {
	ctx, cancel := context.WithTimeout(ctx, sitesPatience)
	defer cancel()
	hosts, err := daemon.Hosts(ctx)
	if s.hostsErr = unanswered(err, sitesPatience); err != nil {
		return
	}
	s.hosts = slices.DeleteFunc(hosts, func(h client.Host) bool { return s.named() && !slices.Contains(names, h.Name) })
	if !s.named() {
		s.sources, _ = daemon.Sources(ctx) // an older daemon has none
	}
	s.siteVitals, err = daemon.SiteVitals(ctx, names...)
	s.sitesErr = unanswered(err, sitesPatience)
	for _, name := range names {
		// Where the daemon has not refused the name itself, with the nearest one.
		if !errors.Is(err, client.UnknownHost) && !slices.ContainsFunc(s.hosts, func(h client.Host) bool { return h.Name == name }) {
			s.sitesErr = unknownSite(name, nil)
		}
	}
}

// lookWithin gives up on a file system that hangs, which no context interrupts.
func lookWithin(dir home.Dir, vacant, measure bool) homeFiles {
	seen := make(chan homeFiles, 1)
	go func() { seen <- lookAtHome(dir, vacant, measure) }()
	select {
	case files := <-seen:
		return files
	case <-time.After(filesPatience):
		return homeFiles{hangs: true}
	}
}

// lookAtHome looks for what would keep a daemon from starting if the directory is vacant, and
// if told to measure, does so in the daemon's stead.
func lookAtHome(dir home.Dir, vacant, measure bool) (f homeFiles) {
	if info, err := os.Stat(string(dir)); err == nil {
		f.mode, f.owner = info.Mode(), int(info.Sys().(*syscall.Stat_t).Uid)
	}
	if info, err := os.Stat(dir.Store()); err == nil {
		f.storeMode = info.Mode()
	}
	if f.shared = dir.IsShared(); f.shared {
		f.exposure = dir.CheckShared()
	}
	if uid := os.Geteuid(); f.exposure != nil || f.mode != 0 && f.owner != uid {
		return f // it is not this user's to open
	}
	if measure {
		f.vitals = new(gwd.Vitals(dir))
	}
	if !vacant {
		return f
	}
	f.elsewhere, _ = errors.AsType[*home.ElsewhereError](dir.CheckOwner())
	f.locked, _ = dir.Locked() // a disk that has no locks says so in its vitals
	if f.glanced = f.elsewhere == nil && !f.locked && f.storeMode != 0; f.glanced {
		f.damaged, f.storeErr = gwd.Glance(dir)
	}
	_, err := os.Lstat(dir.Socket())
	f.killed, f.lastWords = err == nil, home.Said(dir.Stderr())
	if f.storeMode != 0 {
		f.left = dir.Left()
	}
	if cfg, err := config.Load(dir.Config()); err == nil && len(cfg.Sources) == 0 && f.elsewhere == nil && !f.locked {
		for _, site := range cfg.Sites {
			f.sites = append(f.sites, site.Name)
		}
	}
	return f
}

// checkSites refuses the first of the names that is certain to be no site's.
func (f homeFiles) checkSites(names []string) error {
	for _, name := range names {
		if f.sites != nil && !slices.Contains(f.sites, name) {
			return unknownSite(name, f.sites)
		}
	}
	return nil
}

func unknownSite(name string, known []string) error {
	advice := "gw host lists them"
	if near, ok := suggest.Nearest(name, known); ok {
		advice = "did you mean " + near + "?"
	}
	return &client.Error{Code: client.UnknownHost, Message: fmt.Sprintf("there is no site %q; %s", name, advice)}
}
