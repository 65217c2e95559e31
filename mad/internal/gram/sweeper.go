package gram

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/rsl"
)

// sweepScript also removes what a job has closed to itself.
const sweepScript = `chmod -R u+rwx "$@"; exec rm -rf "$@"`

// Remove has a job on the gatekeeper's host do it: none of Globus's programs removes a file by
// GridFTP. How that job has ended says nothing, so the directory is watched.
func (g *gatekeeper) Remove(ctx context.Context, dir string) error {
	if !fs.ValidPath(dir) || dir == "." || strings.Contains(dir, "/") {
		return fmt.Errorf("%q is no job's directory", dir)
	}
	u := g.base.url.Join(dir)
	if there, err := g.exists(ctx, u); !there {
		return err
	}
	err := g.sweeper.join(g.base.pathOf(dir), func(paths []string) error {
		arguments := append([]string{"-c", sweepScript, "sh"}, paths...)
		description := rsl.Join([]rsl.Relation{rsl.Is("executable", "/bin/sh"), rsl.Is("arguments", arguments...)}, "")
		_, err := g.request(context.WithoutCancel(ctx), g.contact.fork(), description) // it is the others' too
		return err
	})
	if err != nil {
		return fmt.Errorf("remove %s by %s: %w", u, g.contact.fork(), err)
	}
	for pause := time.Second / 2; pause < patience/2; pause *= 2 {
		if !chans.Sleep(ctx.Done(), pause) {
			return ctx.Err()
		}
		if there, err := g.exists(ctx, u); !there {
			return err
		}
	}
	return fmt.Errorf("%s has not removed %s", g.contact.fork(), u)
}

// A sweeper makes one job of the removals that come while the last is being submitted.
type sweeper struct {
	submitting sync.Mutex

	mu   sync.Mutex
	next *sweep
}

type sweep struct {
	paths []string
	once  sync.Once
	err   error
}

// join adds a path to the next sweep, and returns once one of its members has submitted that.
func (s *sweeper) join(path string, submit func(paths []string) error) error {
	s.mu.Lock()
	if s.next == nil {
		s.next = &sweep{}
	}
	own := s.next
	own.paths = append(own.paths, path)
	s.mu.Unlock()
	own.once.Do(func() {
		s.submitting.Lock()
		defer s.submitting.Unlock()
		s.mu.Lock()
		s.next = nil
		s.mu.Unlock()
		own.err = submit(own.paths)
	})
	return own.err
}
