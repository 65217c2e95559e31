package coproc

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	defaultInitLimit = 30 * time.Second
	// The pause before a new start doubles, until a process has lasted for longestPause.
	firstPause, longestPause = 100 * time.Millisecond, 30 * time.Second
	// maxWarned bounds the memory of warnings. No more are given after it.
	maxWarned = 100
)

// A Config says how to run a MAD.
type Config struct {
	Protocol Protocol
	// Program gets Args as its one argument, even if that is empty.
	Program, Args string
	// Dir and Env are as in [os/exec.Cmd].
	Dir string
	Env []string
	// InitLimit, if set, replaces the time that INIT may take.
	InitLimit time.Duration
	// Warn gets each distinct malformed line once.
	Warn func(warning string)
	// Callback, if set, gets the CALLBACK lines. It must not wait for the MAD.
	Callback func(id string, succeeded bool, info string)
}

// A MAD is a program that is kept running from its first use. It is safe for
// concurrent use.
type MAD struct {
	config Config

	mu      sync.Mutex
	current *Process
	pause   time.Duration
	closed  bool
	warned  map[string]bool
}

// New returns a MAD that has not been started.
func New(c Config) *MAD { return &MAD{config: c, warned: map[string]bool{}} }

var errClosed = errors.New("the MAD was told to finish")

// Process returns a process that has answered INIT, and starts one if need be. One that
// differs from the last knows nothing of earlier requests.
func (m *MAD) Process(ctx context.Context) (*Process, error) {
	p, err := m.currentOrNext()
	if err != nil {
		return nil, err
	}
	select {
	case <-p.ready:
		return p, nil
	case <-p.ended:
		return nil, p.err
	case <-ctx.Done():
		return nil, p.describe(errors.New("no answer to INIT yet"))
	}
}

func (m *MAD) currentOrNext() (*Process, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	last := m.current
	switch {
	case m.closed:
		return nil, errClosed
	case last == nil:
		m.current = launch(m.config, m.warn, 0)
	case last.Ended():
		if m.pause = min(max(2*m.pause, firstPause), longestPause); last.endedAt.Sub(last.startAt) > longestPause {
			m.pause = firstPause
		}
		m.current = launch(m.config, m.warn, time.Until(last.endedAt.Add(m.pause)))
	}
	return m.current, nil
}

func (m *MAD) warn(warning string) {
	m.mu.Lock()
	fresh := !m.warned[warning] && len(m.warned) < maxWarned
	if fresh {
		m.warned[warning] = true
	}
	m.mu.Unlock()
	if fresh {
		m.config.Warn(warning)
	}
}

// Close sends FINALIZE, and returns when the process has ended.
func (m *MAD) Close() {
	m.mu.Lock()
	p := m.current
	m.closed = true
	m.mu.Unlock()
	if p != nil {
		p.stop(errClosed)
		<-p.ended
	}
}
