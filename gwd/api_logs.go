package gwd

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

// getLogs sends the streams of many jobs. A request for one job of a finished array reads
// the whole array back from the store; this does so once for a page of jobs.
func (d *daemon) getLogs(w *response, r *http.Request) error {
	f, spans, err := d.jobQuery(r)
	if err != nil {
		return err
	}
	streams := job.Streams[:]
	if q := r.URL.Query(); q.Has("stream") {
		only, err := parseStream(q.Get("stream"))
		if streams = []job.Stream{only}; err != nil {
			return err
		}
	}
	if spans, err = d.narrow(r.Context(), f, spans); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/jsonl")
	out := bufio.NewWriterSize(w, pageBuffer)
	for lines := json.NewEncoder(out); len(spans) > 0; {
		page, err := read(r.Context(), d, func(now time.Time) (page []logSource, err error) {
			spans, err = d.pageOfJobs(now, f, spans, func(v *engine.View, id job.ID, t *engine.Task, _ *int) (bool, error) {
				s := locateLog(v, id, t)
				if s.query.Work == nil {
					return true, nil
				}
				page = append(page, s)
				err := d.addRow(s.query.Work)
				return err == nil, err
			})
			return page, err
		})
		if err != nil {
			return err
		}
		if err := d.sendLogs(r.Context(), lines, page, streams); err != nil {
			return err
		}
		if err := out.Flush(); err != nil {
			return err
		}
	}
	return nil
}

func (d *daemon) sendLogs(ctx context.Context, lines *json.Encoder, page []logSource, streams []job.Stream) error {
	var owner *tenant // a shared daemon asks the system for each account
	for _, s := range page {
		for _, stream := range streams {
			w := &pieceWriter{lines: lines, piece: client.LogPiece{Job: s.query.Work.Variables.JobID, Stream: stream}}
			var err error
			switch s.query.Stream = stream; {
			case s.query.Outcome == nil:
				err = d.readUnfinished(ctx, w)
			case s.silent():
			default:
				if owner == nil || owner.id != s.user {
					owner, err = d.lodgeOwner(ctx, s.user)
				}
				if err == nil {
					err = owner.drivers.ReadLog(ctx, s.query, w)
				}
			}
			if err == nil {
				continue
			}
			w.piece.Error = unreadable(w.piece.Job, stream, err).Error()
			if err := cmp.Or(ctx.Err(), lines.Encode(w.piece)); err != nil {
				return err
			}
		}
	}
	return nil
}

// silent reports whether a finished job's outcome shows that the stream asked for is empty.
func (s logSource) silent() bool {
	q := s.query
	_, packed := q.Work.Template.Destination(q.Stream)
	if q.Stream == job.Stderr {
		return packed && q.Outcome.Stderr.Length == 0
	}
	return packed && q.Outcome.Stdout.Length == 0
}

// readUnfinished looks afresh for the stream of a job that may have moved on since its page
// was made, and once more if the job has ended under the read.
func (d *daemon) readUnfinished(ctx context.Context, w *pieceWriter) (failure error) {
	for range 2 {
		s, err := d.findLog(ctx, w.piece.Job)
		if err != nil || s.query.Work == nil || failure != nil && !s.settled {
			return cmp.Or(failure, err)
		}
		s.query.Stream = w.piece.Stream
		if failure = d.readLog(ctx, w, s); failure == nil || w.begun {
			break
		}
	}
	return failure
}

// A pieceWriter sends each write as a piece of one job's stream.
type pieceWriter struct {
	lines *json.Encoder
	piece client.LogPiece
	begun bool
}

func (w *pieceWriter) Write(p []byte) (int, error) {
	piece := w.piece
	piece.Data, w.begun = p, true
	if err := w.lines.Encode(piece); err != nil {
		return 0, err
	}
	return len(p), nil
}
