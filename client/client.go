package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gridwright/gridwright/internal/home"
)

// Options configure a [Client]. The zero value reaches the user's running daemon.
type Options struct {
	// Home is the daemon's state directory. The default is $GW_HOME, or ~/.gw.
	Home string
	// Start is the gw program: a path, or a name such as "gw" to look up in PATH. If
	// set, a call that finds no daemon starts one, which outlives the caller. A call
	// whose context ends meanwhile returns at once, and leaves the daemon to come up.
	Start string
}

// A Client talks to one daemon. It is safe for concurrent use.
type Client struct {
	home  home.Dir
	start string
	http  *http.Client
}

// New returns a client. It connects at the first call.
func New(o Options) (*Client, error) {
	dir, err := home.Find(o.Home)
	if err != nil {
		return nil, err
	}
	c := &Client{home: dir, start: o.Start}
	c.http = &http.Client{Transport: &http.Transport{
		DialContext:         c.dial,
		DisableCompression:  true,
		MaxIdleConnsPerHost: 64,
	}}
	return c, nil
}

// Close releases the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// A dialError is a failure to reach any daemon, which a retry will not mend.
type dialError struct{ error }

func (c *Client) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	conn, err := home.Dial(ctx, c.home.Socket())
	if home.Absent(err) {
		conn, err = c.summon(ctx)
	}
	if err != nil {
		return nil, dialError{err}
	}
	return conn, nil
}

func (c *Client) summon(ctx context.Context) (net.Conn, error) {
	if c.start == "" {
		if err := c.home.CheckOwner(); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("%w in %s", ErrNoDaemon, c.home)
	}
	program, err := findProgram(c.start)
	if err != nil {
		return nil, fmt.Errorf("no daemon is running in %s, and none can be started: %w; put gw in PATH, or run gw daemon", c.home, err)
	}
	if err := c.home.Create(); err != nil {
		return nil, err
	}
	conn, err := home.Server{
		Socket:    c.home.Socket(),
		StartLock: c.home.StartLock(),
		Stderr:    c.home.Stderr(),
		Command: func() *exec.Cmd {
			cmd := exec.Command(program, "daemon") //nolint:noctx // the daemon outlives this call
			// The program goes by its name, and Start may be a link such as gwsubmit.
			cmd.Args[0] = "gw"
			cmd.Env = append(os.Environ(), "GW_HOME="+string(c.home))
			return cmd
		},
	}.Summon(ctx)
	if err != nil {
		return nil, fmt.Errorf("start the daemon: %w", err)
	}
	return conn, nil
}

// findProgram returns an absolute path, since the daemon starts in another directory.
func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// sendTries bounds how often a request is sent when connections break under it.
const sendTries = 4

// mayRepeat reports whether to send a request again whose connection broke. A
// repeat revives a daemon that crashed, which must not happen to one that was
// stopped. And a second retry would run again what had failed since the first.
func (c *Client) mayRepeat(body any) bool {
	ctl, isControl := body.(Control)
	return !c.stopped() && (!isControl || ctl.Action != Retry)
}

// stopped reports whether the daemon has removed its socket, as it does when it
// is stopped on purpose.
func (c *Client) stopped() bool {
	_, err := os.Stat(c.home.Socket())
	return err != nil
}

// errBroken marks a connection that broke after it was made.
var errBroken = errors.New("lost the connection to the daemon")

// send returns the daemon's answer if that is a success. The caller closes its body.
func (c *Client) send(ctx context.Context, method, path string, body any) (*http.Response, error) {
	var payload []byte
	if body != nil {
		var err error
		if payload, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	// The daemon would refuse it and hang up, which is also how a crash looks.
	if len(payload) > home.MaxBody {
		return nil, &Error{Code: Invalid, Message: home.ErrTooLarge.Error()}
	}
	for try := 1; ; try++ {
		req, err := http.NewRequestWithContext(ctx, method, "http://gwd"+path, bytes.NewReader(payload))
		if err != nil {
			return nil, err
		}
		req.Header.Set("Content-Type", "application/json")
		req.Header.Set(home.CredentialsHeader, credentials())
		resp, err := c.http.Do(req)
		if dial, ok := errors.AsType[dialError](err); ok {
			return nil, dial.error
		}
		switch {
		case err == nil && resp.StatusCode == http.StatusOK:
			return resp, nil
		case err == nil:
			return nil, refusal(resp)
		case ctx.Err() != nil || try == sendTries || !c.mayRepeat(body):
			return nil, broken(ctx, err)
		}
	}
}

func broken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w", errBroken, err)
}

func refusal(resp *http.Response) error {
	defer resp.Body.Close()
	var e Error
	if err := json.NewDecoder(resp.Body).Decode(&e); err != nil {
		return &Error{Code: Internal, Message: "the daemon answered " + resp.Status + "; if it is older than this program, run: gw daemon stop"}
	}
	return &e
}

// credentials encodes the caller's credential variables. The daemon outlives
// the login that started it, so it takes the newest ones from its clients.
func credentials() string {
	values := url.Values{}
	for _, name := range home.CredentialVariables {
		if value := os.Getenv(name); value != "" {
			values.Set(name, value)
		}
	}
	return values.Encode()
}

func call[T any](ctx context.Context, c *Client, method, path string, body any) (answer T, err error) {
	resp, err := c.send(ctx, method, path, body)
	if err != nil {
		return answer, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return answer, broken(ctx, err)
	}
	err = json.Unmarshal(data, &answer)
	return answer, err
}

// stream yields the values of an answer that has one on each line.
func stream[T any](ctx context.Context, c *Client, method, path string, body any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		resp, err := c.send(ctx, method, path, body)
		if err != nil {
			yield(none, err)
			return
		}
		defer resp.Body.Close()
		for lines := json.NewDecoder(resp.Body); ; {
			var value T
			switch err := lines.Decode(&value); {
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				yield(none, broken(ctx, err))
				return
			case !yield(value, nil):
				return
			}
		}
	}
}

func list[T any](ctx context.Context, c *Client, path string) iter.Seq2[T, error] {
	return stream[T](ctx, c, http.MethodGet, path, nil)
}
