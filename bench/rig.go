package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A rig is a gw with a daemon of its own, in a temporary directory.
type rig struct {
	dir, gw string
	started bool
}

// prepare builds gw if there is none, and leaves its daemon and agent running.
func (r *rig) prepare(ctx context.Context) (err error) {
	if r.gw == "" {
		r.gw = filepath.Join(r.dir, "gw")
		build := exec.CommandContext(ctx, "go", "build", "-o", r.gw, "github.com/gridwright/gridwright/cmd/gw")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build gw: %w\n%s", err, out)
		}
	}
	if r.gw, err = filepath.Abs(r.gw); err != nil {
		return err
	}
	config := fmt.Sprintf("sites:\n  - name: local\n    slots: %d\n", slots)
	if err := os.WriteFile(filepath.Join(r.dir, "config.yaml"), []byte(config), 0o600); err != nil {
		return err
	}
	r.started = true
	return r.run(ctx, "", r.gw, "submit", "--wait", "--", "true")
}

func (r *rig) gwWork(args ...string) work {
	return func(ctx context.Context) error { return r.run(ctx, "", r.gw, args...) }
}

func (r *rig) run(ctx context.Context, stdin, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = r.dir, append(os.Environ(), "GW_HOME="+r.dir)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

func (r *rig) close() (err error) {
	if r.started {
		err = r.run(context.Background(), "", r.gw, "daemon", "stop")
	}
	return errors.Join(err, os.RemoveAll(r.dir))
}
