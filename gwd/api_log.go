package gwd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad"
)

// A logSource is where a job's streams are at one moment.
type logSource struct {
	// query has no work if the job has never been at a site, and no token while it
	// is between attempts.
	query mad.LogQuery
	// attempt is the number of the one that wrote the streams' first byte.
	attempt int
	settled bool
	// user has the streams.
	user job.UID
}

// getLog sends a stream of the job's latest attempt. A client that follows a job
// asks again until it is told that an answer is the last.
func (d *daemon) getLog(w *response, r *http.Request) error {
	id, err := parseNumber[job.ID]("job", r.PathValue("id"))
	if err != nil {
		return err
	}
	q := r.URL.Query()
	follow := q.Get("follow") == "true"
	stream, err := parseStream(cmp.Or(q.Get("stream"), string(job.Stdout)))
	if err != nil {
		return err
	}
	offset, err := parseNumber[int64]("offset", cmp.Or(q.Get("offset"), "0"))
	if err != nil {
		return err
	}
	tail, err := parseNumber[int64]("tail", cmp.Or(q.Get("tail"), "0"))
	if err != nil {
		return err
	}
	source, err := d.awaitLog(r.Context(), id, func(s logSource) bool { return !follow || s.settled || s.query.Token != "" })
	if err != nil {
		return err
	}
	attempt := strconv.Itoa(source.attempt)
	if q.Get("attempt") != attempt {
		offset = 0
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set(home.AttemptHeader, attempt)
	w.Header().Set(home.LastHeader, strconv.FormatBool(source.settled))
	if source.query.Work == nil {
		return nil
	}
	source.query.Stream, source.query.Offset, source.query.Tail, source.query.Follow = stream, offset, tail, follow
	if follow && !source.settled {
		return d.followLog(r.Context(), w, id, source)
	}
	err = d.readLog(r.Context(), w, source)
	if err != nil && !w.begun && !source.settled {
		// The attempt may have ended and been cleaned up meanwhile.
		if again, _ := d.findLog(r.Context(), id); again.settled {
			return d.getLog(w, r)
		}
	}
	if err != nil {
		return unreadable(id, stream, err)
	}
	return nil
}

func parseStream(name string) (job.Stream, error) {
	if !slices.Contains(job.Streams[:], job.Stream(name)) {
		return "", invalid(fmt.Errorf("there is no stream %q; use stdout or stderr", name))
	}
	return job.Stream(name), nil
}

func unreadable(id job.ID, stream job.Stream, err error) error {
	return unavailable("read the %s of job %d: %v", stream, id, err)
}

// readLog copies a stream with the rights of its job's owner, whoever asks.
func (d *daemon) readLog(ctx context.Context, w io.Writer, s logSource) error {
	t, err := d.lodgeOwner(ctx, s.user)
	if err == nil && !s.settled && !s.query.Follow { // drivers that have just started have yet to reach the site
		err = d.watch(ctx, func(now time.Time, _ []job.ID) (bool, error) { return d.engine.Grid(s.user).Settled(now), nil })
	}
	if err != nil {
		return err
	}
	return t.drivers.ReadLog(ctx, s.query, w)
}

// followLog sends a stream from its site as it grows, and returns when there is
// reason to ask again: the attempt is over, or a failed read has had a rest.
func (d *daemon) followLog(ctx context.Context, w *response, id job.ID, source logSource) error {
	rest := ctx
	if d.readLog(ctx, flushing{w}, source) != nil {
		var cancel context.CancelFunc
		rest, cancel = context.WithTimeout(ctx, time.Second)
		defer cancel()
	}
	_, err := d.awaitLog(rest, id, func(s logSource) bool { return s.settled || s.query.Token != source.query.Token })
	if rest.Err() != nil {
		return ctx.Err()
	}
	return err
}

// findLog returns where a job's streams are now.
func (d *daemon) findLog(ctx context.Context, id job.ID) (logSource, error) {
	return d.awaitLog(ctx, id, func(logSource) bool { return true })
}

// awaitLog returns where a job's streams are, once ready is content with that.
func (d *daemon) awaitLog(ctx context.Context, id job.ID, ready func(logSource) bool) (source logSource, err error) {
	err = d.watch(ctx, func(now time.Time, touched []job.ID) (bool, error) {
		if touched != nil && !slices.Contains(touched, source.query.Submission) {
			return false, nil
		}
		v, t, err := d.inspect(now, id)
		if err != nil {
			return false, err
		}
		source = locateLog(v, id, t)
		if !ready(source) {
			return false, nil
		}
		return true, d.addRow(source.query.Work)
	})
	return source, err
}

func locateLog(v *engine.View, id job.ID, t *engine.Task) logSource {
	s := logSource{user: v.Owner.User(), settled: v.Settled(id), query: mad.LogQuery{Submission: v.First}}
	a := t.Lead()
	if a == nil {
		return s
	}
	s.attempt = streamsBegan(t, a, v.Request.Template.Checkpoints())
	if s.query.Work = v.Work(id, a); t.Columns != nil {
		s.query.Work.Variables.Columns, s.query.Work.Variables.Row = t.Columns, t.Row
	}
	switch ended := a.Phase == job.PhaseEnded; {
	case ended && v.State(id).Finished() && !a.Moved():
		s.query.Outcome = a.Outcome
	case ended, a.Phase.Before(job.PhaseRunning):
		s.query.Saved = true
		return s
	}
	s.query.Site, s.query.Token = a.Site, a.Token
	return s
}

// streamsBegan returns the number of the attempt with which a's streams begin. A job
// that resumes takes them along, so one who follows it need not start again.
func streamsBegan(t *engine.Task, a *engine.Attempt, resumes bool) int {
	i := slices.Index(t.Attempts, a)
	for ; i > 0 && t.Attempts[i].Spare == ""; i-- {
		if before := t.Attempts[i-1]; !before.Moved() || !resumes && before.Reason() != job.ReasonSelf {
			break
		}
	}
	return t.Dropped + i + 1
}
