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
	// tailGrace is how long a page waits for the rest of a finished job's stream.
	tailGrace = 300 * time.Millisecond
)

// A logKey names a stream of a job that has had so many attempts. Another attempt has another.
type logKey struct {
	job      client.JobID
	attempts int
	stream   client.Stream
}

// A logReader is [client.Client.Log].
type logReader func(ctx context.Context, id client.JobID, s client.Stream, follow bool, w io.Writer) error

// tails follows the streams that pages show, so that each is read once however often a
// page is refreshed, and only its end is kept.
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
	// Skipped counts the bytes before it.
	Skipped int64
	// Trouble is why the rest cannot be read now.
	Trouble error
}

// read returns what there is of a stream. If its job has finished, that is likely all of it.
func (ts *tails) read(key logKey, finished bool) excerpt {
	t := ts.follow(key)
	if finished {
		select {
		case <-t.over:
		case <-time.After(tailGrace):
		}
	}
	e := t.excerpt()
	if e.Stream = key.stream; e.Trouble != nil {
		t.idle.Reset(0) // the next page tries again
	}
	return e
}

func (ts *tails) follow(key logKey) *tail {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t := ts.open[key]; t != nil {
		t.idle.Reset(tailIdle)
		return t
	}
	ctx, cancel := context.WithCancel(ts.ctx)
	t := &tail{over: make(chan struct{})}
	t.idle = time.AfterFunc(tailIdle, func() {
		ts.mu.Lock()
		defer ts.mu.Unlock()
		if cancel(); ts.open[key] == t {
			delete(ts.open, key)
		}
	})
	ts.open[key] = t
	go func() { t.end(ts.log(ctx, key.job, key.stream, true, t)) }()
	return t
}

// A tail keeps the end of what is written to it.
type tail struct {
	idle *time.Timer
	over chan struct{}

	mu      sync.Mutex
	data    []byte
	written int64
	err     error
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written += int64(len(p))
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-tailSize):]
	return len(p), nil
}

func (t *tail) end(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.err = err
	close(t.over)
}

func (t *tail) excerpt() excerpt {
	t.mu.Lock()
	defer t.mu.Unlock()
	return excerpt{Text: strings.ToValidUTF8(string(t.data), "\uFFFD"), Skipped: t.written - int64(len(t.data)), Trouble: t.err}
}
