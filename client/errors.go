package client

import "errors"

// ErrNoDaemon is returned when no daemon listens and none may be started.
var ErrNoDaemon = errors.New("no daemon is running")

// A Code is the kind of an [Error], and what [errors.Is] tests one for:
//
//	errors.Is(err, client.UnknownJob)
type Code string

// Error returns the code itself.
func (c Code) Error() string { return string(c) }

// The kinds of error.
const (
	Invalid      Code = "invalid"     // the request or the configuration has a mistake
	UnknownJob   Code = "unknown_job" // it never was, or has been purged
	UnknownArray Code = "unknown_array"
	UnknownFlow  Code = "unknown_flow"
	UnknownHost  Code = "unknown_host"
	UnknownPilot Code = "unknown_pilot"
	UnknownToken Code = "unknown_token"
	Denied       Code = "denied"       // the caller may not do it, or the daemon is another user's
	Limited      Code = "limited"      // the caller is past a quota or a rate, and nothing changed
	Unauthorized Code = "unauthorized" // the token is missing, unknown or expired
	Unavailable  Code = "unavailable"  // the daemon cannot do it now, and changed nothing
	Internal     Code = "internal"
)

// An Error is the daemon's refusal of a request.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Is reports whether target is the error's [Code].
func (e *Error) Is(target error) bool { return target == e.Code }
