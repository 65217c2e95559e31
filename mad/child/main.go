package child

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad"
	"github.com/gridwright/gridwright/mad/internal/vet"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// Main runs `gw drivers`, the child. Its one argument, the user's name, is only for ps.
func Main() error {
	runtime.LockOSThread() // the signal for the parent's death is asked for by a thread
	conn, err := connOf(linkDescriptor)
	if err != nil {
		return errors.New("the drivers are started by a shared daemon, and are not for use by hand")
	}
	config := muxConfig()
	config.StreamCloseTimeout = 0 // a user may take any time to read the end of a log
	mux, err := yamux.Server(conn, config)
	if err != nil {
		return err
	}
	defer mux.Close()
	control, err := mux.AcceptStream()
	if err != nil {
		return err
	}
	commands := codec.NewReader(control)
	h, err := codec.Next[hello](commands)
	if err != nil {
		return err
	}
	s, err := openServer(h, wire.NewOutbox(control))
	if err != nil {
		return err
	}
	go s.accept(mux)
	err = s.obey(commands)
	s.set.Close()
	return err
}

// A server is the child's end of the link.
type server struct {
	set   *mad.Set
	begun atomic.Uint64

	// progress tells of each rise of done, which counts the commands carried out.
	progress *sync.Cond
	done     uint64
}

// openServer opens the set while it is root, since the user may have no right to read the
// program. A set touches no other file before its first command.
func openServer(h hello, outbox *wire.Outbox) (s *server, err error) {
	s = &server{progress: sync.NewCond(new(sync.Mutex))}
	s.set, err = mad.Open(context.Background(), mad.Options{
		Dir: h.Dir, Instance: h.Instance, User: job.UID(h.UID), Log: slog.New(slog.NewJSONHandler(os.Stderr, nil)),
		Emit: func(e mad.Event) { outbox.Put(frame(news{e, s.begun.Load()})) },
	})
	if err != nil {
		return nil, err
	}
	return s, become(h)
}

// obey carries out commands until the parent has no more.
func (s *server) obey(commands codec.Reader) error {
	for {
		c, err := codec.Next[command](commands)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		s.begun.Add(1)
		switch {
		case c.Order != nil:
			s.set.Do(*c.Order)
		case c.Change != nil:
			s.set.Apply(*c.Change)
		case c.Reconnect != "":
			s.set.Reconnect(c.Reconnect)
		case c.LoginChanged != "":
			s.set.LoginChanged(c.LoginChanged)
		case c.Credentials != nil:
			s.set.SetCredentials(*c.Credentials)
		}
		s.progress.L.Lock()
		s.done++
		s.progress.L.Unlock()
		s.progress.Broadcast()
	}
}

func (s *server) accept(mux *yamux.Session) {
	for {
		stream, err := mux.AcceptStream()
		if err != nil {
			return
		}
		go s.serve(stream)
	}
}

// serve answers one question, unless the parent closes the stream first.
func (s *server) serve(stream *yamux.Stream) {
	defer stream.Close()
	q, err := codec.Next[question](codec.NewReader(stream))
	if err != nil {
		return
	}
	s.progress.L.Lock()
	for s.done < q.After {
		s.progress.Wait()
	}
	s.progress.L.Unlock()
	if q.Call != nil {
		s.connect(*q.Call, stream)
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, stream)
		_ = stream.SetWriteDeadline(time.Now())
	}()
	last := part{End: true}
	if err := s.answer(ctx, q, partWriter{stream}); err != nil {
		last.Error = vet.Message(err.Error())
	}
	_, _ = stream.Write(frame(last)) // if it fails, nobody is listening
}

func (s *server) answer(ctx context.Context, q question, w io.Writer) (err error) {
	var data []byte
	switch {
	case q.Log != nil:
		return s.set.ReadLog(ctx, *q.Log, w)
	case q.Route != nil:
		var r route
		r.Site, r.ByLogin, err = s.set.Route(ctx, *q.Route)
		data = codec.Encode(r)
	case q.Vitals != nil:
		var v mad.Vitals
		v, err = s.set.Vitals(ctx, *q.Vitals)
		data = codec.Encode(v)
	case q.Script != nil:
		var script string
		script, err = s.set.Script(ctx, q.Script.Site, q.Script.Token, q.Script.Work)
		data = []byte(script)
	default:
		return s.set.Purge(ctx, q.Purge)
	}
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// A partWriter sends the bytes of an answer.
type partWriter struct{ stream io.Writer }

func (w partWriter) Write(p []byte) (n int, err error) {
	for chunk := range slices.Chunk(p, maxPartData) {
		if _, err := w.stream.Write(frame(part{Data: chunk})); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}
