package agent

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/chirp"
)

const (
	// slowestStreams bounds the time for which the berth lacks what a program has printed.
	slowestStreams = 30 * time.Second
	// lastTries is how often an errand is tried once the node wants its slot back.
	lastTries = 3
)

var errAbandoned = errors.New("the job's directory is gone from the access point")

// A courier joins the directory of a visitor that a [ferry] has brought to its berth. Orders
// come in as files, and the bulletin goes out after all that it tells of. A file only
// grows, or is removed first, so each errand can be repeated after any failure.
type courier struct {
	*visitor
	wake chan struct{}

	// turn is held for an errand.
	turn sync.Mutex
	conn *chirp.Conn
	// sent has the sizes that files are known to have in the berth, where the latest
	// checkpoint is number saved.
	sent  map[string]int64
	saved int
	// stale names the files whose copies in the berth are to be made afresh.
	stale []string
}

// land is [visit] for a job that a ferry has brought.
func land(granted context.Context, path string) error {
	v, err := newVisitor(path)
	if err != nil {
		return err
	}
	v.courier = &courier{visitor: v, wake: make(chan struct{}, 1), sent: map[string]int64{}}
	if won, err := v.courier.take(granted); !won {
		return err
	}
	go v.courier.commute(context.WithoutCancel(granted))
	return v.stay(granted)
}

// take claims the attempt in the berth, which outlasts the node's directory.
func (c *courier) take(granted context.Context) (won bool, err error) {
	err = c.insist(granted, func() error {
		err := c.conn.Mkdir(attemptDir("").claim())
		if err == nil {
			_ = c.conn.Remove(parcelFile) // it only takes up room
		} else if errors.Is(err, fs.ErrNotExist) {
			return errAbandoned
		}
		return err
	})
	if errors.Is(err, fs.ErrExist) { // the batch system has started it a second time
		return false, nil
	}
	return err == nil, err
}

// errand runs do with a connection.
func (c *courier) errand(ctx context.Context, do func() error) (err error) {
	c.turn.Lock()
	defer c.turn.Unlock()
	if c.conn == nil {
		if c.conn, err = chirp.Dial(context.WithoutCancel(ctx), os.Getenv(chirp.ConfigVariable)); err != nil {
			return err
		}
	}
	if err = do(); err != nil { // the answers may be out of step
		_ = c.conn.Close()
		c.conn = nil
	}
	return err
}

// insist repeats an errand while the access point is out of reach or its disk is full. If that
// lasts, the batch system ends the job.
func (c *courier) insist(granted context.Context, do func() error) error {
	for since, left := time.Now(), lastTries; ; <-nextLook(since) {
		err := c.errand(granted, do)
		if granted.Err() != nil {
			left--
		}
		final := slices.ContainsFunc([]error{chirp.ErrForbidden, fs.ErrPermission, fs.ErrExist, errAbandoned}, func(e error) bool { return errors.Is(err, e) })
		if err == nil || final || left == 0 {
			return err
		}
	}
}

// commute goes to and fro for as long as the visitor lives, and less often while nothing happens.
func (c *courier) commute(ctx context.Context) {
	var failing bool
	for began, changedAt, streamsAt := time.Now(), time.Now(), time.Now(); ; {
		select {
		case <-nextLook(changedAt):
		case <-c.wake:
			changedAt = time.Now()
		}
		var streams []string
		if time.Since(streamsAt) >= min(time.Since(began)/10, slowestStreams) {
			streams, streamsAt = streamFiles(), time.Now()
		}
		// Orders come first, as they must get through though the berth's disk is full.
		err := c.errand(ctx, func() error {
			if err := c.bring(); err != nil {
				return err
			}
			return c.deliver(streams...)
		})
		if err != nil && !failing {
			slog.Warn("reach the access point", "error", err)
		}
		failing = err != nil
	}
}

func streamFiles() (names []string) {
	for _, s := range job.Streams {
		names = append(names, string(s))
	}
	return names
}

// settle returns once the berth has the bulletin, and the visitor the orders given until then.
func (c *courier) settle(granted context.Context) error {
	return c.insist(granted, func() error {
		err := c.deliver()
		return errors.Join(err, c.bring())
	})
}

// bring makes here each order that the berth has. A berth that is gone bars and cancels.
func (c *courier) bring() error {
	names, err := c.conn.List()
	if err != nil {
		return err
	}
	if !slices.Contains(names, batch.Wrapper) {
		names, err = []string{barFile, cancelFile}, errAbandoned
	}
	for _, name := range names {
		if isOrder(name) && !c.has(name) {
			err = errors.Join(err, os.WriteFile(c.dir.file(name), nil, 0o600))
			chans.Poke(c.wake)
		}
	}
	return err
}

// deliver sends the latest checkpoint, the named files, and then the bulletin as it was before.
func (c *courier) deliver(names ...string) error {
	c.mu.Lock()
	news, length := c.last, c.length
	c.mu.Unlock()
	if news.Exit != nil {
		if names = streamFiles(); !news.OutputsFollow {
			names = append(names, outputsFile)
		}
	}
	if number := news.Checkpoint; number > c.saved && (news.Exit == nil || !succeeded(*news.Exit)) {
		_ = c.conn.Mkdir(attemptDir("").checkpoints()) // all but the first find it there
		if err := c.send(attemptDir("").checkpoint(number), news.CheckpointSize); err != nil {
			_ = c.conn.Remove(attemptDir("").checkpoint(number)) // a newer may take its place
			return err
		}
	}
	for _, name := range names {
		if err := c.send(name, sizeOf(c.dir.file(name))); err != nil {
			return err
		}
	}
	if err := c.send(bulletinFile, length); err != nil {
		return err
	}
	if news.Checkpoint > c.saved {
		_ = c.conn.Remove(attemptDir("").checkpoint(c.saved)) // the first has none before it
		c.saved = news.Checkpoint
	}
	return nil
}

// resendStreams is for when a wrapper's streams have given way to its program's.
func (c *courier) resendStreams() {
	c.turn.Lock()
	defer c.turn.Unlock()
	c.stale = streamFiles()
}

func (c *courier) send(name string, size int64) error {
	if i := slices.Index(c.stale, name); i >= 0 {
		if err := c.conn.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		c.stale, c.sent[name] = slices.Delete(c.stale, i, i+1), 0
	}
	if c.sent[name] >= size {
		return nil
	}
	file, err := os.Open(c.dir.file(name))
	if err != nil {
		return err
	}
	defer file.Close()
	if err := c.conn.Extend(name, file, size); err != nil {
		return err
	}
	c.sent[name] = size
	return nil
}
