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

// send makes the attempt's directory at the site. Until it is submitted, that can be begun
// again at no risk.
func (j *journey) send() error {
	if err := j.agent.bearer.lack(); err != nil { // the daemon has not heard of it yet
		return err
	}
	sendOnce := j.book
	if !j.booked {
		j.way, sendOnce = waybill{Dir: j.job(j.task).Dir}, j.sendOnce
		if err := j.note(); err != nil {
			return err
		}
	}
	for try := 1; ; try++ {
		err := sendOnce(j.welcome)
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

func (j *journey) sendOnce(ctx context.Context) error {
	ready, err := j.agent.site.await(ctx)
	if err != nil {
		return err
	}
	var programs []batch.File
	script := ferryScript
	if j.ferried {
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
	if !j.booked {
		submits := j.agent.batch.submits
		if err := submits.Acquire(j.welcome, 1); err != nil {
			return err
		}
		defer submits.Release(1)
	}
	defer j.agent.detain(j.attempt)()
	j.way.Submitted = true
	if err := j.note(); err != nil {
		return err
	}
	_ = os.Remove(j.dir.file(parcelFile)) // it only takes up room
	if j.booked {
		j.remote = j.ready(ctx).remote
		_ = j.release(context.WithoutCancel(ctx)) // each look tries again
	} else if j.way.Handle, j.submitErr = j.ready(ctx).remote.Submit(context.WithoutCancel(ctx), j.job(j.task)); j.submitErr != nil {
		if j.mishap = j.excuse(j.submitErr); j.mishap == nil && j.failedSubmits.Add(1) < sendTries && !errors.Is(j.submitErr, batch.ErrRefused) {
			j.mishap = job.NewFault(job.BlameBusy, "the answer to a submit was lost", j.submitErr)
		}
		return nil
	}
	j.failedSubmits.Store(0)
	if err := cmp.Or(j.note(), save(j.dir.handle(), j.way.Handle)); err != nil {
		slog.Error("note a batch job's ID", "error", err)
	}
	j.agent.update(j.attempt, wire.Status{Phase: job.PhaseQueued, Handle: string(j.way.Handle)})
	return nil
}
