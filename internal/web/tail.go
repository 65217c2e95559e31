package web

import (
	"context"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/gridwright/gridwright/client"
)

const (
	// tailSize is how much of a stream's end a page shows.
	tailSize = 64 << 10
	// A stream is followed until no page has asked for it in so long.
	tailIdle = 15 * time.Second
	// tailGrace is how long a page waits for a finished job's stream.
	tailGrace = 300 * time.Millisecond
	// tailRest lies between a read that has broken off and the next.
	tailRest = time.Second
)

// A logKey names a stream of a job that has had so many attempts. Another attempt has another,
// and so has the stream once it has come home.
type logKey struct {
	job      client.JobID
	attempts int
	finished bool
	stream   client.Stream
}

// A logReader is [client.Client.LogTail].
type logReader func(ctx context.Context, id client.JobID, s client.Stream, n int64, w io.Writer) error

// tails follows the ends of the streams that pages show, so that each is read once however
// often a page is refreshed, and a slow site holds up no page.
type tails struct {
	log  logReader
	ctx  context.Context
	stop context.CancelFunc

	mu   sync.Mutex
	open map[logKey]*tail
}

func newTails(log logReader) *tails {
	ctx, stop := context.WithCancel(context.Background())
	return &tails{log: log, ctx: ctx, stop: stop, open: map[logKey]*tail{}}
}

func (ts *tails) close() { ts.stop() }

// An excerpt is the end of a stream, as far as that has been read.
type excerpt struct {
	Stream client.Stream
	Text   string
	// Cut is set if there is more before it, and Final if there will be none after.
	Cut, Final bool
	// Trouble is why the rest cannot be read now.
	Trouble error
}

// read returns what there is of a stream. If its job has finished, that is likely all of it.
func (ts *tails) read(key logKey) excerpt {
	t := ts.watch(key)
	if key.finished {
		select {
		case <-t.whole:
			e := t.excerpt(key.stream)
			e.Final = true
			return e
		case <-time.After(tailGrace):
		}
	}
	return t.excerpt(key.stream)
}

// watch has a stream followed for another [tailIdle].
func (ts *tails) watch(key logKey) *tail {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t := ts.open[key]; t != nil {
		t.idle.Reset(tailIdle)
		return t
	}
	ctx, cancel := context.WithCancel(ts.ctx)
	t := &tail{whole: make(chan struct{})}
	t.idle = time.AfterFunc(tailIdle, func() {
		ts.mu.Lock()
		defer ts.mu.Unlock()
		if cancel(); ts.open[key] == t {
			delete(ts.open, key)
		}
	})
	ts.open[key] = t
	go ts.follow(ctx, key, t)
	return t
}

func (ts *tails) follow(ctx context.Context, key logKey, t *tail) {
	for {
		t.begin()
		err := ts.log(ctx, key.job, key.stream, tailSize+1, t) // the extra byte shows a cut
		if t.end(err); err == nil && key.finished {
			close(t.whole)
			return
		}
		select {
		case <-time.After(tailRest):
		case <-ctx.Done():
			return
		}
	}
}

// A tail keeps the end of what the latest read has written to it.
type tail struct {
	idle  *time.Timer
	whole chan struct{}

	mu   sync.Mutex
	data []byte
	// stale data is of an earlier read, and stands until this one has some.
	stale bool
	err   error
}

func (t *tail) begin() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stale, t.err = true, nil
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stale {
		t.data, t.stale = nil, false
	}
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-tailSize-1):]
	return len(p), nil
}

func (t *tail) end(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.err = err
}

func (t *tail) excerpt(of client.Stream) excerpt {
	t.mu.Lock()
	defer t.mu.Unlock()
	from := max(0, len(t.data)-tailSize)
	return excerpt{Stream: of, Text: strings.ToValidUTF8(string(t.data[from:]), "\uFFFD"), Cut: from > 0, Trouble: t.err}
}
