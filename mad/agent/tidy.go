package agent

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gridwright/gridwright/mad/internal/tree"
)

const (
	// keptAge is how long outputs stay that the daemon could not deliver.
	keptAge = 7 * 24 * time.Hour
	// programAge is longer than any batch job that may still run an old program waits.
	programAge = 90 * 24 * time.Hour
	tidyEvery  = 5 * time.Minute
)

func (a *agent) tidy(ctx context.Context) {
	for ticks := time.Tick(tidyEvery); ; {
		a.cache.sweep(time.Now())
		// Each agent keeps its program young, so the old ones are of past releases.
		if dir := filepath.Dir(a.program); dir == a.programs() && os.Chtimes(a.program, time.Now(), time.Now()) == nil {
			removeOlder(dir, time.Now().Add(-programAge))
		}
		removeOlder(a.kept(), time.Now().Add(-keptAge))
		a.carrier.sweep(ctx)
		select {
		case <-ticks:
		case <-a.untidy:
		case <-ctx.Done():
			return
		}
	}
}

func removeOlder(dir string, limit time.Time) {
	entries, _ := os.ReadDir(dir) // what cannot be listed cannot be removed
	for _, e := range entries {
		if info, err := e.Info(); err == nil && info.ModTime().Before(limit) {
			if err := tree.Remove(filepath.Join(dir, e.Name())); err != nil {
				slog.Warn("tidy", "error", err)
			}
		}
	}
}

// keep moves an attempt's work directory out of the way of the clean-up.
func (a *agent) keep(t *attempt) (string, error) {
	s := a.site.current()
	if s.ByRemote() {
		return a.carrier.keep(t.token)
	}
	if t.errand != nil || s.FileTransfer {
		if err := a.unstow(t); err != nil {
			slog.Warn("unpack a job's files", "error", err) // their archives are kept all the same
		}
	}
	path := filepath.Join(a.kept(), string(t.token))
	if err := os.MkdirAll(a.kept(), 0o700); err != nil {
		return "", err
	}
	if err := os.Rename(string(t.dir), path); err != nil {
		return "", fmt.Errorf("keep the outputs: %w", err)
	}
	return path, os.Chtimes(path, time.Now(), time.Now())
}
