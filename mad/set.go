package mad

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/agent"
	"github.com/gridwright/gridwright/mad/internal/stage"
	"github.com/gridwright/gridwright/mad/internal/storage"
	"github.com/gridwright/gridwright/mad/internal/transport"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// An Event is news from a site. One of its fields after Site is set.
type Event struct {
	Site   string       `json:"site"`
	Report *job.Report  `json:"report,omitempty"`
	Host   *host.Host   `json:"host,omitempty"`
	Outage *host.Outage `json:"outage,omitempty"`
	Pilots *pilot.News  `json:"pilots,omitempty"`
}

// Options configure a [Set].
type Options struct {
	// Dir is a directory for the set's own files.
	Dir string
	// Instance sets this daemon's directories at the sites apart from others'.
	Instance string
	// User sets them apart from those of a shared daemon's other users, who may have the
	// same account at a site.
	User job.UID
	// Emit takes each event. It is called from many goroutines, and must not wait
	// for a call of the set's to return.
	Emit func(Event)
	Log  *slog.Logger
}

// A Set is one user's drivers. It is safe for concurrent use, and only the
// methods that take a context wait for a site.
type Set struct {
	Options
	life     context.Context
	stop     context.CancelFunc
	tasks    sync.WaitGroup
	files    *stage.Files
	programs *transport.Programs
	// storage reaches servers with the user's credentials, which never leave this machine.
	storage *storage.Client
	// wideRelays has a place for each upload that may take a whole window from its site.
	wideRelays *semaphore.Weighted
	// heard is set once a client of the user's has given its credentials, or shown that it has none.
	heard atomic.Bool
	// forGrid has the variables for the agents of grid sites.
	forGrid atomic.Pointer[[]string]

	mu          sync.Mutex
	sites       map[string]*site
	credentials home.Credentials

	logins  chan struct{}
	doorsMu sync.Mutex
	doors   map[string]*door
}

// Open returns a set with no sites, which works until it is closed.
//
// Order every attempt that is under way before the first [Set.Configure]. On
// connecting, a site is rid of the attempts that the set does not know.
func Open(ctx context.Context, o Options) (*Set, error) {
	programs, err := transport.OpenPrograms()
	if err != nil {
		return nil, err
	}
	s := &Set{Options: o, files: stage.New(o.Dir), programs: programs, sites: map[string]*site{}}
	s.logins, s.doors = make(chan struct{}, maxLogins), map[string]*door{}
	s.wideRelays = semaphore.NewWeighted(maxWideRelays)
	s.storage = storage.New(storage.Options{Askpass: s.askpass()})
	s.adopt(nil)
	s.life, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	return s, nil
}

// closePatience is longer than taking leave of a site that hangs.
const closePatience = 5 * time.Second

// Close takes leave of the sites. Their jobs go on. A read or write of a user's file
// that hangs is left behind, as a crash would leave it.
func (s *Set) Close() {
	s.stop()
	done := make(chan struct{})
	go func() {
		defer close(done)
		s.tasks.Wait()
	}()
	select {
	case <-done:
	case <-time.After(closePatience):
		s.Log.Warn("stopping without the work on a file that does not answer")
	}
	s.programs.Close()
	s.storage.Close()
}

func (s *Set) site(name string) *site {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sites[name] == nil {
		s.sites[name] = newSite(s, name)
	}
	return s.sites[name]
}

func (s *Set) each(f func(*site)) {
	s.mu.Lock()
	sites := make([]*site, 0, len(s.sites))
	for _, site := range s.sites {
		sites = append(sites, site)
	}
	s.mu.Unlock()
	for _, site := range sites {
		f(site)
	}
}

// Reconnect sets a site up afresh. Its attempts are not disturbed. A site that needs a
// login is tried once without, unless it has ManualLogin.
func (s *Set) Reconnect(name string) { s.site(name).reconnect(true) }

func (s *Set) askpass() string { return filepath.Join(loginsIn(s.Dir), "askpass") }

func (s *Set) target(c Site) transport.Target {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := transport.Target{SSH: c.SSH, Options: c.SSHOptions, Credentials: s.credentials.ForSSH(), Workdir: c.Workdir, Dir: s.Instance + "/" + c.Site}
	if s.User != job.Self {
		t.Dir, t.Wary = fmt.Sprintf("%s.u%d/%s", s.Instance, s.User, c.Site), true
	}
	t.Askpass, t.Summon = s.askpass(), agent.Dial
	switch {
	case t.Workdir != "":
	case c.SSH != "":
		t.Workdir = RemoteWorkdir
	default:
		t.Workdir = filepath.Join(s.Dir, "work")
	}
	return t
}

// Do starts on an order.
func (s *Set) Do(o job.Order) {
	switch o.Verb {
	case job.Run:
		s.site(o.Site).run(o)
	case job.Cancel:
		s.site(o.Site).tell(o.Token, (*attempt).cancel)
	case job.Expire:
		s.site(o.Site).tell(o.Token, (*attempt).expire)
	case job.Vacate:
		s.site(o.Site).tell(o.Token, (*attempt).vacate)
	case job.Revoke:
		s.site(o.Site).tell(o.Token, (*attempt).revoke)
	case job.Freeze, job.Thaw:
		s.site(o.Site).tell(o.Token, func(a *attempt) { a.wish = o.Verb })
	case job.Publish:
		s.site(o.Site).tell(o.Token, (*attempt).publish)
	case job.Forget:
		if a := s.site(o.Site).forget(o.Token); a != nil && o.Last {
			s.tidy("a checkpoint", s.files.DropCheckpoint(a.work.Variables.JobID))
		}
	case job.Launch:
		s.site(o.Site).request(wire.Request{Launch: o.Pilot})
	case job.Discharge:
		s.site(o.Site).request(wire.Request{Discharge: o.Pilot})
	case job.Retire:
		s.tidy("the snapshot of an array's inputs", s.files.Retire(o.Submission))
	}
}

// tidy removes files in the background.
func (s *Set) tidy(what string, remove func() error) {
	s.tasks.Go(func() {
		if err := remove(); err != nil {
			s.Log.Warn("remove "+what, "error", err)
		}
	})
}
