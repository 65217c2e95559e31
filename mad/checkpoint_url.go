package mad

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/stage"
	"github.com/gridwright/gridwright/mad/internal/storage"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// shipCheckpoint puts the checkpoint of that number at its place, or a later one.
func (a *attempt) shipCheckpoint(ctx context.Context, s *session, number int, p stage.Place) error {
	items, err := a.manifest(ctx, s, wire.Cargo{Checkpoint: number})
	if err != nil {
		return err
	}
	if len(items) != 1 {
		return fmt.Errorf("the site listed %d files for one checkpoint", len(items))
	}
	items[0].Mode = 0o600
	return a.ship(ctx, s, stage.Shipment{Item: items[0], Place: p})
}

// recallCheckpoint is [attempt.prepareRestore] for a checkpoint on a server. It waits for one
// that does not answer: to start afresh would throw the job's work away.
func (a *attempt) recallCheckpoint(p stage.Place) error {
	if a.recalled || a.work.Restarts == 0 && !a.work.Fresh {
		return nil
	}
	a.letPass()
	defer chans.Poke(a.wake) // persist may have taken news that is the caller's
	set := a.site.set
	var damage error
	err := a.persist(a.welcome, job.PhaseStageIn, "checkpoint", func() error {
		if a.work.Fresh {
			return set.storage.Remove(a.welcome, p.URL)
		}
		archive, err := set.storage.Open(a.welcome, p.URL)
		if errors.Is(err, storage.ErrMissing) {
			return nil
		}
		if err != nil {
			return err
		}
		defer archive.Close()
		a.restore, err = set.files.Unpack(a.welcome, a.work.Variables.JobID, archive, archive.Size)
		if _, here := errors.AsType[*stage.LocalError](err); here || errors.Is(err, storage.ErrUnreachable) || errors.Is(err, storage.ErrDenied) {
			return err
		}
		damage = err // to wait will not mend it
		return nil
	})
	if damage != nil {
		err = fmt.Errorf("%s is damaged: %w", p.URL, damage)
	}
	if a.recalled = err == nil; err != nil {
		return job.NewFault(job.BlameJob, "cannot read the checkpoint", err)
	}
	return nil
}

// readSaved copies a stream out of a job's checkpoint, if it has one.
func (s *Set) readSaved(ctx context.Context, q LogQuery, w io.Writer) error {
	p, remote, err := stage.CheckpointPlace(q.Work, s.Instance)
	switch {
	case err != nil:
		return err
	case !remote:
		return s.files.Checkpoint(q.Work, s.Instance).CopyStream(w, q.Stream, q.Offset)
	}
	archive, err := s.storage.Open(ctx, p.URL)
	if errors.Is(err, storage.ErrMissing) {
		return nil
	}
	if err != nil {
		return err
	}
	defer archive.Close()
	return stage.CopyArchivedStream(w, archive, q.Stream, q.Offset)
}
