package coproc

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/shell"
)

// A call is a request that has no answer yet, even if its caller has given up.
type call struct {
	Request
	key    key
	answer chan reply
}

// Call sends a request, and returns the last field of its reply. A FAILURE is a
// *[Refusal]. If the request's limit passes, the process is killed.
func (p *Process) Call(ctx context.Context, r Request) (string, error) {
	text, k, err := p.Protocol.encode(r)
	if err != nil {
		return "", err
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	c := &call{Request: r, key: k, answer: make(chan reply, 1)}
	p.send(c, text)
	select {
	case answer := <-c.answer:
		return answer.outcome()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case <-p.ended:
		if len(c.answer) > 0 { // its last words
			return (<-c.answer).outcome()
		}
		return "", p.err
	}
}

func (r reply) outcome() (string, error) {
	switch r.result {
	case success:
		return r.info, nil
	case failure:
		return "", &Refusal{Op: r.op, Message: cmp.Or(shell.LastWords(r.info), "the MAD gave no reason")}
	}
	return "", fmt.Errorf("the answer to %s is malformed", r.op)
}

func (p *Process) send(c *call, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pending = append(p.pending, c); len(p.pending) == 1 {
		p.watchOldest()
	}
	p.unsent = append(p.unsent, text...)
	chans.Poke(p.more)
}

// Abandon expects no more replies to the requests with an ID, whose callers have given up.
func (p *Process) Abandon(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, c := range slices.Backward(p.pending) {
		if len(c.Fields) > 0 && c.Fields[0] == id {
			p.remove(i)
		}
	}
}

// remove ends the wait for a pending call. The caller holds the mutex.
func (p *Process) remove(i int) {
	if p.pending = slices.Delete(p.pending, i, i+1); i == 0 {
		p.watchOldest()
	}
}

// watchOldest starts the clock of the oldest request. The caller holds the mutex.
func (p *Process) watchOldest() {
	if p.watchdog != nil {
		p.watchdog.Stop()
	}
	if len(p.pending) == 0 {
		return
	}
	c := p.pending[0]
	before := c.progress()
	p.watchdog = time.AfterFunc(c.Limit, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		switch {
		case len(p.pending) == 0 || p.pending[0] != c:
		case c.progress() != before:
			p.watchOldest()
		default:
			p.stop(fmt.Errorf("no answer to %s within %s", c.Op, c.Limit.Round(100*time.Millisecond)))
		}
	})
}

func (r Request) progress() int64 {
	if r.Progress == nil {
		return 0
	}
	return r.Progress()
}

func (p *Process) read(stdout io.Reader) {
	lines := bufio.NewReaderSize(stdout, maxLine)
	for midLine := false; ; {
		data, err := lines.ReadSlice('\n')
		tooLong := errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !tooLong { // a line with no end may have been cut short
			return
		}
		if text := strings.TrimSpace(string(data)); text != "" && !midLine {
			p.dispatch(text, tooLong)
		}
		midLine = tooLong
	}
}

func (p *Process) dispatch(text string, tooLong bool) {
	r, fault := p.Protocol.decode(text), ""
	if tooLong {
		r.result, fault = "", "is longer than the limit of 1 MiB"
	} else if !r.wellFormed() {
		fault = "is not a reply"
	}
	if fault == "" && r.op == opCallback && p.Callback != nil {
		p.Callback(r.ids[0], r.result == success, r.info)
		return
	}
	c := p.take(keyOf(r.op, r.ids))
	if c == nil && r.op != opFinalize {
		fault = cmp.Or(fault, "answers no request")
	}
	if fault != "" {
		p.warn(fmt.Sprintf("%s: the line %.80q %s, and is left out", filepath.Base(p.Program), text, fault))
	}
	if c != nil {
		c.answer <- r
	}
}

// take removes the oldest call that has the key, and returns it or nil.
func (p *Process) take(k key) *call {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.pending, func(c *call) bool { return c.key == k })
	if i < 0 {
		return nil
	}
	c := p.pending[i]
	p.remove(i)
	return c
}
