package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// flushGrace is how long children that outlive a program may go on writing to
// its streams, as a tee or a compressor does.
const flushGrace = time.Second

// streams are a task's three standard files.
type streams struct {
	child    [3]*os.File
	captures [len(job.Streams)]*capture
}

func openStreams(task *wire.Task, cwd string, dir attemptDir) (*streams, error) {
	s := new(streams)
	var err error
	if s.child[0], err = os.Open(under(cwd, cmp.Or(task.Stdin, os.DevNull))); err != nil {
		return nil, fmt.Errorf("standard input: %w", err)
	}
	for i, stream := range job.Streams {
		switch {
		case stream == job.Stderr && task.Join:
			s.child[1+i] = s.child[i]
		case task.Capture[i]:
			s.captures[i], s.child[1+i], err = newCapture(dir.stream(stream))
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

// finish waits for the end of the streams once the program has ended, and calls
// kill to be rid of what it left running.
func (s *streams) finish(kill func()) (written [len(job.Streams)]int64, err error) {
	kill = sync.OnceFunc(kill)
	defer kill()
	late := time.AfterFunc(flushGrace, func() {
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
	file *os.File
	// done is closed when written and err are final.
	done    chan struct{}
	written int64
	err     error
}

// pipeSize is what a pipe holds by default.
const pipeSize = 64 << 10

var buffers = sync.Pool{New: func() any { return new([pipeSize]byte) }}

func newCapture(path string) (c *capture, writeEnd *os.File, err error) {
	c = &capture{path: path, done: make(chan struct{})}
	if c.pipe, writeEnd, err = os.Pipe(); err != nil {
		return nil, nil, err
	}
	go c.drain()
	return c, writeEnd, nil
}

func (c *capture) drain() {
	defer close(c.done)
	defer c.pipe.Close()
	buffer := buffers.Get().(*[pipeSize]byte)
	defer buffers.Put(buffer)
	for last := false; ; {
		n, err := c.pipe.Read(buffer[:])
		c.save(buffer[:n])
		if last || err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			if !last && !errors.Is(err, io.EOF) {
				c.err = errors.Join(c.err, err)
			}
			break
		}
		// The deadline may have passed during a slow write, with the pipe full.
		if last = err != nil; last {
			_ = c.pipe.SetReadDeadline(time.Now().Add(10 * time.Millisecond))
		}
	}
	if c.file != nil {
		c.err = errors.Join(c.err, c.file.Close())
	}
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
		if c.file, c.err = os.Create(c.path); c.err != nil {
			return
		}
	}
	n, err := c.file.Write(data)
	c.written, c.err = c.written+int64(n), err
}
