package agent

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/internal/console"
	"github.com/gridwright/gridwright/mad/internal/chans"
)

// errHungUp is why a process is stopped whose client has gone.
var errHungUp = errors.New("its client went away")

// A tie joins a caller to a process, by three pipes or by a terminal.
type tie struct {
	caller
	family *family
	// input and outputs are the agent's ends. With a terminal, that is the one of each.
	input    *os.File
	outputs  []*os.File
	terminal *terminal
	// drained is closed once all output is on its way to the caller.
	drained chan struct{}
}

// tieTo starts inv for a caller, in a session of its own. It calls hungUp once the caller has gone.
func (inv invocation) tieTo(ctx context.Context, c caller, hungUp context.CancelCauseFunc) (*tie, error) {
	t := &tie{caller: c, drained: make(chan struct{})}
	child, err := t.open()
	var heads []*os.Process
	if err == nil {
		inv.session = inSession(t.terminal != nil)
		heads, err = inv.spawnAll(0, child)
	}
	if closeAll(child...); err != nil {
		t.close()
		return nil, err
	}
	go t.feed()
	go t.drain()
	go func() { // also while an image is being pulled, below
		<-c.Gone()
		hungUp(errHungUp)
	}()
	t.family = inv.familyOf(ctx, heads)
	t.family.leadSession(t.terminal != nil)
	go func() {
		defer c.Close()
		for o := range c.Orders() {
			t.obey(o)
		}
	}()
	return t, nil
}

// open returns the process's ends, as far as it has made them.
func (t *tie) open() (child []*os.File, err error) {
	if t.Terminal != nil {
		var slave *os.File
		if t.terminal, slave, err = openTerminal(console.Size{Rows: t.Terminal.Rows, Columns: t.Terminal.Columns}); err != nil {
			return nil, err
		}
		t.input, t.outputs = t.terminal.File, []*os.File{t.terminal.File}
		return []*os.File{slave, slave, slave}, nil
	}
	child = make([]*os.File, 3)
	t.outputs = make([]*os.File, 2)
	child[0], t.input, err = os.Pipe()
	for i := 0; i < len(t.outputs) && err == nil; i++ {
		t.outputs[i], child[1+i], err = os.Pipe()
	}
	return child, err
}

func (t *tie) close() {
	closeAll(t.input)
	closeAll(t.outputs...)
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // none holds data back; a nil or closed one fails harmlessly
	}
}

// feed passes the caller's input on, and then its end.
func (t *tie) feed() {
	if t.terminal != nil {
		t.terminal.feed(t.Stdin())
		return
	}
	if _, err := io.Copy(t.input, t.Stdin()); err == nil { // the process need not read it all
		closeAll(t.input)
	}
}

func (t *tie) drain() {
	defer close(t.drained)
	var streams sync.WaitGroup
	for i, file := range t.outputs {
		streams.Go(func() { passOn([...]io.Writer{t.Stdout(), t.Stderr()}[i], file) })
	}
	streams.Wait()
}

// passOn copies a process's output until its end. After the file's deadline it copies only what
// the file holds, however long the caller takes over that.
func passOn(w io.Writer, file *os.File) {
	_, err := io.Copy(w, struct{ io.Reader }{file})
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		_, _ = io.Copy(io.Discard, file) // a process whose caller has gone may yet have to tidy up
		return
	}
	var rest []byte
	control(file, func(fd int) {
		for buffer := make([]byte, pipeSize); len(rest) < largestPipe; {
			n, _ := syscall.Read(fd, buffer)
			if n <= 0 {
				return
			}
			rest = append(rest, buffer[:n]...)
		}
	})
	_, _ = w.Write(rest) // it fails only if the caller has gone
}

// control calls f with a file's descriptor, unless the file is closed.
func control(file *os.File, f func(fd int)) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { f(int(fd)) })
	}
}

func (t *tie) obey(o console.Order) {
	switch signal := unix.SignalNum(o.Signal); {
	case chans.Closed(t.family.ended):
	case o.Resize != nil && t.terminal != nil:
		t.terminal.resize(*o.Resize)
	case signal != 0 && t.terminal != nil && t.family.detached == nil:
		signalGroup(t.terminal.foreground(t.family.group), signal)
	case signal != 0:
		signalGroup(t.family.group, signal)
	}
}

// settle gives the children of a process that has ended their time to finish writing.
func (t *tie) settle() {
	select {
	case <-t.drained:
	case <-time.After(flushGrace):
	}
}

// finish tells the caller of the end, once the family has been killed. The caller may take any
// time over the output, until ctx ends.
func (t *tie) finish(ctx context.Context, end console.End) {
	defer t.close()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(killGrace, t.Close) })()
	for _, file := range t.outputs {
		_ = file.SetReadDeadline(time.Now()) // a writer may have left the session
	}
	<-t.drained
	t.Finish(end)
}
