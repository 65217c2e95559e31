package client

import (
	"context"
	"net/http"
	"time"
)

// A Source is a directory, file, command or driver that tells of hosts.
type Source struct {
	Name string `json:"name"`
	// Hosts counts those of its last good view.
	Hosts int `json:"hosts"`
	// AnsweredAt is the time of that view, and Error why there is none newer.
	AnsweredAt *time.Time `json:"answered_at"`
	Error      string     `json:"error,omitempty"`
	// Warnings tell of the malformed entries that were left out of it.
	Warnings []string `json:"warnings,omitempty"`
}

// A Listing is a source's word on a host.
type Listing struct {
	Source string `json:"source"`
	// At is when the source last described the host. Stale says why it has not since,
	// if it should have.
	At    time.Time `json:"at"`
	Stale string    `json:"stale,omitempty"`
	// Interfaces are the types of the host's published ways in, as rules match them.
	Interfaces []string `json:"interfaces,omitempty"`
}

// Sources lists the sources of hosts, in the order in which they win over one another.
func (c *Client) Sources(ctx context.Context) ([]Source, error) {
	return call[[]Source](ctx, c, http.MethodGet, "/v1/sources", nil)
}
