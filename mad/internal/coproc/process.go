package coproc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/mad/internal/chans"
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
	stderr  tail
	// ready is closed once INIT has succeeded, and ended once err and endedAt are set.
	ready, ended chan struct{}
	err          error
	endedAt      time.Time

	// more is signalled when unsent has grown.
	more chan struct{}

	mu sync.Mutex
	// unsent holds lines, so that no caller waits for a process that does not read.
	unsent  []byte
	pending []*call
	// watchdog times the oldest of pending.
	watchdog *time.Timer
}

// launch starts a process after a pause.
func launch(c Config, warn func(string), pause time.Duration) *Process {
	ctx, stop := context.WithCancelCause(context.Background())
	p := &Process{
		Config: c, warn: warn, startAt: time.Now().Add(max(pause, 0)), stop: stop,
		more: make(chan struct{}, 1), ready: make(chan struct{}), ended: make(chan struct{}),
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
	if !chans.Sleep(ctx.Done(), time.Until(p.startAt)) {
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
		case <-p.more:
			p.mu.Lock()
			lines := p.unsent
			p.unsent = nil
			p.mu.Unlock()
			_, _ = stdin.Write(lines)
		case <-ctx.Done():
			text, _, _ := p.Protocol.encode(Request{Op: opFinalize})
			_, _ = io.WriteString(stdin, text)
			return
		}
	}
}

// Ended reports whether the process has died or been killed.
func (p *Process) Ended() bool { return chans.Closed(p.ended) }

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
