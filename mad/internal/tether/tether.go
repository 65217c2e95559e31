// Package tether owns the link between a pilot and the agent on the login node: the
// site's secret, the network's way, and the shared file system's where there is no other.
//
// The agent calls [Open] for a [Door], and the pilot calls [Dial] to come to it.
//
// Either way gives a line of bytes. On it the pilot says a password and the door answers
// with another, which turns strangers away at next to no cost. Then both speak TLS, which
// is what proves that they hold the secret. The files in the pilots' directory are:
//
//	secret                      made once
//	door                        the latest door's nonce and addresses
//	knocks/NONCE.LINE.PILOT     asks that door to take up a line of files
//	PILOT/line.NONCE.LINE/up.N  what the pilot writes on that line; down.N is the door's
package tether

import (
	"crypto/tls"
	"io"
	"net"
	"sync"
	"time"

	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/chans"
)

// silence is how long the far end may give no sign of life before it counts as dead.
const silence = 45 * time.Second

// A Conn is an ordered stream of bytes to a holder of the site's secret. Its reads fail
// within about a minute if the far end has died, however little is being sent. Close may
// be called more than once, and ends reads and writes that wait.
type Conn interface {
	io.ReadWriteCloser
	Link() pilot.Link
}

// A line carries bytes to somebody who may be a stranger. Its Close drops what is under way.
type line interface {
	Conn
	// hangUp closes the line so that the far end can still read all that was written.
	hangUp()
}

// A conn is TLS on a line.
type conn struct {
	tls    *tls.Conn
	line   line
	once   sync.Once
	closed chan struct{}
}

func newConn(l line, secured *tls.Conn) *conn {
	return &conn{tls: secured, line: l, closed: make(chan struct{})}
}

func (c *conn) Link() pilot.Link { return c.line.Link() }

func (c *conn) Write(p []byte) (int, error) { return c.tls.Write(p) }

func (c *conn) Read(p []byte) (int, error) {
	if chans.Closed(c.closed) {
		return 0, net.ErrClosed
	}
	return c.tls.Read(p)
}

// Close leaves out TLS's own farewell, which would wait for a far end that does not read.
func (c *conn) Close() error {
	c.once.Do(func() {
		close(c.closed)
		c.line.hangUp()
	})
	return nil
}
