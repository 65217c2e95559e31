// Package tether owns the link between a pilot and the agent on the login node: the
// site's secret, the network's way, and the shared file system's where there is no other.
package tether

import (
	"context"
	"errors"
	"io"

	"github.com/gridwright/gridwright/internal/pilot"
)

// A Conn is an ordered stream of bytes to a holder of the site's secret. Its reads fail
// within about a minute if the far end has died, however little is being sent. Close may
// be called more than once, and ends reads and writes that wait.
type Conn interface {
	io.ReadWriteCloser
	Link() pilot.Link
}

// A Door is where pilots reach a relay. The latest to be opened in a directory, on
// whatever node, is the one that they come to.
type Door struct{}

// Open opens a door for the pilots whose directories lie in dir. listen is HOST, HOST:PORT
// or :PORT, is empty for any address and port, or is "none" for the file system alone.
// If the address cannot be had, the door still opens, and Trouble says so.
func Open(ctx context.Context, dir, listen string) (*Door, error) { return nil, errors.ErrUnsupported }

// Accept returns the next pilot's connection. It fails only once the door is closed.
func (d *Door) Accept() (Conn, error) { return nil, errors.ErrUnsupported }

// Trouble says why the door is not on the network though it was meant to be, or returns nil.
func (d *Door) Trouble() error { return nil }

// Current reports whether no other door has been opened since this one.
func (d *Door) Current() bool { return false }

// Close ends the door and its connections.
func (d *Door) Close() error { return nil }

// Dial connects the pilot whose own directory is own, which lies in the door's. It waits
// for a door for as long as it takes, and fails only if ctx ends or own is removed, which
// is an [fs.ErrNotExist]. The connection ends when another door is opened, and outlives ctx.
func Dial(ctx context.Context, own string) (Conn, error) { return nil, errors.ErrUnsupported }
