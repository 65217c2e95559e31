package agent

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// flushGrace is how long children that outlive a program may go on writing to
// its streams, as a tee or a compressor does.
const flushGrace = time.Second

// streams are a task's three standard files.
type streams struct {
	child    [3]*os.File
	captures [len(job.Streams)]*capture
	// flushBy is set once the program has ended.
	flushBy time.Time
}

func openStreams(task *wire.Task, cwd string, dir attemptDir) (*streams, error) {
	s := new(streams)
	var err error
	if s.child[0], err = os.Open(shell.Under(cwd, cmp.Or(task.Stdin, os.DevNull))); err != nil {
		return nil, fmt.Errorf("standard input: %w", err)
	}
	for i, stream := range job.Streams {
		switch {
		case stream == job.Stderr && task.Join:
			s.child[1+i] = s.child[i]
		case task.Capture[i]:
			s.captures[i], s.child[1+i], err = newCapture(dir.stream(stream), len(task.Restore) > 0)
		default:
			s.child[1+i], err = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
		}
		if err != nil {
			s.handOver()
			return nil, err
		}
	}
	return s, nil
}

// handOver closes the agent's copies of the child's ends.
func (s *streams) handOver() {
	for _, file := range s.child {
		_ = file.Close() // nothing was written; a nil or joined one fails harmlessly
	}
}

// patience returns what is left of flushGrace, which starts at the first call.
func (s *streams) patience() time.Duration {
	if s.flushBy.IsZero() {
		s.flushBy = time.Now().Add(flushGrace)
	}
	return time.Until(s.flushBy)
}

// settle gives the streams of a program that has ended their time to end too.
func (s *streams) settle() {
	for _, c := range s.captures {
		if c != nil {
			select {
			case <-c.done:
			case <-time.After(s.patience()):
			}
		}
	}
}

// finish waits for the end of the streams once the program has ended, and calls
// kill to be rid of what it left running.
func (s *streams) finish(kill func()) (written [len(job.Streams)]int64, err error) {
	kill = sync.OnceFunc(kill)
	defer kill()
	late := time.AfterFunc(s.patience(), func() {
		kill()
		for _, c := range s.captures {
			if c != nil { // a writer may have left the process group
				_ = c.pipe.SetReadDeadline(time.Now().Add(flushGrace))
			}
		}
	})
	defer late.Stop()
	for i, c := range s.captures {
		if c != nil {
			<-c.done
			written[i], err = c.written, errors.Join(err, c.err)
		}
	}
	return written, err
}

// A capture saves a stream to a file that it makes at the first byte. A quiet
// task so costs the file system nothing.
type capture struct {
	path string
	pipe *os.File
	raw  syscall.RawConn
	// earlier is how much of the file is from earlier attempts.
	earlier int64
	// done is closed when written and err are final.
	done chan struct{}

	// mu is held from a read of the pipe until its bytes are in the file.
	mu      sync.Mutex
	file    *os.File
	written int64
	err     error
}

// pipeSize is what a pipe holds by default, and largestPipe what a program may raise
// that to.
const (
	pipeSize    = 64 << 10
	largestPipe = 1 << 20
)

var buffers = sync.Pool{New: func() any { return new([pipeSize]byte) }}

func newCapture(path string, resumed bool) (c *capture, writeEnd *os.File, err error) {
	c = &capture{path: path, done: make(chan struct{})}
	if resumed {
		c.earlier = sizeOf(path)
		c.written = c.earlier
	}
	if c.pipe, writeEnd, err = os.Pipe(); err != nil {
		return nil, nil, err
	}
	c.raw, _ = c.pipe.SyscallConn() // it fails only for a nil file
	go c.drain()
	return c, writeEnd, nil
}

// sizeOf returns 0 for a file that is absent.
func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

func (c *capture) drain() {
	defer close(c.done)
	defer c.pipe.Close()
	for more := true; more; {
		var err error
		late := c.raw.Read(func(fd uintptr) bool {
			more, err = c.pump(fd)
			return !errors.Is(err, syscall.EAGAIN)
		})
		if late != nil { // the deadline may have passed during a slow write, with the pipe full
			c.flush()
			break
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file != nil {
		c.err = errors.Join(c.err, c.file.Close())
	}
}

// pump saves what the pipe holds, without waiting. more is false at its end.
func (c *capture) pump(fd uintptr) (more bool, err error) {
	buffer := buffers.Get().(*[pipeSize]byte)
	defer buffers.Put(buffer)
	c.mu.Lock()
	defer c.mu.Unlock()
	n, err := syscall.Read(int(fd), buffer[:])
	switch {
	case errors.Is(err, syscall.EAGAIN), errors.Is(err, syscall.EINTR):
		return true, err
	case err != nil:
		c.err = errors.Join(c.err, err)
		return false, err
	}
	c.save(buffer[:n])
	return n > 0, nil
}

// flush returns the length of the file once it has all that was written so far.
func (c *capture) flush() int64 {
	_ = c.raw.Control(func(fd uintptr) { // a closed pipe holds nothing
		for range largestPipe / pipeSize {
			if more, err := c.pump(fd); !more || errors.Is(err, syscall.EAGAIN) {
				return
			}
		}
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.written
}

// save drops what comes after an error, so that the program is not held up.
func (c *capture) save(data []byte) {
	if len(data) == 0 || c.err != nil {
		return
	}
	if c.file == nil {
		if c.err = os.MkdirAll(filepath.Dir(c.path), 0o700); c.err != nil {
			return
		}
		if c.file, c.err = os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); c.err != nil {
			return
		}
	}
	n, err := c.file.Write(data)
	c.written, c.err = c.written+int64(n), err
}
