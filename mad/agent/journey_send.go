package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/credential"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// sendTries is how often a copy to a site is tried before the site is blamed, and how many
// submits in a row may go unanswered.
const sendTries = 3

// handOver gives the job to the site, and returns an error only if the site cannot have it.
func (j *journey) handOver(ctx context.Context) error {
	if err := j.agent.bearer.lack(); err != nil { // the daemon has not heard of it yet
		return err
	}
	if _, ok := j.ready(ctx).remote.(batch.Element); ok {
		return j.handToElement(ctx)
	}
	j.way = waybill{Dir: j.job(j.task).Dir}
	if err := j.note(); err != nil {
		return err
	}
	if err := j.retry(j.send); err != nil {
		return err
	}
	return j.submit(ctx)
}

// retry has send make the attempt's directory at the site. Until the job is submitted, that
// can be begun again at no risk.
func (j *journey) retry(send func(context.Context) error) error {
	for try := 1; ; try++ {
		err := send(j.welcome)
		if _, refused := errors.AsType[*job.Fault](err); err == nil || refused || try == sendTries {
			return err
		}
		if !chans.Sleep(j.welcome.Done(), time.Duration(try)*j.interval()/hurryFactor) {
			return err
		}
	}
}

// unsent returns the result of an attempt that err has kept from being handed over.
func (j *journey) unsent(err error) wire.Result {
	if j.welcome.Err() != nil {
		return wire.Result{Cancelled: true}
	}
	if refusal, ok := errors.AsType[*job.Fault](err); ok {
		return wire.Result{Fault: refusal}
	}
	return wire.Result{Fault: cmp.Or(j.excuse(err), setUpFault(job.BlameSite, "cannot send the job", err))}
}

// excuse returns a fault if err is for the user to mend, or may come of something that is.
func (j *journey) excuse(err error) *job.Fault {
	return cmp.Or(credential.Excuse(err), credential.Excuse(j.agent.bearer.lack()))
}

func (j *journey) send(ctx context.Context) error {
	ready, err := j.agent.site.await(ctx)
	if err != nil {
		return err
	}
	var programs []batch.File
	script := ferryScript
	if _, installs := ready.remote.(batch.Remote); !installs { // a ferry takes the program with each job
		programs = append(programs, batch.File{Name: programFile, Local: cmp.Or(ready.build.path, j.agent.program), Executable: true})
	} else {
		program, err := j.install(ctx, ready, j.task)
		if err != nil {
			return err
		}
		script = fmt.Sprintf(wrapperScript, j.way.Dir, program, noProgram)
	}
	files, err := j.luggage(script)
	if err == nil {
		err = ready.remote.Make(ctx, j.way.Dir)
	}
	if err != nil {
		return err
	}
	return ready.remote.Send(ctx, j.way.Dir, append(files, programs...)...)
}

// luggage returns the files that go with every job.
func (j *journey) luggage(script string) ([]batch.File, error) {
	first, wrapper := j.outgoing(bulletinFile), j.outgoing(batch.Wrapper)
	wrapper.Executable = true
	err := cmp.Or(os.WriteFile(first.Local, codec.Encode(bulletin{}), 0o600), os.WriteFile(wrapper.Local, []byte(script), 0o600))
	return []batch.File{first, wrapper, j.outgoing(parcelFile)}, err
}

func (j *journey) outgoing(name string) batch.File {
	return batch.File{Name: name, Local: j.dir.file(name), Size: sizeOf(j.dir.file(name))}
}

// wrapperScript is what a site runs. A batch system may run a copy of it from elsewhere, and
// not every way there keeps a file executable.
const wrapperScript = `#!/bin/sh
dir=$(dirname -- "$0")
[ -f "$dir/` + bulletinFile + `" ] || dir=$HOME/%[1]s
cd -- "$dir" || exit
[ -x ../%[2]s/gw ] || chmod u+x ../%[2]s/gw || { echo '%[3]s' >&2; exit 127; }
exec ../%[2]s/gw agent visit .
`

const noProgram = "the gw program is gone from the site"

// submit returns an error only if nothing was handed over. It is never cut short or tried
// again: after an error the site may have the job, which the bulletin will tell.
func (j *journey) submit(ctx context.Context) error {
	submits := j.agent.batch.submits
	if err := submits.Acquire(j.welcome, 1); err != nil {
		return err
	}
	defer submits.Release(1)
	defer j.agent.detain(j.attempt)()
	if err := j.commit(); err != nil {
		return err
	}
	if j.way.Handle, j.submitErr = j.ready(ctx).remote.Submit(context.WithoutCancel(ctx), j.job(j.task)); j.submitErr == nil {
		j.queued()
	} else if j.mishap = j.excuse(j.submitErr); j.mishap == nil && j.failedSubmits.Add(1) < sendTries && !errors.Is(j.submitErr, batch.ErrRefused) {
		j.mishap = job.NewFault(job.BlameBusy, "the answer to a submit was lost", j.submitErr)
	}
	return nil
}

// commit notes that the job may run from now on, and so is never to be sent again.
func (j *journey) commit() error {
	j.way.Submitted = true
	if err := j.note(); err != nil {
		return err
	}
	_ = os.Remove(j.dir.file(parcelFile)) // it only takes up room
	return nil
}

// queued notes that the site has taken the job.
func (j *journey) queued() {
	j.failedSubmits.Store(0)
	if err := cmp.Or(j.note(), save(j.dir.handle(), j.way.Handle)); err != nil {
		slog.Error("note a batch job's ID", "error", err)
	}
	j.agent.update(j.attempt, wire.Status{Phase: job.PhaseQueued, Handle: string(j.way.Handle)})
}
