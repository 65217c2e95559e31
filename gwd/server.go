package gwd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/job"
)

const (
	// maxHeader has room for a query that names a million jobs.
	maxHeader = 16 << 20
)

type peerKey struct{}

// A peer is the process at the other end of a connection, as the kernel tells.
type peer struct {
	uid int
	err error
}

func (d *daemon) newServer() *http.Server {
	mux := http.NewServeMux()
	for pattern, h := range map[string]handler{
		"GET /v1/status":                  value(d.getStatus),
		"POST /v1/reload":                 value(d.postReload),
		"POST /v1/stop":                   value(d.postStop),
		"POST /v1/jobs":                   value(d.postJobs),
		"POST /v1/preview":                value(d.postPreview),
		"POST /v1/control":                value(d.postControl),
		"POST /v1/purge":                  value(d.postPurge),
		"GET /v1/presets":                 value(d.getPresets),
		"GET /v1/gone":                    value(d.getGone),
		"GET /v1/check":                   value(d.getCheck),
		"GET /v1/backup":                  d.getBackup,
		"POST /v1/wait":                   d.postWait,
		"GET /v1/jobs":                    d.getJobs,
		"POST /v1/flows":                  value(d.postFlows),
		"GET /v1/flows":                   d.getFlows,
		"GET /v1/flows/{id}":              d.getFlow,
		"POST /v1/flows/{id}/cancel":      value(d.postCancelFlow),
		"GET /v1/submissions":             d.getSubmissions,
		"GET /v1/jobs/{id}":               ofJob(d, describeJob),
		"GET /v1/jobs/{id}/history":       ofJob(d, describeHistory),
		"GET /v1/jobs/{id}/why":           d.afterFirstAnswers(ofJob(d, d.explain)),
		"GET /v1/jobs/{id}/log":           d.getLog,
		"GET /v1/sources":                 d.afterFirstAnswers(value(d.getSources)),
		"GET /v1/hosts":                   d.afterFirstAnswers(value(d.getHosts)),
		"POST /v1/hosts/{name}/reconnect": value(d.postReconnect),
		"GET /v1/hosts/{name}/login":      d.afterFirstAnswers(value(d.getLogin)),
		"POST /v1/hosts/{name}/login":     value(d.postLogin),
		"POST /v1/hosts/{name}/drain":     d.afterFirstAnswers(value(d.postDrain(true))),
		"POST /v1/hosts/{name}/resume":    d.afterFirstAnswers(value(d.postDrain(false))),
	} {
		mux.Handle(pattern, d.guard(h))
	}
	return &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: time.Minute,
		MaxHeaderBytes:    maxHeader,
		ErrorLog:          slog.NewLogLogger(d.log.Handler(), slog.LevelError),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			uid, err := peerUID(conn.(*net.UnixConn))
			return context.WithValue(ctx, peerKey{}, peer{uid, err})
		},
	}
}

// A handler answers a request, or returns why not.
type handler func(w *response, r *http.Request) error

// A response knows whether its status has gone out.
type response struct {
	http.ResponseWriter
	begun bool
}

func (w *response) Write(p []byte) (int, error) {
	w.begun = true
	return w.ResponseWriter.Write(p)
}

func (w *response) flush() error {
	w.begun = true
	return http.NewResponseController(w.ResponseWriter).Flush()
}

// send writes v as a line of JSON.
func send[T any](w *response, v T) error { return json.NewEncoder(w).Encode(v) }

func value[T any](f func(*http.Request) (T, error)) handler {
	return func(w *response, r *http.Request) error {
		v, err := f(r)
		if err != nil {
			return err
		}
		return send(w, v)
	}
}

var statusOfCode = map[client.Code]int{
	client.Invalid:      http.StatusBadRequest,
	client.UnknownJob:   http.StatusNotFound,
	client.UnknownArray: http.StatusNotFound,
	client.UnknownFlow:  http.StatusNotFound,
	client.UnknownHost:  http.StatusNotFound,
	client.Denied:       http.StatusForbidden,
	client.Unavailable:  http.StatusServiceUnavailable,
	client.Internal:     http.StatusInternalServerError,
}

// guard lets only the daemon's owner in, and turns errors into answers.
func (d *daemon) guard(h handler) http.HandlerFunc {
	return func(rw http.ResponseWriter, r *http.Request) {
		w := &response{ResponseWriter: rw}
		w.Header().Set("Content-Type", "application/json")
		r.Body = http.MaxBytesReader(rw, r.Body, home.MaxBody)
		err := d.admit(r)
		if err == nil && r.ContentLength > home.MaxBody {
			w.Header().Set("Connection", "close") // or the server would wait for the body
			err = invalid(home.ErrTooLarge)
		}
		if err == nil {
			err = h(w, r)
		}
		if err == nil {
			return
		}
		// A broken connection is what tells a client to try again, and that a
		// stream is not whole.
		if w.begun || errors.Is(err, errStopping) || r.Context().Err() != nil {
			panic(http.ErrAbortHandler)
		}
		refusal, ok := errors.AsType[*client.Error](err)
		if _, full := errors.AsType[*store.FullError](err); full {
			refusal = &client.Error{Code: client.Unavailable, Message: err.Error()}
		} else if !ok {
			d.log.Error("request failed", "route", r.Pattern, "error", err)
			refusal = &client.Error{Code: client.Internal, Message: err.Error()}
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(statusOfCode[refusal.Code])
		_ = send(w, refusal) // the client has gone
	}
}

// admit checks who is calling, and takes their credential variables.
func (d *daemon) admit(r *http.Request) error {
	switch p := r.Context().Value(peerKey{}).(peer); {
	case p.err != nil:
		return fmt.Errorf("find out who is calling: %w", p.err)
	case p.uid != os.Getuid():
		return &client.Error{Code: client.Denied, Message: fmt.Sprintf("the daemon in %s serves only %s; set GW_HOME to a directory of your own", d.home, d.owner.Name)}
	}
	given, _ := url.ParseQuery(r.Header.Get(home.CredentialsHeader)) // what parses is enough
	var variables []string
	for _, name := range home.CredentialVariables {
		if value := given.Get(name); value != "" {
			variables = append(variables, name+"="+value)
		}
	}
	// A caller with none, such as cron, must not take away those that work.
	if len(variables) > 0 {
		d.drivers.SetCredentials(variables)
	}
	return nil
}

func invalid(err error) error { return &client.Error{Code: client.Invalid, Message: err.Error()} }

// body decodes a request's body. An unknown field is refused: ignoring it would
// run a job other than the one asked for.
func body[T any](r *http.Request) (v T, err error) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&v)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return v, invalid(home.ErrTooLarge)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		err = fmt.Errorf("%s cannot be this %s", wrong.Field, wrong.Value)
	} else if wrong, ok := errors.AsType[*time.ParseError](err); ok {
		err = fmt.Errorf("%q is not a time such as 2030-01-31T18:00:00Z", wrong.Value)
	}
	if err != nil {
		return v, invalid(fmt.Errorf("read the request: %w", err))
	}
	// Only at the body's end does the server start to watch for the client's leaving.
	if decoder.More() {
		return v, invalid(errors.New("read the request: it holds more than one value"))
	}
	return v, nil
}

func parseNumber[N ~int | ~int64](what, text string) (N, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, invalid(fmt.Errorf("%s %q is not a whole number from 0 up", what, text))
	}
	return N(n), nil
}

func parseNumbers[N ~int64](what string, texts []string) (numbers []N, err error) {
	numbers = make([]N, len(texts))
	for i, text := range texts {
		if numbers[i], err = parseNumber[N](what, text); err != nil {
			return nil, err
		}
	}
	return numbers, nil
}

// query returns a request's query, and the jobs and arrays that it names.
func query(r *http.Request) (q url.Values, s job.Selection, err error) {
	// url.ParseQuery stops at ten thousand values, and a list of jobs may be longer.
	q = url.Values{}
	for pair := range strings.SplitSeq(r.URL.RawQuery, "&") {
		one, err := url.ParseQuery(pair)
		if err != nil {
			return nil, s, invalid(err)
		}
		for name, values := range one {
			q[name] = append(q[name], values...)
		}
	}
	if s.Jobs, err = parseNumbers[job.ID]("job", q["job"]); err == nil {
		s.Arrays, err = parseNumbers[job.ArrayID]("array", q["array"])
	}
	return q, s, err
}
