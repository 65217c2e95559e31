package info

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/mad/internal/chans"
)

// A Watch says how a source is kept in view.
type Watch struct {
	Name   string
	Source Source
	// Identity changes with what the source is asked, and so voids its earlier view.
	Identity string

	DiscoveryInterval, MonitoringInterval time.Duration
	Timeout, ExpireAfter                  time.Duration
}

// News is a source's latest view.
type News struct {
	View
	// Recalled is set if the source has not been heard from since it was configured.
	Recalled bool
}

// Options configure a [Set].
type Options struct {
	// Dir keeps the views, so that a daemon which starts while a source is down has them.
	Dir string
	// Emit takes each view. It must not wait for a call of the set's to return.
	Emit func(News)
	Log  *slog.Logger
}

// A Set watches sources. It is safe for concurrent use.
type Set struct {
	Options

	mu sync.Mutex
	// stop ends the current watchers, and ended is closed when they and all before have.
	stop  context.CancelFunc
	ended chan struct{}
	// left has the last views of the watchers that have ended, which spares a reload the disk.
	left map[string]memo
}

// NewSet returns a set with no sources.
func NewSet(o Options) *Set {
	s := &Set{Options: o, stop: func() {}, ended: make(chan struct{}), left: map[string]memo{}}
	close(s.ended)
	return s
}

// Configure replaces the sources, and has each discover at once. It does not wait, and
// no news of the earlier ones follows it.
func (s *Set) Configure(watches []Watch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
	ctx, stop := context.WithCancel(context.Background())
	before, ended := s.ended, make(chan struct{})
	s.stop, s.ended = stop, ended
	go func() {
		defer close(ended)
		<-before // which leaves its views
		views := s.inherit(watches)
		var watchers sync.WaitGroup
		for i, w := range watches {
			watchers.Go(func() { s.watch(ctx, w, views[i]) })
		}
		watchers.Wait()
	}()
}

// inherit returns the view that each of the watches starts from. It is called while none runs.
func (s *Set) inherit(watches []Watch) (views []View) {
	for _, w := range watches {
		if m, ok := s.left[w.Name]; ok && m.Identity == w.Identity {
			views = append(views, m.View)
		} else {
			views = append(views, s.Recall(w))
		}
	}
	if len(watches) > 0 {
		clear(s.left)
	}
	return views
}

// Close returns when all sources are closed.
func (s *Set) Close() {
	s.mu.Lock()
	s.stop()
	ended := s.ended
	s.mu.Unlock()
	<-ended
}

func (s *Set) emit(ctx context.Context, n News) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil {
		s.Emit(n)
	}
}

func (s *Set) watch(ctx context.Context, w Watch, view View) {
	defer w.Source.Close()
	s.emit(ctx, News{View: view, Recalled: true})
	kept := true
	defer func() {
		if !kept {
			s.keep(w, view)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.left[w.Name] = memo{w.Identity, view}
	}()
	for discoverAt := time.Now(); ; {
		discovery := !time.Now().Before(discoverAt)
		next := w.refresh(ctx, view, discovery)
		if ctx.Err() != nil {
			return
		}
		s.logChanges(view, next)
		view, kept = next, false
		s.emit(ctx, News{View: view})
		pause := min(w.MonitoringInterval, w.DiscoveryInterval)
		// A discovery that fails is tried again in the place of the next monitoring.
		if discovery && view.Trouble == "" {
			discoverAt, kept = time.Now().Add(w.DiscoveryInterval), true
			s.keep(w, view)
		} else if left := time.Until(discoverAt); !discovery {
			pause = min(pause, left)
		}
		if !chans.Sleep(ctx.Done(), pause) {
			return
		}
	}
}

func (w Watch) refresh(ctx context.Context, view View, discovery bool) View {
	ctx, cancel := context.WithTimeout(ctx, w.Timeout)
	defer cancel()
	var a Answer
	var err error
	if discovery {
		a, err = w.Source.Discover(ctx)
	} else {
		a, err = w.Source.Monitor(ctx, view.names())
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return view.failed(fmt.Errorf("no whole answer within its timeout of %s: %w", w.Timeout, err))
	case err != nil:
		return view.failed(err)
	}
	return view.answered(time.Now(), a, discovery, w.ExpireAfter)
}

// logChanges tells of each fault once, however long it lasts.
func (s *Set) logChanges(old, next View) {
	if next.Trouble != "" && old.Trouble == "" {
		s.Log.Warn("source down", "source", next.Source, "cause", next.Trouble)
	}
	known := make(map[string]bool, len(old.Warnings))
	for _, warning := range old.Warnings {
		known[warning] = true
	}
	for _, warning := range next.Warnings {
		if !known[warning] {
			known[warning] = true
			s.Log.Warn("source entry left out", "source", next.Source, "cause", warning)
		}
	}
}

// A memo is a view on disk. It is only a head start, so one that cannot be read is dropped.
type memo struct {
	Identity string `json:"identity"`
	View     View   `json:"view"`
}

// Recall returns the view that was last kept of a source, which may be empty.
func (s *Set) Recall(w Watch) View {
	var m memo
	data, err := os.ReadFile(filepath.Join(s.Dir, w.Name))
	if err == nil {
		m, err = codec.Decode[memo](data)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.Log.Warn("recall a source's hosts", "source", w.Name, "error", err)
	}
	if err != nil || m.Identity != w.Identity {
		return View{Source: w.Name}
	}
	return m.View
}

func (s *Set) keep(w Watch, v View) {
	data := codec.Encode(memo{w.Identity, v})
	err := errors.Join(os.MkdirAll(s.Dir, 0o700), renameio.WriteFile(filepath.Join(s.Dir, w.Name), data, 0o600, renameio.WithTempDir(s.Dir)))
	if err != nil {
		s.Log.Warn("keep a source's hosts", "source", w.Name, "error", err)
	}
}
