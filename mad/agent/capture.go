package agent

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// A capture saves a stream to a file that it makes at the first byte. A quiet
// task so costs the file system nothing.
type capture struct {
	path string
	pipe *os.File
	raw  syscall.RawConn
	hold *hold
	// earlier is how much of the file is from earlier attempts.
	earlier int64
	// done is closed when written and err are final.
	done chan struct{}

	// mu is held from a read of the pipe until its bytes are in the file.
	mu      sync.Mutex
	file    *os.File
	written int64
	err     error
	// sum is that of this attempt's bytes. doubted is set once a write has failed.
	sum     uint32
	doubted bool
}

// pipeSize is what a pipe holds by default, and largestPipe what a program may raise
// that to.
const (
	pipeSize    = 64 << 10
	largestPipe = 1 << 20
)

var buffers = sync.Pool{New: func() any { return new([pipeSize]byte) }}

func newCapture(path string, resumed bool, h *hold) (c *capture, writeEnd *os.File, err error) {
	c = &capture{path: path, hold: h, done: make(chan struct{})}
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
	if c.doubted && c.err == nil {
		c.err = c.verify()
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

// save waits out a full disk, and so holds the program up once its pipe is full. It
// drops what comes after any other error, which no wait would mend.
func (c *capture) save(data []byte) {
	if len(data) == 0 || c.err != nil {
		return
	}
	c.err = c.hold.do(func() error {
		n, err := c.write(data)
		c.written, c.sum = c.written+int64(n), crc32.Update(c.sum, crc32.IEEETable, data[:n])
		data, c.doubted = data[n:], c.doubted || err != nil
		return err
	})
}

func (c *capture) write(data []byte) (n int, err error) {
	if c.file == nil {
		if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
			return 0, err
		}
		if c.file, err = os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
			return 0, err
		}
	}
	return c.file.Write(data)
}

// verify reads the file back. A network file system tells of a full disk late, at a
// write after those that it has dropped.
func (c *capture) verify() error {
	file, err := os.Open(c.path)
	if err != nil {
		return err
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, io.NewSectionReader(file, c.earlier, c.written-c.earlier)); err != nil {
		return err
	}
	if sum.Sum32() != c.sum {
		return fmt.Errorf("a part of %s was lost while its disk was full", c.path)
	}
	return nil
}
