package mad

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/stage"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// collect fetches what an attempt has left at its site. held is set if files now
// wait to be published.
func (a *attempt) collect(r wire.Result) (o *job.Outcome, held bool, err error) {
	o = &job.Outcome{Exit: r.Exit, Fault: r.Fault, Cancelled: r.Cancelled, Move: r.Move, Ran: r.Ran, Usage: r.Usage}
	// An attempt that will be made again shows nothing, so that only one does.
	if goesOn(r) || r.Fault != nil && r.Fault.Blame != job.BlameJob || r.Exit == nil && r.Written == [len(job.Streams)]int64{} && len(r.Passed) == 0 {
		return o, false, nil
	}
	if o.Passed, err = stage.Passed(&a.work, r); err != nil {
		o.Fault = job.NewFault(job.BlameSite, "cannot fetch the outputs", err)
		return o, false, nil
	}
	t := a.work.Template
	stdout, _ := t.Destination(job.Stdout)
	stderr, _ := t.Destination(job.Stderr)
	held = stdout != "" || stderr != "" || len(t.OutputFiles) > 0 || len(o.Passed) > 0
	if !held && r.Written == [len(job.Streams)]int64{} {
		return o, false, nil
	}

	a.report(job.PhaseStageOut, "", nil)
	// A killed job's streams still come home; a kill during the fetch ends it.
	ctx := a.wanted
	if r.Cancelled {
		ctx = a.life
	}
	err = a.persist(ctx, job.PhaseStageOut, "outputs", func() error { return a.fetch(ctx, r, o) })
	if err == nil {
		a.noteMissing(r, o)
		return o, held, nil
	}
	if a.life.Err() != nil {
		return nil, false, err
	}
	if o.Passed = nil; a.delivery != nil {
		a.discard()
	}
	if _, here := errors.AsType[*stage.LocalError](err); a.cancelled() {
		o.Cancelled, o.Fault = true, nil
	} else if here {
		o.Fault = a.undelivered("cannot write an output", err)
	} else {
		o.Fault = job.NewFault(job.BlameSite, "cannot fetch the outputs", err)
	}
	return o, false, nil
}

func (a *attempt) fetch(ctx context.Context, r wire.Result, o *job.Outcome) error {
	s := a.look().session
	if s == nil {
		return errNotConnected
	}
	a.plan()
	return s.transfer(ctx, func() error {
		for i, span := range [...]*job.Span{&o.Stdout, &o.Stderr} {
			if err := a.fetchStream(ctx, s, job.Streams[i], r.Written[i], r.Brief[i], span); err != nil {
				return err
			}
		}
		if r.Cancelled {
			return nil
		}
		return a.fetchOutputs(ctx, s, r, o.Passed)
	})
}

// fetchOutputs brings the template's outputs, and the products of the stages that passed.
func (a *attempt) fetchOutputs(ctx context.Context, s *session, r wire.Result, passed []job.Passed) error {
	outputs, err := a.delivery.Outputs()
	if err != nil {
		return err
	}
	_, asked := r.Left(outputs)
	present, _ := a.delivery.Split(asked)
	present = append(present, a.delivery.Expect(passed)...)
	switch {
	case !selectsAny(present):
		return nil
	case len(r.Harvest) > 0:
		return a.delivery.ReceiveOutputs(asked, bytes.NewReader(r.Harvest))
	}
	path := wire.RouteOutputs + string(a.token)
	if len(passed) > 0 {
		path += "?keep"
	}
	archive, err := s.request(ctx, http.MethodPost, path, encoded(present))
	if err != nil {
		return err
	}
	defer archive.Close()
	body := a.site.gauge(archive)
	if err = a.delivery.ReceiveOutputs(asked, body); err == nil {
		body.finish()
	}
	return err
}

// fetchStream brings a stream to its file, or to the packed log, where span then
// says that it is. brief is the stream, if it came with the result.
func (a *attempt) fetchStream(ctx context.Context, s *session, stream job.Stream, length int64, brief []byte, span *job.Span) (err error) {
	file, packed := a.work.Template.Destination(stream)
	if file == "" && (!packed || span.Length == length) || stream == job.Stderr && joined(a.delivery) {
		return nil
	}
	var content io.Reader = bytes.NewReader(brief)
	if int64(len(brief)) < length {
		answer, err := s.request(ctx, http.MethodGet, streamPath(a.token, stream, 0, false), nil)
		if err != nil {
			return err
		}
		defer answer.Close()
		defer io.Copy(io.Discard, io.LimitReader(answer, 1)) //nolint:errcheck // reaching the end only frees the connection
		content = answer
	}
	if file != "" {
		return a.delivery.ReceiveStream(stream, content, length)
	}
	got, err := a.site.set.files.Pack(a.submission, content, length)
	if err == nil {
		*span = got
	}
	return err
}

func streamPath(token job.Token, s job.Stream, offset int64, follow bool) string {
	path := fmt.Sprintf("%s%s/%s?offset=%d", wire.RouteStream, token, s, offset)
	if follow {
		path += "&follow"
	}
	return path
}

func (a *attempt) noteMissing(r wire.Result, o *job.Outcome) {
	if len(r.Missing) == 0 || a.work.Template.OptionalOutputs || o.Fault != nil || o.Cancelled {
		return
	}
	outputs, _ := a.delivery.Outputs() // the fetch has checked them
	var names []string
	for i, out := range outputs {
		if slices.Contains(r.Missing, i) {
			names = append(names, out.String())
		}
	}
	o.Fault = &job.Fault{Blame: job.BlameJob, Cause: job.CauseMissingOutput, Detail: strings.Join(names, ", ")}
}
