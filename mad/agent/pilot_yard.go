package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A yard is a pilot's directory on its own node. Staged tasks run there, and their inputs
// are read from the shared file system once.
type yard struct {
	dir   string
	cache *cache
}

// newYard makes one in scratch, whose variables are those of env.
func newYard(scratch string, env []string, site layout) (y yard, err error) {
	parent := os.Expand(scratch, func(name string) string {
		value := shell.Getenv(env, name)
		if value == "" {
			err = fmt.Errorf("the pilots' scratch is %s, and %s is not set on this node", scratch, name)
		}
		return value
	})
	if err != nil {
		return y, err
	}
	if parent, err = filepath.Abs(cmp.Or(parent, os.TempDir())); err == nil {
		if err = os.MkdirAll(parent, 0o700); err == nil {
			y.dir, err = os.MkdirTemp(parent, "gw-pilot-")
		}
	}
	if err == nil {
		y.cache = &cache{dir: filepath.Join(y.dir, "cache"), behind: &cache{dir: site.cache()}}
		if err = os.Mkdir(y.cache.dir, 0o700); err != nil {
			_ = os.Remove(y.dir) // the first error says more
		}
	}
	if err != nil {
		return y, fmt.Errorf("make a directory for tasks: %w; set scratch under the site's pilots to one that its nodes can write", err)
	}
	return y, nil
}

func (y yard) attempt(t job.Token) attemptDir { return attemptDir(filepath.Join(y.dir, string(t))) }

func (y yard) clear(t job.Token) {
	if err := tree.Remove(string(y.attempt(t))); err != nil {
		slog.Warn("clean up", "error", err)
	}
}

func (y yard) tidy(ctx context.Context) {
	for ticks := time.Tick(tidyEvery); ; {
		select {
		case <-ticks:
			y.cache.sweep(time.Now())
		case <-ctx.Done():
			return
		}
	}
}

// keeper returns what puts a workflow's products in the site's cache, where the daemon
// expects them. A later task that misses one gets it from home.
func (y yard) keeper(task *wire.Task, age time.Duration) func(string, wire.Hash) {
	if len(task.Stages) == 0 {
		return nil
	}
	return func(path string, h wire.Hash) {
		if site := y.cache.behind; site.has(h) || site.putFile(h, path) == nil {
			site.lease([]wire.Input{{Hash: h}}, age)
		}
	}
}
