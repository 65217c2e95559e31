package mad

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/stage"
	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// upload fills the site's need for inputs, from this machine and from servers.
func (a *attempt) upload(s *session, need []wire.Hash) error {
	byHash := make(map[wire.Hash]stage.Input, len(a.inputs))
	for _, in := range slices.Concat(a.inputs, a.restore.Inputs()) {
		byHash[in.Hash] = in
	}
	for _, s := range a.stages {
		for _, in := range s.Cached {
			byHash[in.Hash] = in
		}
	}
	var urls []*job.URL
	for _, hash := range need {
		if u := byHash[hash].URL; u != nil {
			urls = append(urls, u)
		}
	}
	send := func() error {
		return each(a.welcome, need, func(ctx context.Context, hash wire.Hash) error {
			if in := byHash[hash]; in.URL != nil {
				return a.fetcher(s).supply(ctx, in)
			}
			return s.upload(ctx, byHash[hash], a.site.gauge)
		})
	}
	if len(urls) == 0 {
		return send()
	}
	return a.awaitFetch(*urls[0], len(urls), send)
}

// upload puts an input in the site's cache. The tasks that want it at the same
// time share one transfer.
func (s *session) upload(ctx context.Context, in stage.Input, g gauge) error {
	return s.uploads.Join(ctx, in.Hash, func(ctx context.Context) error {
		return s.transfer(ctx, func() error { return s.put(ctx, in, g) })
	})
}

func (s *session) put(ctx context.Context, in stage.Input, g gauge) error {
	_, changed, err := s.putFile(ctx, wire.RouteBlob+string(in.Hash), in, g)
	if _, unreadable := errors.AsType[*job.Fault](err); unreadable {
		return err
	}
	if _, refused := errors.AsType[agentError](err); err != nil && changed || refused && strings.Contains(err.Error(), wire.ErrWrongHash.Error()) {
		return inputChanged(in.Source)
	}
	return s.sendFault(ctx, err)
}

func inputChanged(source string) *job.Fault {
	return &job.Fault{Blame: job.BlameJob, Cause: "input changed", Detail: source + " was changed after the job's inputs were fixed; gw retry takes it afresh"}
}

// sendFault says whose fault it is that the cache has not taken an input.
func (s *session) sendFault(ctx context.Context, err error) error {
	_, refused := errors.AsType[agentError](err)
	switch {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case refused && strings.HasPrefix(err.Error(), wire.ErrFull.Error()):
		return job.NewFault(job.BlameBusy, "cannot send an input", err)
	case s.broken():
		return err
	}
	return job.NewFault(job.BlameSite, "cannot send an input", err)
}

// putFile sends an input to a route, and reports whether it was written to meanwhile.
func (s *session) putFile(ctx context.Context, route string, in stage.Input, g gauge) (answer string, changed bool, err error) {
	file, err := in.Open()
	if err != nil {
		return "", false, err
	}
	defer file.Close()
	version := func() tree.Version {
		info, _ := file.Stat() // a read meets the same error
		return tree.VersionOf(info)
	}
	before, body := version(), g(file)
	if answer, err = s.ask(ctx, http.MethodPut, route, gaugedFile{body, before.Size}); err == nil {
		body.finish()
	}
	return answer, version() != before, err
}
