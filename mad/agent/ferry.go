package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A ferry is the [batch.Passage] of a batch system that takes files to its nodes itself. A
// job's remote directory is one of the agent's, its berth. The batch system carries the parcel
// from there and the outputs back, and the job's [courier] keeps the rest up to date. So the
// job needs no agent on the login node until its result is wanted.
type ferry struct {
	system batch.System
	berths string
	// mode is the agent's in each job, and outputs name what the batch system brings back.
	mode    string
	outputs []string
}

// setUpFerry takes of the login node only the environment of its batch commands. The site's
// set-up lines are for its jobs.
func (a *agent) setUpFerry(ctx context.Context, s wire.Settings) (describer, error) {
	env, err := a.logIn(ctx, "")
	if err != nil {
		return nil, err
	}
	if s.Endpoint != "" {
		return a.setUpBarge(s, env)
	}
	system, err := openSystem(s, env)
	if err != nil {
		return nil, err
	}
	a.site.set(readiness{env: env, system: system, remote: ferry{system, a.berths(), "land", []string{outputsFile}}})
	return func(ctx context.Context) (host.Host, error) { return describeCluster(ctx, s, a.root, system, env) }, nil
}

// programFile is the name under which the agent's program goes with each job.
const programFile = "gw"

// ferryScript is the wrapper of a job that a ferry takes. Its node gives it next to no
// environment, and the directory of the visitor's own files as that for temporary ones. Its
// arguments are the agent's mode, and the files without which the job would be held at its end.
const ferryScript = `#!/bin/sh
mode=$1 && shift && mkdir -p tmp home && touch "$@" || exit
[ -x ` + programFile + ` ] || chmod +x ` + programFile + `
export PATH HOME="${HOME:-$PWD/home}" TMPDIR="$PWD/tmp" TMP="$PWD/tmp" TEMP="$PWD/tmp"
exec ./` + programFile + ` agent "$mode" .
`

func (f ferry) path(dir, name string) string { return filepath.Join(f.berths, dir, name) }

func (f ferry) Make(ctx context.Context, dir string) error {
	if err := f.Remove(ctx, dir); err != nil {
		return err
	}
	return os.MkdirAll(f.path(dir, ""), 0o700)
}

func (f ferry) Remove(_ context.Context, dir string) error { return tree.Remove(f.path(dir, "")) }

func (f ferry) Send(_ context.Context, dir string, files ...batch.File) error {
	for _, file := range files {
		// An earlier agent may have sent the same order.
		if err := duplicate(file.Local, f.path(dir, file.Name)); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	return nil
}

func (f ferry) Fetch(_ context.Context, dir string, file batch.File) error {
	if file.Name == batch.WrapperErrors {
		file.Name = batch.OutputFile
	}
	return duplicate(f.path(dir, file.Name), file.Local)
}

func (f ferry) job(j batch.RemoteJob) batch.Job {
	return batch.Job{
		Name: j.Name, Queue: j.Queue, Resources: j.Resources, Dir: f.path(j.Dir, ""),
		Command: append([]string{"/bin/sh", batch.Wrapper, f.mode}, f.outputs...),
		Inputs:  []string{batch.Wrapper, programFile, bulletinFile, parcelFile}, Outputs: f.outputs,
	}
}

func (f ferry) Script(j batch.RemoteJob) string { return f.system.Script(f.job(j)) }

func (f ferry) Submit(ctx context.Context, j batch.RemoteJob) (batch.Handle, error) {
	return f.system.Submit(ctx, f.job(j))
}

func (f ferry) Cancel(ctx context.Context, _ string, h batch.Handle) error {
	return f.system.Cancel(ctx, []batch.Handle{h})
}
