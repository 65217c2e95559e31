package tether

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"sync"
	"time"

	"github.com/gridwright/gridwright/mad/internal/chans"
)

const (
	// passwordTime is how long a caller on the network has to say the password.
	passwordTime = 5 * time.Second
	// doorCheck is how often a door, or a pilot on files, looks for a later one.
	doorCheck = 3 * time.Second
)

// A Door is where pilots reach a relay. The latest to be opened in a directory, on
// whatever node, is the one that they come to, and the others close.
type Door struct {
	dir      string
	notice   notice
	greeting *greeting
	listener *net.TCPListener // nil if it is not on the network
	trouble  error

	unheard  lobby // have yet to say the password
	unproven lobby // have yet to finish TLS's handshake
	admitted chan *conn

	closed <-chan struct{}
	cancel context.CancelFunc
	work   sync.WaitGroup
}

// Open opens a door for the pilots whose directories lie in dir. listen is HOST, HOST:PORT
// or :PORT, is empty for any address and port, or is "none" for the file system alone.
// If the address cannot be had, the door still opens, and Trouble says so. It outlives ctx.
func Open(ctx context.Context, dir, listen string) (*Door, error) {
	d := &Door{dir: dir, notice: notice{Nonce: rand.Text()}, admitted: make(chan *conn)}
	if err := d.prepare(ctx, listen); err != nil {
		return nil, fmt.Errorf("open the pilots' door: %w", err)
	}
	ctx, d.cancel = context.WithCancel(context.WithoutCancel(ctx))
	d.closed = ctx.Done()
	d.work.Go(d.keepOpen)
	d.work.Go(func() { d.serveFiles(ctx) })
	if d.listener != nil {
		d.work.Go(func() { d.serveNetwork(ctx) })
	}
	return d, nil
}

func (d *Door) prepare(ctx context.Context, listen string) error {
	if err := clearKnocks(d.dir); err != nil {
		return err
	}
	s, err := ensureSecret(d.dir)
	if err != nil {
		return err
	}
	if d.greeting, err = newGreeting(s, d.notice.Nonce); err != nil {
		return err
	}
	if listen != "none" {
		d.listener, d.notice.Addresses, d.trouble = listenOn(ctx, listen)
	}
	if err = d.notice.post(d.dir); err != nil && d.listener != nil {
		_ = d.listener.Close()
	}
	return err
}

// Accept returns the next pilot's connection. It fails only once the door is closed.
func (d *Door) Accept() (Conn, error) {
	select {
	case c := <-d.admitted:
		return c, nil
	case <-d.closed:
		return nil, net.ErrClosed
	}
}

// Trouble says why the door is not on the network though it was meant to be, or returns nil.
func (d *Door) Trouble() error { return d.trouble }

// Current reports whether no other door has been opened since this one. A door whose file
// has been removed is not current either, as no pilot can find it.
func (d *Door) Current() bool {
	latest, err := readNotice(d.dir)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return latest.Nonce == d.notice.Nonce
}

// Close ends the door and its connections.
func (d *Door) Close() error {
	// The door file stays, since it may be a later door's by the time that it is removed.
	d.cancel()
	d.work.Wait()
	return nil
}

// keepOpen shuts the door once it is closed or replaced.
func (d *Door) keepOpen() {
	for chans.Sleep(d.closed, doorCheck) {
		if d.notice.replaced(d.dir) {
			d.cancel()
		}
	}
	if d.listener != nil {
		_ = d.listener.Close()
	}
}

func (d *Door) serveNetwork(ctx context.Context) {
	for {
		tcp, err := d.listener.AcceptTCP()
		if err != nil {
			// Unless the door is closed it is short of descriptors, which passes.
			if !chans.Sleep(d.closed, retryTime) {
				return
			}
			continue
		}
		s := &socket{TCPConn: tcp}
		leave := d.unheard.enter(s)
		d.work.Go(func() {
			brief, cancel := context.WithTimeout(ctx, passwordTime)
			err := d.greeting.answer(brief, s)
			cancel()
			leave()
			if err != nil {
				return
			}
			leave := d.unproven.enter(s)
			c, err := d.greeting.secure(ctx, s, tls.Server)
			leave()
			if err == nil {
				d.admit(c)
			}
		})
	}
}

// serveFiles needs no lobby, for only the directory's owner can knock.
func (d *Door) serveFiles(ctx context.Context) {
	for last := time.Now(); chans.Sleep(d.closed, pace(last)); {
		for _, k := range takeKnocks(d.dir, d.notice.Nonce) {
			last = time.Now()
			d.work.Go(func() {
				l := newFileLine(k.lineDir(d.dir), up, down)
				if d.greeting.answer(ctx, l) != nil {
					return
				}
				if c, err := d.greeting.secure(ctx, l, tls.Server); err == nil {
					d.admit(c)
				}
			})
		}
	}
}

// admit hands c to Accept, and has it end with the door.
func (d *Door) admit(c *conn) {
	d.work.Go(func() { // a new goroutine, to be rid of the handshake's large stack
		defer c.Close()
		if _, err := c.Write(admitted); err != nil {
			return
		}
		select {
		case d.admitted <- c:
		case <-d.closed:
		}
		select {
		case <-c.closed:
		case <-d.closed:
		}
	})
}
