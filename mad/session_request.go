package mad

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// An agentError is the agent's own word that something failed. Any other error
// of a request is the connection's.
type agentError string

func (e agentError) Error() string { return string(e) }

// request calls one of the agent's routes. An error of the agent's comes from
// reading the answer, in place of its end.
func (s *session) request(ctx context.Context, method, path string, body io.Reader) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, "http://agent"+path, body)
	if err != nil {
		return nil, err
	}
	var size int64
	switch body := body.(type) {
	case gaugedFile:
		size, req.ContentLength = body.size, body.size
	case *relayed:
		size = body.size()
	}
	if method == http.MethodPut {
		req.Header.Set("Expect", "100-continue")
		req.Header.Set(wire.SizeHeader, strconv.FormatInt(size, 10))
	}
	resp, err := s.http.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		return nil, errors.Join(agentError("the agent answered "+resp.Status), resp.Body.Close())
	}
	return answer{resp}, nil
}

// ask is request for a short answer.
func (s *session) ask(ctx context.Context, method, path string, body io.Reader) (string, error) {
	r, err := s.request(ctx, method, path, body)
	if err != nil {
		return "", err
	}
	defer r.Close()
	const longest = 16 << 20 // far above a batch script
	text, err := io.ReadAll(io.LimitReader(r, longest+1))
	if len(text) > longest {
		return "", agentError("the agent's answer is too long")
	}
	return string(text), err
}

// A bulkStream takes a body of known length in large pieces. Each is a frame of the
// multiplexer, and costs several switches of thread at either end.
type bulkStream struct{ net.Conn }

func (s bulkStream) ReadFrom(r io.Reader) (int64, error) { return wire.Copy(s.Conn, r) }

func encoded[T any](v T) io.Reader { return bytes.NewReader(codec.Encode(v)) }

type answer struct{ resp *http.Response }

func (a answer) Close() error { return a.resp.Body.Close() }

func (a answer) Read(p []byte) (int, error) {
	n, err := a.resp.Body.Read(p)
	if said := a.resp.Trailer.Get(wire.ErrorTrailer); errors.Is(err, io.EOF) && said != "" {
		err = agentError(said)
	}
	return n, err
}

// broken reports, after a request has failed, whether the connection has. The
// request may learn of that a moment before the multiplexer does.
func (s *session) broken() bool {
	select {
	case <-s.mux.CloseChan():
		return true
	case <-time.After(time.Second):
		return false
	}
}

// transfer runs f when there is room for one more transfer.
func (s *session) transfer(ctx context.Context, f func() error) error {
	giveBack, err := take(ctx, s.transfers)
	if err != nil {
		return err
	}
	defer giveBack()
	return f()
}
