package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/gridwright/gridwright/mad/internal/wire"
)

// runBatchJob is the agent inside a batch job. It talks to the one on the login
// node through the attempt's directory alone. The batch system's SIGTERM ends
// ctx.
func runBatchJob(ctx context.Context, dir attemptDir) error {
	o, err := load[order](dir.order())
	if err != nil {
		return fmt.Errorf("read the job: %w; the site's workdir must be shared with its compute nodes", err)
	}
	// A job that was taken back, or that the batch system has started a second
	// time, must not run.
	if won, err := dir.take(); !won {
		return err
	}
	given := slices.DeleteFunc(os.Environ(), func(v string) bool { return slices.Contains(o.Withheld, nameOf(v)) })
	o.Env = overlay(given, o.Env)
	result := o.run(ctx, dir, func(int) {})
	return save[wire.Result](dir.exit(), result)
}

// take claims the attempt, which only one caller ever does, on whatever node:
// the runner in order to start it, or the login node's agent to bar it.
func (d attemptDir) take() (won bool, err error) {
	file, err := os.OpenFile(d.claim(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, file.Close()
}
