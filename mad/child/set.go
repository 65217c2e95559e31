// Package child owns a [mad.Set] that runs in a process of its own, as one of a shared
// daemon's users: both that process, and the daemon's end of the link to it.
//
// [Start] returns the daemon's end, and [Main] is the process. The books record what the child
// has been told, and so what it may say.
//
// The user can stop the process, and it acts on whatever their agents say. So the daemon
// never waits for it without a limit, and believes nothing from it unchecked.
//
// It is a part of the daemon, not an API.
package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/passwd"
	"github.com/gridwright/gridwright/mad"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

const (
	// maxBacklog bounds the commands that wait for a child, in bytes.
	maxBacklog = 128 << 20
	// closePatience is longer than [mad.Set.Close] takes.
	closePatience = 6 * time.Second
)

var errClosed = errors.New("the drivers have been closed")

// Options configure a [Set].
type Options struct {
	// Dir is made for the user, in a directory that only the daemon can change. Log gets
	// the user's name added. User is taken from Account.
	mad.Options
	Account passwd.Account
	// Ended is called once, after the last Emit, if the child cannot start, dies or
	// misbehaves before the set is closed. The set is then of no more use, and needs no Close.
	Ended func(error)
}

// A Set is one user's drivers, in a child process. [mad.Set] documents the methods. It is
// safe for concurrent use. Only Close and the methods that take a context wait for the child.
type Set struct {
	options Options
	// life ends, with the cause, when the child is to be killed.
	life context.Context
	end  context.CancelCauseFunc
	// gone is closed after the last Emit.
	gone   chan struct{}
	closed atomic.Bool
	pid    atomic.Int64

	// What is put in outbox comes out of queued.
	outbox *wire.Outbox
	queued *io.PipeReader
	// linked is closed once mux is set.
	linked chan struct{}
	mux    *yamux.Session
	posing chan struct{}

	mu          sync.Mutex
	books       books
	credentials []string
}

// Start returns a set with no sites, and starts its process in the background. As with
// [mad.Open], order every attempt that is under way before the first [Set.Configure].
func Start(o Options) *Set {
	s := newSet(o)
	go func() {
		err := s.run()
		s.end(err)
		_ = s.queued.Close() // never fails
		s.outbox.Close()
		close(s.gone)
		if !s.closed.Load() {
			o.Ended(fmt.Errorf("the drivers of %s: %w", o.Account.Name, err))
		}
	}()
	return s
}

func newSet(o Options) *Set {
	s := &Set{options: o, gone: make(chan struct{}), linked: make(chan struct{}), posing: make(chan struct{}, maxPosing), books: newBooks()}
	s.life, s.end = context.WithCancelCause(context.Background())
	queued, queue := io.Pipe()
	s.queued, s.outbox = queued, wire.NewOutbox(queue)
	s.outbox.Put(codec.Encode(hello{UID: o.Account.UID, GID: o.Account.GID, Groups: o.Account.Groups, Dir: o.Dir, Instance: o.Instance}))
	return s
}

// Close has the child take leave of its sites, and kills it if that takes over a few
// seconds. The jobs go on.
func (s *Set) Close() {
	s.closed.Store(true)
	s.outbox.Close()
	defer time.AfterFunc(closePatience, func() { s.end(errClosed) }).Stop()
	<-s.gone
}

// PID returns the child's, or 0 until it has started.
func (s *Set) PID() int { return int(s.pid.Load()) }

// send is called with the lock held.
func (s *Set) send(c command) {
	s.books.commands++
	if s.outbox.Put(codec.Encode(c)) > maxBacklog {
		s.end(fmt.Errorf("%d MiB of orders are unread", maxBacklog>>20))
	}
}

// Do starts on an order.
func (s *Set) Do(o job.Order) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.books.order(o)
	s.send(command{Order: &o})
}

// Configure sets the sites, and returns the names of those that are set up afresh.
func (s *Set) Configure(sites []mad.Site) (fresh []string) {
	return s.apply(mad.Change{Sites: sites, Asked: true})
}

// Amend is [Set.Configure] for a change that the user did not make.
func (s *Set) Amend(sites []mad.Site) (fresh []string) { return s.apply(mad.Change{Sites: sites}) }

func (s *Set) apply(ch mad.Change) (fresh []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fresh = s.books.change(ch)
	ch.Fresh = make(map[string]bool, len(fresh))
	for _, name := range fresh {
		ch.Fresh[name] = true
	}
	s.send(command{Change: &ch})
	return fresh
}

// Reconnect sets a site up afresh.
func (s *Set) Reconnect(site string) { s.renew(site, command{Reconnect: site}) }

// LoginChanged sets a site up afresh after its user has logged in or out.
func (s *Set) LoginChanged(site string) { s.renew(site, command{LoginChanged: site}) }

func (s *Set) renew(site string, c command) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.books.renew(site)
	s.send(c)
}

// SetCredentials sets the variables, as NAME=value, that lead to the user's keys and servers.
func (s *Set) SetCredentials(variables []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.credentials == nil || !slices.Equal(variables, s.credentials) {
		s.credentials = append([]string{}, variables...) // nil would arrive as no command
		s.send(command{Credentials: new(s.credentials)})
	}
}
