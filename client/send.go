package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"github.com/gridwright/gridwright/internal/console"
	"github.com/gridwright/gridwright/internal/home"
)

// A dialError is a failure to reach any daemon, which a retry will not mend.
type dialError struct{ error }

// away reports whether err means that no daemon could be reached, but one may come.
func away(err error) bool { return errors.Is(err, ErrNoDaemon) || errors.Is(err, errUnreachable) }

// A downError is [ErrNoDaemon] in words of its own.
type downError string

func (e downError) Error() string { return string(e) }

func (downError) Unwrap() error { return ErrNoDaemon }

// sendTries bounds how often a request is sent when connections break under it.
const sendTries = 4

// mayRepeat reports whether to send a request again whose connection broke. A
// repeat revives a daemon that crashed, which must not happen to one that was
// stopped. A second retry would run again what had failed since the first, and a
// second request for a token would leave one that nobody has seen.
func (c *Client) mayRepeat(body any) bool {
	ctl, isControl := body.(Control)
	_, isToken := body.(TokenRequest)
	return !c.way.stopped() && !isToken && (!isControl || ctl.Action != Retry)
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
		return nil, &Error{Code: Invalid, Message: home.TooLarge(home.MaxBody).Error()}
	}
	// The transport too repeats some requests, and does not tell that they had got through.
	var reached atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { reached.Store(true) }})
	for try := 1; ; try++ {
		req, err := c.way.request(ctx, method, path, payload)
		if err != nil {
			return nil, err
		}
		success := http.StatusOK
		if _, isCall := body.(console.Call); isCall {
			success = http.StatusSwitchingProtocols
			console.Ask(req.Header)
		}
		resp, err := c.http.Do(req)
		if dial, ok := errors.AsType[dialError](err); ok && reached.Load() && away(dial.error) {
			return nil, broken(ctx, dial.error)
		} else if ok {
			return nil, dial.error
		}
		switch {
		case err == nil && resp.StatusCode == success:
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
	if err := json.NewDecoder(resp.Body).Decode(&e); err != nil || e.Code == "" {
		if resp.Request.URL.Scheme == "https" {
			return &Error{Code: Internal, Message: resp.Request.URL.Host + " answered " + resp.Status + "; it is no daemon, or one that is older than this program"}
		}
		return &Error{Code: Internal, Message: "the daemon answered " + resp.Status + "; if it is older than this program, run: gw daemon stop"}
	}
	return &e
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
