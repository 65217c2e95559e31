package gwd

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/home"
)

// The refusals that handlers return. [daemon.refuse] turns one into an answer, and takes any
// other error for the daemon's own fault.

// invalid refuses a request for what it asks.
func invalid(err error) error {
	if _, ok := errors.AsType[engine.LimitError](err); ok {
		return limited("%v", err)
	}
	return &client.Error{Code: client.Invalid, Message: err.Error()}
}

func tooLarge(limit int64) error { return invalid(home.TooLarge(limit)) }

func denied(format string, args ...any) error {
	return &client.Error{Code: client.Denied, Message: fmt.Sprintf(format, args...)}
}

func limited(format string, args ...any) error {
	return &client.Error{Code: client.Limited, Message: fmt.Sprintf(format, args...)}
}

func unauthorized(why string) error {
	return &client.Error{Code: client.Unauthorized, Message: why + "; gw token create, on the daemon's machine, makes one"}
}

// unavailable refuses what the daemon cannot do now. Nothing may have changed.
func unavailable(format string, args ...any) error {
	return &client.Error{Code: client.Unavailable, Message: fmt.Sprintf(format, args...)}
}

// A hiddenError refuses what has been purged, or is another user's. Lists pass over those.
type hiddenError struct{ error }

func (e hiddenError) Unwrap() error { return e.error }

func isHidden(err error) bool {
	_, ok := errors.AsType[hiddenError](err)
	return ok
}

func isPurged(err error) bool { return isHidden(err) && !errors.Is(err, client.Denied) }

func foreign(what string, id int64) error {
	return hiddenError{denied("%s%d belongs to another user", what, id)}
}

var statusOfCode = map[client.Code]int{
	client.Invalid:      http.StatusBadRequest,
	client.UnknownJob:   http.StatusNotFound,
	client.UnknownArray: http.StatusNotFound,
	client.UnknownFlow:  http.StatusNotFound,
	client.UnknownHost:  http.StatusNotFound,
	client.UnknownPilot: http.StatusNotFound,
	client.UnknownToken: http.StatusNotFound,
	client.Denied:       http.StatusForbidden,
	client.Unauthorized: http.StatusUnauthorized,
	client.Limited:      http.StatusTooManyRequests,
	client.Unavailable:  http.StatusServiceUnavailable,
	client.Internal:     http.StatusInternalServerError,
}

// refuse answers with an error.
func (d *daemon) refuse(w *response, r *http.Request, err error) {
	refusal, ok := errors.AsType[*client.Error](err)
	if _, full := errors.AsType[*store.FullError](err); full {
		refusal = &client.Error{Code: client.Unavailable, Message: err.Error()}
	} else if !ok {
		d.log.Error("request failed", "route", r.Pattern, "error", err)
		refusal = &client.Error{Code: client.Internal, Message: err.Error()}
	}
	w.Header().Set("Content-Type", "application/json")
	if refusal.Code == client.Unauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	d.conclude(r, statusOfCode[refusal.Code], refusal)
	w.WriteHeader(statusOfCode[refusal.Code])
	_ = send(w, refusal) // the client has gone
}
