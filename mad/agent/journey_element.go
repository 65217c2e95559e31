package agent

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/batch"
)

// At a [batch.Element] a job is booked first, and cannot start before it has its last input.
// That is sent once the waybill has the job's handle. So a submit can be tried again.
const (
	packedProgram = programFile + ".gz"
	releaseFile   = "release"
)

var elementInputs = []string{bulletinFile, batch.Wrapper, parcelFile, packedProgram, releaseFile}

// elementScript leaves no program behind, as all in its directory may be copied back from the node.
const elementScript = `#!/bin/sh
gzip -dc <` + packedProgram + ` >` + programFile + ` && chmod 700 ` + programFile + ` || exit
rm -f ` + packedProgram + `
trap 'rm -f ` + programFile + `' EXIT
./` + programFile + ` agent visit .
`

// handToElement is [journey.handOver] for an element.
func (j *journey) handToElement(ctx context.Context) error {
	if err := j.retry(j.book); err != nil {
		return err
	}
	defer j.agent.detain(j.attempt)()
	if err := j.commit(); err != nil {
		return err
	}
	j.remote = j.ready(ctx).remote
	_ = j.release(context.WithoutCancel(ctx)) // each look tries again
	j.queued()
	return nil
}

// book makes the job, and sends all but its last input. An element gives a job only minutes to
// get its inputs, so they go for few jobs at a time.
func (j *journey) book(ctx context.Context) error {
	ready := j.ready(ctx)
	element, ok := ready.remote.(batch.Element)
	if !ok {
		return errors.New("the site's driver has changed")
	}
	program, err := j.compress(ctx, ready.build)
	if err != nil {
		return err
	}
	files, err := j.luggage(elementScript)
	if err != nil {
		return err
	}
	submits := j.agent.batch.submits
	if err := submits.Acquire(ctx, 1); err != nil {
		return err
	}
	defer submits.Release(1)
	defer j.agent.detain(j.attempt)()
	if j.way != (waybill{}) {
		if err := element.Withdraw(ctx, batchName(j.token)); err != nil {
			return err
		}
	}
	j.way = waybill{Stray: true}
	if err := j.note(); err != nil {
		return err
	}
	// To cut it short would only leave its outcome unknown.
	handle, err := element.Submit(context.WithoutCancel(ctx), j.job(j.task))
	if _, refused := errors.AsType[*job.Fault](err); err != nil && !refused {
		return err
	}
	j.way = waybill{Dir: string(handle), Handle: handle}
	if err := cmp.Or(err, j.note()); err != nil {
		return err
	}
	return element.Send(ctx, j.way.Dir, append(files, batch.File{Name: packedProgram, Local: program})...)
}

// release lets the job start. It can be repeated.
func (j *journey) release(ctx context.Context) error {
	if err := j.put(ctx, releaseFile); err != nil {
		return err
	}
	j.way.Released = true
	return j.note()
}

// An elementLookout asks about its job as a [remoteLookout] does. But an element is slow to tell
// of a change, says so if it has forgotten a job, and may run that out of sight.
type elementLookout struct{ remoteLookout }

func (e elementLookout) missing() bool { return e.tr.handle == "" }

func (e elementLookout) look(ctx context.Context) error {
	if e.settled() {
		return nil
	}
	// The bulletin may be the first to tell, so it is only looked at less and less.
	dull := (e.quiet() || e.unseen()) && time.Since(e.lookedAt) < time.Since(e.changedAt)/hurryFactor
	if err := e.instruct(ctx, e.nextOrder(e.missing())); err != nil || dull && e.steady() {
		return err
	}
	return e.consult(ctx, e.believe)
}

// instruct releases a job for which there is no other order.
func (e elementLookout) instruct(ctx context.Context, order string) error {
	if order == "" && !e.way.Released && e.tr.goneAt.IsZero() {
		return e.release(ctx)
	}
	err := e.journey.instruct(ctx, order)
	if errors.Is(err, fs.ErrNotExist) { // the element no longer has the job
		e.orders, err = append(e.orders, order), nil
	}
	return err
}

// believe waits for the visitor's first word, and not for the element to confirm a plain exit.
func (e elementLookout) believe(ctx context.Context, news bulletin) error {
	if news.Dir == "" {
		e.surmise(false)
		return nil
	}
	err := e.journey.believe(ctx, news)
	if r := e.tr.exit; r != nil && r.Fault == nil && (r.Exit == nil || r.Exit.Signal == "" || r.Cancelled) {
		e.tr.goneAt = cmp.Or(e.tr.goneAt, time.Now())
	}
	return err
}

func (e elementLookout) leave(ctx context.Context) {
	e.remoteLookout.leave(ctx)
	e.peek(ctx) // the site has what a job that was killed had printed
}
