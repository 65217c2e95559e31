package coproc

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/mad/internal/shell"
)

// farewell is how long a process has to leave after FINALIZE, and how long its children
// may keep its output open after it has.
const farewell = time.Second

// A Process is one life of a MAD. It is safe for concurrent use.
type Process struct {
	Config
	warn    func(string)
	startAt time.Time
	stop    context.CancelCauseFunc
	lines   chan string
	stderr  tail
	// ready is closed once INIT has succeeded, and ended once err and endedAt are set.
	ready, ended chan struct{}
	err          error
	endedAt      time.Time

	// sending keeps pending in the order of the lines.
	sending chan struct{}

	mu      sync.Mutex
	pending []*call
	// watchdog times the oldest of pending.
	watchdog *time.Timer
}

// A call is a request that has no answer yet, even if its caller has given up.
type call struct {
	Request
	key    key
	answer chan reply
}

// launch starts a process after a pause.
func launch(c Config, warn func(string), pause time.Duration) *Process {
	ctx, stop := context.WithCancelCause(context.Background())
	p := &Process{
		Config: c, warn: warn, startAt: time.Now().Add(max(pause, 0)), stop: stop,
		lines: make(chan string), sending: make(chan struct{}, 1), ready: make(chan struct{}), ended: make(chan struct{}),
	}
	go func() {
		stop(p.live(ctx))
		p.err, p.endedAt = p.describe(context.Cause(ctx)), time.Now()
		close(p.ended)
	}()
	return p
}

// live runs the program until it ends or ctx does, and returns how it ended.
func (p *Process) live(ctx context.Context) error {
	select {
	case <-time.After(time.Until(p.startAt)):
	case <-ctx.Done():
		return ctx.Err()
	}
	stdout, output := io.Pipe()
	cmd := exec.CommandContext(ctx, p.Program, p.Args)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.Dir, p.Env, output, &p.stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = farewell
	cmd.Cancel = func() error {
		if errors.Is(context.Cause(ctx), errClosed) {
			return os.ErrProcessDone // it has FINALIZE, and WaitDelay bounds the wait
		}
		return p.kill(cmd.Process)
	}
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	var reading sync.WaitGroup
	reading.Go(func() { p.read(stdout) })
	go p.write(ctx, stdin)
	go p.initialize(ctx)
	_ = cmd.Wait()          // the state says it all
	_ = p.kill(cmd.Process) // it fails if nothing is left
	_ = output.Close()      // it never fails
	reading.Wait()
	return fmt.Errorf("it ended (%s)", cmd.ProcessState)
}

// kill takes the children too, where it can: a copy that went on would meet its repetition.
func (p *Process) kill(leader *os.Process) error {
	if p.Protocol.forks {
		return leader.Kill()
	}
	return syscall.Kill(-leader.Pid, syscall.SIGKILL)
}

func (p *Process) initialize(ctx context.Context) {
	r := Request{Op: opInit, Fields: []string{p.Protocol.init}, Limit: cmp.Or(p.InitLimit, defaultInitLimit)}
	if _, err := p.Call(ctx, r); err != nil {
		p.stop(errors.New(err.Error())) // as a Refusal, it would pass for that of another request
		return
	}
	close(p.ready)
}

// write ignores errors: a process that does not read is found dead or hung.
func (p *Process) write(ctx context.Context, stdin io.WriteCloser) {
	defer stdin.Close()
	for {
		select {
		case text := <-p.lines:
			_, _ = io.WriteString(stdin, text)
		case <-ctx.Done():
			text, _, _ := p.Protocol.encode(Request{Op: opFinalize})
			_, _ = io.WriteString(stdin, text)
			return
		}
	}
}

// Call sends a request, and returns the last field of its reply. A FAILURE is a
// *[Refusal]. If the request's limit passes, the process is killed.
func (p *Process) Call(ctx context.Context, r Request) (string, error) {
	text, k, err := p.Protocol.encode(r)
	if err != nil {
		return "", err
	}
	c := &call{Request: r, key: k, answer: make(chan reply, 1)}
	go p.send(ctx, c, text)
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

func (p *Process) send(ctx context.Context, c *call, text string) {
	select {
	case p.sending <- struct{}{}:
		defer func() { <-p.sending }()
	case <-ctx.Done():
		return
	}
	p.mu.Lock()
	if p.pending = append(p.pending, c); len(p.pending) == 1 {
		p.watchOldest()
	}
	p.mu.Unlock()
	select {
	case p.lines <- text:
	case <-p.ended:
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
	if p.pending = slices.Delete(p.pending, i, i+1); i == 0 {
		p.watchOldest()
	}
	return c
}

// Ended reports whether the process has died or been killed.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// describe adds the program's name and its last words to an error.
func (p *Process) describe(err error) error {
	if said := p.stderr.String(); said != "" {
		err = fmt.Errorf("%w; it said: %s", err, said)
	}
	return fmt.Errorf("%s: %w", filepath.Base(p.Program), err)
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(data []byte) (int, error) {
	const kept = 1000
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	t.text = slices.Delete(t.text, 0, max(0, len(t.text)-kept))
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return shell.LastWords(string(t.text))
}
