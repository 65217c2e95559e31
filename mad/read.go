package mad

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strconv"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A LogQuery asks for one stream of one attempt.
type LogQuery struct {
	Site       string     `json:"site"`
	Token      job.Token  `json:"token"`
	Submission job.ID     `json:"submission"`
	Work       *job.Work  `json:"work"`
	Stream     job.Stream `json:"stream"`
	Offset     int64      `json:"offset"`
	// Tail, if set, passes over all but so many bytes at the stream's end. A checkpoint and
	// an older agent give them all the same.
	Tail int64 `json:"tail,omitempty"`
	// Outcome is set if the attempt has ended, and its stream has come home.
	Outcome *job.Outcome `json:"outcome,omitempty"`
	// Saved asks for the stream in the job's checkpoint, between two attempts.
	Saved bool `json:"saved,omitempty"`
	// Follow goes on with a stream that is still at the site until the program ends.
	Follow bool `json:"follow,omitempty"`
}

// ReadLog copies a stream to w.
func (s *Set) ReadLog(ctx context.Context, q LogQuery, w io.Writer) error {
	if q.Saved {
		return s.readSaved(ctx, q, w)
	}
	if q.Outcome != nil {
		return s.readHome(q, w)
	}
	session := s.site(q.Site).currentLink().session
	if session == nil {
		return errNotConnected
	}
	path := streamPath(q.Token, q.Stream, q.Offset, q.Follow)
	if q.Tail > 0 {
		path += "&tail=" + strconv.FormatInt(q.Tail, 10)
	}
	stream, err := session.request(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	_, err = io.Copy(w, stream)
	return err
}

func (s *Set) readHome(q LogQuery, w io.Writer) error {
	path, span := s.files.LogPath(q.Submission), q.Outcome.Stdout
	if q.Stream == job.Stderr {
		span = q.Outcome.Stderr
	}
	if _, packed := q.Work.Template.Destination(q.Stream); !packed {
		delivery := s.files.Delivery(q.Token, q.Work)
		if _, err := delivery.Outputs(); err != nil {
			return nil // the job never ran
		}
		path = delivery.StreamFile(q.Stream)
		info, err := os.Stat(path)
		switch {
		case path == "", q.Outcome.Exit == nil && errors.Is(err, fs.ErrNotExist), q.Stream == job.Stderr && joined(delivery):
			return nil
		case err != nil:
			return err
		}
		span = job.Span{Length: info.Size()} // 0 for a device or a pipe
	}
	if q.Tail > 0 {
		q.Offset = max(q.Offset, span.Length-q.Tail)
	}
	if span.Length <= q.Offset {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// Most streams are a line or two, and are read by the thousand.
	length := span.Length - q.Offset
	_, err = io.CopyBuffer(w, io.NewSectionReader(file, span.Offset+q.Offset, length), make([]byte, min(length, 32<<10)))
	return err
}

// Script returns the batch script that a site would get for work. It is empty for
// a site with no batch system, and for one that dozes.
func (s *Set) Script(ctx context.Context, site string, token job.Token, w *job.Work) (string, error) {
	if s.site(site).dozes() {
		return "", nil
	}
	l := s.site(site).currentLink()
	if l.session == nil || l.host == nil {
		return "", errNotConnected
	}
	return l.session.ask(ctx, http.MethodPost, wire.RouteScript, encoded(newTask(token, w, l.host)))
}
