// Package info owns the information drivers: the sources that say which hosts there
// are and what they have, and the last good view of each.
//
// A [Source] only answers questions. A [Set] puts them at their intervals, and makes each
// answer the source's next [View], in which a [Listing] is one host.
//
// It is a part of the daemon, not an API.
package info

import (
	"context"

	"github.com/gridwright/gridwright/internal/host"
)

// A Source tells of hosts. Its methods are called one at a time, and return soon after
// their context ends.
//
// An error means that nothing was learned. So a source that has read only a part of
// its data returns an error, and never the part.
type Source interface {
	// Discover describes every host that the source has.
	Discover(ctx context.Context) (Answer, error)
	// Monitor describes afresh the named hosts, from an earlier discovery. Any others
	// in its answer are passed over.
	Monitor(ctx context.Context, hosts []string) (Answer, error)
	// Close lets go of what the source holds.
	Close()
}

// An Answer is what a source says at one time. The caller keeps it.
type Answer struct {
	Entries []Entry
	// Warnings has one for each thing that was left out as malformed. It reads the same
	// for as long as the fault lasts, and so is logged once.
	Warnings []string
}

// An Entry is one host of a source. The caller checks its names and its queues'.
type Entry struct {
	host.Host
	// Interfaces are the published ways to submit to it.
	Interfaces []Interface `json:"interfaces,omitempty"`
	// Trouble is set if the source has the host, and could not describe it in full. An
	// earlier description then stays.
	Trouble string `json:"trouble,omitempty"`
}

// An Interface is a way to submit jobs to a host.
type Interface struct {
	// Type is GLUE 2's name for it, such as org.globus.gram.
	Type string `json:"type"`
	URL  string `json:"url,omitempty"`
}
