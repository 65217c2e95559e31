package client

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"os"

	"github.com/gridwright/gridwright/internal/home"
)

// Options configure a [Client]. The zero value reaches the daemon that gw would, if it runs:
// the one at $GW_SERVER, else in $GW_HOME, else the site's shared one, else the one in ~/.gw.
type Options struct {
	// Home is the state directory of a daemon on this machine.
	Home string
	// Start is the gw program: a path, or a name such as "gw" to look up in PATH. If
	// set, a call that finds no daemon starts one, which outlives the caller. A call
	// whose context ends meanwhile returns at once, and leaves the daemon to come up.
	// A shared or a remote daemon is never started.
	Start string

	// Server is the address of a daemon's TLS listener, as host:port or an https URL.
	// It excludes Home.
	Server string
	// Token tells a server who calls. The default is $GW_TOKEN, or else what the file
	// $GW_TOKEN_FILE holds at the time of each call.
	Token string
	// CAFile is a PEM file of the certificates that may vouch for a server. The default
	// is $GW_CA_FILE, or else the system's.
	CAFile string
}

// A Client talks to one daemon. It is safe for concurrent use.
type Client struct {
	way  way
	http *http.Client
}

// A way leads to a daemon: by its socket, or over the network.
type way interface {
	dial(ctx context.Context) (net.Conn, error)
	// request makes a request that says who calls.
	request(ctx context.Context, method, path string, payload []byte) (*http.Request, error)
	// stopped reports whether the daemon is known to have been stopped on purpose.
	stopped() bool
	// pause waits before another look for a daemon that went away. It fails if none can come.
	pause(ctx context.Context) error
	// vacant reports whether a daemon that no longer answers has also closed its store.
	vacant() (bool, error)
	// passive returns the same way, but one that starts no daemon.
	passive() way
}

// New returns a client. It connects at the first call.
func New(o Options) (*Client, error) {
	if o.Home != "" && o.Server != "" {
		return nil, errors.New("the options name both a Home and a Server; give one")
	}
	if o.Home == "" {
		o.Server = cmp.Or(o.Server, os.Getenv(home.ServerVariable))
	}
	if o.Server != "" {
		s, err := newServer(o)
		if err != nil {
			return nil, err
		}
		return newClient(s), nil
	}
	dir, err := home.Find(o.Home)
	if err != nil {
		return nil, err
	}
	return newClient(socket{dir, o.Start}), nil
}

func newClient(w way) *Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := w.dial(ctx)
		if err != nil {
			return nil, dialError{err}
		}
		return conn, nil
	}
	return &Client{w, &http.Client{
		Transport: &http.Transport{
			DialContext:         dial,
			DialTLSContext:      dial,
			DisableCompression:  true,
			MaxIdleConnsPerHost: 64,
			IdleConnTimeout:     home.IdleTimeout / 2,
		},
		// A redirect would take the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Close releases the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }
