package mad

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/stage"
	"github.com/gridwright/gridwright/mad/internal/storage"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// An input by URL becomes a hash in the site's cache before its task is offered. So the site
// runs the task like any other, and no URL reaches a batch job, a pilot or a disk there.

const causeChecksum = "wrong checksum"

// resolveURLs replaces the entries that lie on servers with their files. Those whose content
// is not known yet are fetched to the site for that.
func (a *attempt) resolveURLs(s *session) error {
	var unknown []*stage.Remote
	remotes := false
	for _, in := range a.inputs {
		if in.Remote == nil {
			continue
		}
		remotes = true
		if known, err := in.Remote.Known(); err != nil {
			return snapshotFault(err)
		} else if !known {
			unknown = append(unknown, in.Remote)
		}
	}
	if len(unknown) > 0 {
		f := a.fetcher(s)
		err := a.awaitFetch(unknown[0].URL, len(unknown), func() error {
			return each(a.welcome, unknown, f.resolve)
		})
		if err != nil {
			return err
		}
	}
	if remotes {
		a.inputs = stage.Expand(a.inputs)
	}
	return nil
}

// awaitFetch waits for the fetch of n URLs, and holds up no other attempt meanwhile.
func (a *attempt) awaitFetch(first job.URL, n int, fetch func() error) error {
	a.letPass()
	return a.noting(job.PhaseStageIn, job.NoteFetching+several(first, n), fetch)
}

// A fetcher brings the files of one submission from servers to the cache of one site. Its
// errors are [*job.Fault]s, unless the session or the context is ending.
type fetcher struct {
	site       *site
	session    *session
	submission job.ID
	generation int
	// piped is set if each task has a parent of its own, which may make what the last task missed.
	piped bool
}

func (a *attempt) fetcher(s *session) fetcher {
	return fetcher{a.site, s, a.submission, a.work.Generation, a.work.Piped}
}

// resolve fetches an entry for the first time, and so settles what it holds.
func (f fetcher) resolve(ctx context.Context, r *stage.Remote) error {
	return f.session.firstFetches.Join(ctx, r.Snapshot, func(ctx context.Context) error {
		if known, err := r.Known(); known || err != nil {
			return snapshotFault(err)
		}
		found, err := f.readEntry(ctx, r)
		if err = cmp.Or(err, ctx.Err()); err != nil { // by now the snapshots may be gone for good
			return err
		}
		return snapshotFault(r.Fix(found))
	})
}

func (f fetcher) readEntry(ctx context.Context, r *stage.Remote) (found []stage.Input, err error) {
	if !r.Lists() {
		hash, err := f.fetch(ctx, r.URL)
		return []stage.Input{{Input: wire.Input{Mode: stage.RemoteMode, Hash: hash}}}, err
	}
	dir, pattern := r.URL.Glob()
	var entries []storage.Entry
	err = f.consult(ctx, r.URL, func() (err error) {
		entries, err = f.site.set.storage.List(ctx, dir, pattern)
		return err
	})
	found = make([]stage.Input, len(entries))
	files := make([]*stage.Input, len(entries))
	for i, e := range entries {
		found[i].Name, found[i].Mode, files[i] = e.Name, cmp.Or(e.Mode.Perm(), stage.RemoteMode), &found[i]
	}
	if err != nil {
		return nil, err
	}
	return found, each(ctx, files, func(ctx context.Context, in *stage.Input) (err error) {
		in.Hash, err = f.fetch(ctx, dir.Join(in.Name))
		return err
	})
}

// supply fetches an input whose content is known, and which the site has asked for.
func (f fetcher) supply(ctx context.Context, in stage.Input) error {
	u := *in.URL
	u.SHA256 = string(in.Hash)
	err := f.session.fetches.Join(ctx, u, func(ctx context.Context) error {
		_, err := f.fetch(ctx, u)
		return err
	})
	if fault, ok := errors.AsType[*job.Fault](err); ok && fault.Cause == causeChecksum && in.URL.SHA256 == "" {
		return inputChanged(u.String())
	}
	return err
}

// consult calls ask when it is the turn of u, unless the answer is known to be a fault. It
// makes one of an error of the storage client's.
func (f fetcher) consult(ctx context.Context, u job.URL, ask func() error) error {
	known, key := &f.site.servers, verdictKey{f.submission, f.generation, u}
	giveBack, err := known.turn(ctx, wayFrom(u))
	if err != nil {
		return err
	}
	defer giveBack()
	if fault := cmp.Or(known.verdicts.get(key), known.down.get(wayFrom(u))); fault != nil {
		return fault
	}
	heard := f.site.set.heard.Load()
	err = serverFault(ask(), heard)
	switch fault, ok := errors.AsType[*job.Fault](err); {
	case ctx.Err() != nil:
		return ctx.Err()
	case ok && fault.Blame == job.BlameJob && !f.piped:
		known.verdicts.put(key, fault, verdictTime)
	case ok && fault.Blame == job.BlameServer:
		known.down.put(wayFrom(u), fault, downTime)
	}
	return err
}

// serverFault says whose fault an error of the storage client's is. Others pass through.
// Until the user has been heard from, a refusal may be for want of the variables that an
// earlier daemon had, and must not fail all that is left of an array.
func serverFault(err error, heard bool) error {
	switch {
	case errors.Is(err, storage.ErrDenied) && !heard:
		return job.NewFault(job.BlameServer, job.CauseServerDown, fmt.Errorf("%w; since its restart the daemon has had no gw command of yours to take credentials from", err))
	case errors.Is(err, storage.ErrMissing):
		return job.NewFault(job.BlameJob, "missing input", err)
	case errors.Is(err, storage.ErrDenied):
		return job.NewFault(job.BlameJob, "unreadable input", err)
	case errors.Is(err, storage.ErrCorrupt):
		return job.NewFault(job.BlameJob, causeChecksum, err)
	case errors.Is(err, storage.ErrUnreachable):
		return job.NewFault(job.BlameServer, job.CauseServerDown, err)
	}
	return err
}
