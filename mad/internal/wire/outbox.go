package wire

import (
	"io"
	"sync"
	"time"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/mad/internal/chans"
)

// An Outbox sends messages in order without ever making the sender wait. Those
// that pile up during one write go out together in the next.
type Outbox struct {
	mu      sync.Mutex
	pending []byte
	closed  bool
	// gathered counts the pending messages that wait for company, until alarm rings.
	gathered int
	alarm    *time.Timer
	wake     chan struct{}
	done     chan struct{}
}

// NewOutbox starts sending to w. It closes w when a write fails, or after the
// last message once the outbox is closed.
func NewOutbox(w io.WriteCloser) *Outbox {
	o := &Outbox{wake: make(chan struct{}, 1), done: make(chan struct{})}
	o.alarm = time.AfterFunc(gatherFor, o.signal)
	o.alarm.Stop()
	go o.drain(w)
	return o
}

// Send queues a message. It is dropped if the connection has failed, which the
// reading side learns of too.
func Send[M Hello | Welcome | Muster | Request | News](o *Outbox, m M) { o.put(codec.Encode(m), 0) }

// Put is [Send] for a message of another protocol. It returns how many bytes now wait
// for their turn.
func (o *Outbox) Put(data []byte) (backlog int) { return o.put(data, 0) }

// gatherFor is the longest that [Gather] keeps news back.
const gatherFor = 25 * time.Millisecond

// Gather is [Send] for news that may wait until there are so many others. The daemon
// then wakes, and writes to its store, once for them all.
func Gather(o *Outbox, n News, others int) { o.put(codec.Encode(n), others) }

func (o *Outbox) put(data []byte, others int) (backlog int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return 0
	}
	o.pending = append(o.pending, data...)
	switch o.gathered++; {
	case o.gathered > others:
		o.signal()
	case o.gathered == 1:
		o.alarm.Reset(gatherFor)
	}
	return len(o.pending)
}

// Close takes no more messages. The channel is closed once the rest are out.
func (o *Outbox) Close() <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.signal()
	return o.done
}

func (o *Outbox) signal() { chans.Poke(o.wake) }

// keptBuffer bounds what an outbox holds on to after a burst. A relay has thousands.
const keptBuffer = 16 << 10

func (o *Outbox) drain(w io.WriteCloser) {
	defer close(o.done)
	defer w.Close()
	var batch []byte
	for closed := false; !closed; {
		<-o.wake
		o.mu.Lock()
		batch, o.pending, closed = o.pending, batch[:0], o.closed
		o.gathered = 0
		o.alarm.Stop()
		o.mu.Unlock()
		if _, err := w.Write(batch); err != nil {
			o.Close()
			return
		}
		if cap(batch) > keptBuffer {
			batch = nil
		}
	}
}
