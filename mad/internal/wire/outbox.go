package wire

import (
	"io"
	"sync"

	"github.com/gridwright/gridwright/internal/codec"
)

// An Outbox sends messages in order without ever making the sender wait. Those
// that pile up during one write go out together in the next.
type Outbox struct {
	mu      sync.Mutex
	pending []byte
	closed  bool
	wake    chan struct{}
	done    chan struct{}
}

// NewOutbox starts sending to w. It closes w when a write fails, or after the
// last message once the outbox is closed.
func NewOutbox(w io.WriteCloser) *Outbox {
	o := &Outbox{wake: make(chan struct{}, 1), done: make(chan struct{})}
	go o.drain(w)
	return o
}

// Send queues a message. It is dropped if the connection has failed, which the
// reading side learns of too.
func Send[M Hello | Welcome | Request | News](o *Outbox, m M) {
	data := codec.Encode(m)
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed {
		o.pending = append(o.pending, data...)
		o.signal()
	}
}

// Close takes no more messages. The channel is closed once the rest are out.
func (o *Outbox) Close() <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.signal()
	return o.done
}

func (o *Outbox) signal() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

func (o *Outbox) drain(w io.WriteCloser) {
	defer close(o.done)
	defer w.Close()
	var batch []byte
	for closed := false; !closed; {
		<-o.wake
		o.mu.Lock()
		batch, o.pending, closed = o.pending, batch[:0], o.closed
		o.mu.Unlock()
		if _, err := w.Write(batch); err != nil {
			o.Close()
			return
		}
	}
}
