package external

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/coproc"
)

const (
	// slowestCopy, in bytes a second, is the rate below which a copy counts as hung.
	slowestCopy = 64 << 10
	// A file above bulkSize waits in a line of its own, so that none holds up an order.
	bulkSize               = 1 << 20
	bulkAtOnce, restAtOnce = 4, 8
)

// transfer speaks to the transfer MAD.
type transfer struct {
	mad        *coproc.MAD
	storage    string
	timeout    time.Duration
	ids        idPool
	bulk, rest *semaphore.Weighted
}

func newTransfer(c Config, program coproc.Config) *transfer {
	return &transfer{
		mad: coproc.New(program), storage: c.Storage, timeout: c.Timeout,
		bulk: semaphore.NewWeighted(bulkAtOnce), rest: semaphore.NewWeighted(restAtOnce),
	}
}

// url has GridWay's form, whatever the MAD's real transport.
func (t *transfer) url(dir string) string { return "gsiftp://" + t.storage + "/~/" + dir + "/" }

// A session is what happens between START and END. It has one process, as another would
// not know its ID.
type session struct {
	*transfer
	process *coproc.Process
	id      string
}

func (t *transfer) session(ctx context.Context, files []batch.File, work func(session) error) (err error) {
	line := t.rest
	if slices.ContainsFunc(files, func(f batch.File) bool { return f.Size > bulkSize }) {
		line = t.bulk
	}
	if err := line.Acquire(ctx, 1); err != nil {
		return err
	}
	defer line.Release(1)
	s := session{transfer: t}
	if s.process, err = t.mad.Process(ctx); err != nil {
		return err
	}
	if s.id, err = t.ids.take(); err != nil {
		return err
	}
	defer t.ids.release(s.id)
	defer s.end(context.WithoutCancel(ctx))
	if err := s.call(context.WithoutCancel(ctx), "START", coproc.None); err != nil {
		return err
	}
	return work(s)
}

// end aborts a copy that is no longer wanted, which may then never be answered. A failure
// undoes nothing.
func (s session) end(ctx context.Context) {
	if s.call(ctx, "END", coproc.None) == nil {
		s.process.Abandon(s.id)
	}
}

func (s session) call(ctx context.Context, op, url string) error {
	_, err := s.process.Call(ctx, coproc.Request{Op: op, Fields: []string{s.id, coproc.None, coproc.None, url}, Limit: s.timeout})
	return err
}

func (t *transfer) Make(ctx context.Context, dir string) error {
	return t.session(ctx, nil, func(s session) error {
		err := s.call(ctx, "RMDIR", t.url(dir))
		if _, absent := errors.AsType[*coproc.Refusal](err); err != nil && !absent {
			return err
		}
		return s.call(ctx, "MKDIR", t.url(dir))
	})
}

func (t *transfer) Remove(ctx context.Context, dir string) error {
	return t.session(ctx, nil, func(s session) error { return s.call(ctx, "RMDIR", t.url(dir)) })
}

func (t *transfer) Send(ctx context.Context, dir string, files ...batch.File) error {
	return t.session(ctx, files, func(s session) error {
		for i, f := range files {
			err := withPlainPath(f.Local, func(local string) error { return s.copy(ctx, i, f, "file://"+local, t.url(dir)+f.Name) })
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *transfer) Fetch(ctx context.Context, dir string, f batch.File) error {
	return t.session(ctx, []batch.File{f}, func(s session) error {
		return withPlainPath(f.Local, func(local string) error { return s.copy(ctx, 0, f, t.url(dir)+f.Name, "file://"+local) })
	})
}

// copy allows for the file's size, and for as long as it is seen to grow here.
func (s session) copy(ctx context.Context, index int, f batch.File, from, to string) error {
	const longest = 30 * 24 * 60 * 60 // seconds; a size may be a site's claim
	mode := coproc.None
	if f.Executable {
		mode = "X"
	}
	_, err := s.process.Call(ctx, coproc.Request{
		Op:     "CP",
		Fields: []string{s.id, strconv.Itoa(index), mode, from, to},
		Limit:  s.timeout + time.Duration(min(max(f.Size, 0)/slowestCopy, longest))*time.Second,
		Progress: func() int64 {
			if info, err := os.Stat(f.Local); err == nil {
				return info.Size()
			}
			return 0
		},
	})
	return err
}
