// Package host owns what is known about sites: their attributes, and the
// REQUIREMENTS and RANK expressions that read them.
//
// A [Host] has queues, and both have [Attributes]; names.go lists those that Gridwright knows.
// [CompileRequirements] and [CompileRank] take an expression through scanner.go and parser.go,
// which keep GridWay's meaning, to a program for expr. That runs on a queue's [Host.Scope].
package host

import (
	"maps"
	"slices"
	"time"
)

// A Value is an attribute's value, either a number or a text. Values compare
// with ==.
type Value struct {
	IsText bool    `json:"is_text,omitempty"`
	Text   string  `json:"text,omitempty"`
	Number float64 `json:"number,omitempty"`
}

// Number returns a numeric value.
func Number[N ~int | ~int64 | ~uint64 | ~float64](n N) Value { return Value{Number: float64(n)} }

// Text returns a text value.
func Text(s string) Value { return Value{IsText: true, Text: s} }

// Attributes maps names, which are case-sensitive, to values.
type Attributes map[string]Value

// A Host is a site with its queues.
type Host struct {
	Name       string     `json:"name"`
	Attributes Attributes `json:"attributes"`
	Queues     []Queue    `json:"queues"`
	// RoundTrip is the time that a message takes to the site and back.
	RoundTrip time.Duration `json:"round_trip,omitempty"`
	// Rate is the measured speed at which files move between the daemon and the site, in
	// bytes a second, or 0 if none has been large enough to tell.
	Rate float64 `json:"rate,omitempty"`
	// TakesAhead is set if the site's agent can keep jobs in line for its slots.
	TakesAhead bool `json:"takes_ahead,omitempty"`
	// NoConsole says why no client can be connected to a job there, if none can.
	NoConsole string `json:"no_console,omitempty"`
	// Credential is set at a grid site.
	Credential *Credential `json:"credential,omitempty"`
}

// Queue returns the queue of that name, or nil.
func (h *Host) Queue(name string) *Queue {
	for i := range h.Queues {
		if h.Queues[i].Name == name {
			return &h.Queues[i]
		}
	}
	return nil
}

// Equal reports whether two descriptions say the same.
func (h *Host) Equal(other Host) bool {
	return h.Name == other.Name && h.RoundTrip == other.RoundTrip && h.TakesAhead == other.TakesAhead && h.NoConsole == other.NoConsole &&
		maps.Equal(h.Attributes, other.Attributes) &&
		slices.EqualFunc(h.Queues, other.Queues, func(a, b Queue) bool {
			return a.Name == b.Name && a.Denied == b.Denied && maps.Equal(a.Attributes, b.Attributes)
		})
}

// A Queue is a place at a host that takes jobs.
type Queue struct {
	Name       string     `json:"name"`
	Attributes Attributes `json:"attributes"`
	// Denied says why the queue's access rules do not admit the user, if they do not.
	Denied string `json:"denied,omitempty"`
}
