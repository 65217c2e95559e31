package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/gridwright/gridwright/internal/home"
)

// A Wait says which jobs to wait for. A job is settled when it has finished, has
// a dependency that can no longer be met, or is held by its array's MAX_FAILURES.
type Wait struct {
	Selection
	// Any ends the wait when one job is settled, instead of all. In an array,
	// dismissed tasks do not count for that until all are settled.
	Any bool `json:"any,omitempty"`
}

// Progress is how far the jobs of a wait have come.
type Progress struct {
	Tally Tally `json:"tally"`
	// Over is set on the last report of a wait.
	Over bool `json:"over"`
	// Job is the job that ended a wait for any.
	Job *JobID `json:"job,omitempty"`
	// RemainingSeconds is how long the wait is expected to last yet, or 0 if there is
	// nothing to go by.
	RemainingSeconds float64 `json:"remaining_seconds,omitempty"`
}

// Wait blocks until the wait is over, and returns the last report. It calls
// report, which may be nil, at once and then on changes, at most ten times a
// second. It rides out a restart of the daemon.
func (c *Client) Wait(ctx context.Context, w Wait, report func(Progress)) (last Progress, err error) {
	return await(ctx, c, http.MethodPost, "/v1/wait", w, report, func(p Progress) bool { return p.Over })
}

// await reads reports until one is the last, and asks again if they end before that.
func await[T any](ctx context.Context, c *Client, method, path string, body any, report func(T), isLast func(T) bool) (last T, err error) {
	err = c.persist(ctx, func() error {
		over := false
		for next, err := range stream[T](ctx, c, method, path, body) {
			if err != nil {
				return err
			}
			if last = next; report != nil {
				report(next)
			}
			over = isLast(next)
		}
		if !over {
			return errBroken
		}
		return nil
	})
	return last, err
}

// Log copies one stream of a job to w: what a running job has written so far,
// or all that a finished one wrote. With follow it goes on until the job is
// settled, through later attempts and restarts of the daemon.
func (c *Client) Log(ctx context.Context, id JobID, s Stream, follow bool, w io.Writer) error {
	// An answer covers one attempt, and names it, so that the next request can
	// resume inside it or go on to the one after.
	var attempt string
	var offset int64
	return c.persist(ctx, func() error {
		for {
			path := fmt.Sprintf("/v1/jobs/%d/log?stream=%s&follow=%t&attempt=%s&offset=%d", id, s, follow, attempt, offset)
			resp, err := c.send(ctx, http.MethodGet, path, nil)
			if err != nil {
				return err
			}
			if got := resp.Header.Get(home.AttemptHeader); got != attempt {
				attempt, offset = got, 0
			}
			n, err := io.Copy(w, brokenReader{ctx, resp.Body})
			offset += n
			if err := errors.Join(err, resp.Body.Close()); err != nil {
				return err
			}
			if last, _ := strconv.ParseBool(resp.Header.Get(home.LastHeader)); last || !follow {
				return nil
			}
		}
	})
}

// LogTail copies the last n bytes of a job's stream to w, and then what the job adds to it. The
// rest is not read, unless it comes from a checkpoint or from an older daemon or agent. Unlike
// [Client.Log] it ends with the attempt, or soon after the site or the daemon is lost.
func (c *Client) LogTail(ctx context.Context, id JobID, s Stream, n int64, w io.Writer) error {
	resp, err := c.send(ctx, http.MethodGet, fmt.Sprintf("/v1/jobs/%d/log?stream=%s&follow=true&tail=%d", id, s, n), nil)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, brokenReader{ctx, resp.Body})
	return errors.Join(err, resp.Body.Close())
}

// A brokenReader tells errors of the connection from those of a copy's writer.
type brokenReader struct {
	ctx context.Context
	io.Reader
}

func (r brokenReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = broken(r.ctx, err)
	}
	return n, err
}

// persist repeats a long call for as long as it ends in a broken connection. The
// repeat revives a personal daemon that crashed. Any other is waited for.
func (c *Client) persist(ctx context.Context, try func() error) error {
	err := try()
	for resumed := false; errors.Is(err, errBroken) || resumed && away(err); resumed = true {
		if over := c.way.pause(ctx); ctx.Err() != nil {
			return ctx.Err()
		} else if over != nil {
			return fmt.Errorf("%w: %w", err, over)
		}
		if !c.way.stopped() {
			err = try()
		}
	}
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
