package tether

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/disk"
)

// The directions, which name their segments.
const (
	up   = "up" // from the pilot
	down = "down"
)

const (
	// A segment that has reached segmentSize is followed by a new one. The reader removes
	// those that it has read, and the writer waits while there are maxSegments.
	segmentSize = 256 << 10
	maxSegments = 4

	heartbeat = 10 * time.Second
)

var (
	errSilent  = fmt.Errorf("no sign of the far end for %v", silence)
	errRemoved = errors.New("the connection's files have been removed")
)

// A fileLine is a line through a directory of the shared file system. It takes one Read
// at a time. It never looks for a file before that is made, since NFS would remember the miss.
type fileLine struct {
	dir      string
	once     sync.Once
	closed   chan struct{}
	wrote    chan struct{} // tells Read that an answer may come soon
	deserted atomic.Bool   // the far end has hung up or died

	in      cursor
	unread  []byte    // frames from the cursor on
	payload []byte    // the rest of the frame before them
	busy    time.Time // when data last passed
	ended   error

	writing sync.Mutex
	out     cursor
}

// createFileLine makes a line's directory, and returns the pilot's end.
func createFileLine(dir string) (*fileLine, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	l := newFileLine(dir, down, up)
	if err := errors.Join(touch(l.in.path(0)), touch(l.out.path(0))); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func newFileLine(dir, in, out string) *fileLine {
	l := &fileLine{
		dir:    dir,
		closed: make(chan struct{}),
		wrote:  make(chan struct{}, 1),
		in:     cursor{stem: filepath.Join(dir, in)},
		out:    cursor{stem: filepath.Join(dir, out)},
		busy:   time.Now(),
	}
	go l.beat()
	return l
}

func (l *fileLine) Link() pilot.Link { return pilot.Files }

func (l *fileLine) Read(p []byte) (int, error) {
	// Silence is timed on this node's clock alone, and only while it is listened to.
	for heard := time.Now(); len(l.payload) == 0; {
		switch {
		case chans.Closed(l.closed):
			return 0, net.ErrClosed
		case l.ended != nil:
			l.deserted.Store(true)
			return 0, l.ended
		}
		quiet := time.Since(heard) // before the look, which may itself hang
		switch {
		case l.takeFrame():
			heard = time.Now()
		case quiet > silence:
			l.ended = errSilent
		default:
			l.rest()
		}
	}
	n := copy(p, l.payload)
	l.payload, l.busy = l.payload[n:], time.Now()
	return n, nil
}

// takeFrame acts on the next frame, and reports false if there is nothing new.
func (l *fileLine) takeFrame() bool {
	k, payload, whole := decodeFrame(l.unread)
	if !whole {
		var err error
		// Other errors may pass, and end in silence if they do not.
		if l.unread, err = l.in.rest(); errors.Is(err, fs.ErrNotExist) {
			l.ended = errRemoved
			return true
		}
		if k, payload, whole = decodeFrame(l.unread); !whole {
			l.unread, l.payload = nil, nil
			return false
		}
	}
	size := headerSize + len(payload)
	l.unread = l.unread[size:]
	l.in.offset += int64(size)
	switch k {
	case kindData:
		l.payload = payload
	case kindNext:
		_ = os.Remove(l.in.path(l.in.segment)) // if it stays, the writer gives up in the end
		l.in.turn()
	case kindEnd:
		l.ended = io.EOF
	}
	return true
}

func (l *fileLine) rest() {
	select {
	case <-time.After(pace(l.busy)):
	case <-l.wrote:
		l.busy = time.Now()
	case <-l.closed:
	}
}

func (l *fileLine) Write(p []byte) (n int, err error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	for payload := range slices.Chunk(p, maxPayload) {
		// A far end that has hung up has removed what it would read. An error for that would
		// have this end closed before it has read the last words; Read tells of it after them.
		if err := l.send(payload); err != nil && (!errors.Is(err, fs.ErrNotExist) || disk.Revisit(l.dir) != nil) {
			return n, err
		}
		n += len(payload)
	}
	chans.Poke(l.wrote)
	return n, nil
}

func (l *fileLine) beat() {
	for chans.Sleep(l.closed, heartbeat) {
		if l.writing.TryLock() { // or else a write gives the sign of life
			_ = l.send(nil) // the far end notices if none gets through
			l.writing.Unlock()
		}
	}
}

func (l *fileLine) send(payload []byte) error {
	if chans.Closed(l.closed) {
		return net.ErrClosed
	}
	if l.out.offset >= segmentSize {
		if err := l.beginSegment(); err != nil {
			return err
		}
	}
	return l.out.append(kindData, payload)
}

func (l *fileLine) beginSegment() error {
	next := l.out.segment + 1
	for began := time.Now(); next >= maxSegments && disk.Revisit(l.out.path(next-maxSegments)) == nil; {
		if time.Since(began) > silence {
			return errSilent
		}
		if !chans.Sleep(l.closed, pace(began)) {
			return net.ErrClosed
		}
	}
	if err := touch(l.out.path(next)); err != nil {
		return err
	}
	if err := l.out.append(kindNext, nil); err != nil {
		return err
	}
	l.out.turn()
	return nil
}

func (l *fileLine) Close() error {
	l.once.Do(func() { close(l.closed) })
	l.writing.Lock()
	defer l.writing.Unlock()
	return os.RemoveAll(l.dir)
}

// hangUp removes only the segments that this end would have read, unless it is the last to go.
func (l *fileLine) hangUp() {
	l.once.Do(func() { close(l.closed) })
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.deserted.Load() || errors.Is(l.out.append(kindEnd, nil), fs.ErrNotExist) {
		_ = os.RemoveAll(l.dir)
		return
	}
	sweep(l.dir, func(name string) bool { return strings.HasPrefix(name, filepath.Base(l.in.stem)) })
	_ = os.Remove(l.dir) // it is empty if the far end has hung up meanwhile
}
