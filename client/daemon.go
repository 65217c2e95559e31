package client

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// Status describes a running daemon.
type Status struct {
	PID       int       `json:"pid"`
	Node      string    `json:"node"`
	Home      string    `json:"home"`
	StartedAt time.Time `json:"started_at"`
	// Version is that of the daemon's program, such as v1.2.3.
	Version string `json:"version"`
	// Unfinished counts the jobs that have not ended.
	Unfinished int `json:"unfinished"`
	// Paused, if set, is why no job is started or finished for now.
	Paused string `json:"paused,omitempty"`
	// Shared says that the daemon serves a whole site.
	Shared bool `json:"shared"`
	// User is the caller's name, and Admin says whether the caller controls all jobs.
	User  string `json:"user"`
	Admin bool   `json:"admin"`
	// Warnings tell a shared daemon's admin of likely slips in its configuration.
	Warnings []string `json:"warnings,omitempty"`
}

// Status asks the daemon about itself.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, http.MethodGet, "/v1/status", nil)
}

// Reload has the daemon read its configuration again. If that has a mistake,
// the error names it and the old one stays in force.
func (c *Client) Reload(ctx context.Context) error {
	_, err := call[Status](ctx, c, http.MethodPost, "/v1/reload", nil)
	return err
}

// Stop ends the daemon, and returns once its store is closed, or once a remote one no
// longer listens. Jobs that are at sites go on, and the next daemon collects them.
func (c *Client) Stop(ctx context.Context) error {
	stopped, err := call[Status](ctx, c, http.MethodPost, "/v1/stop", nil)
	if err != nil {
		return err
	}
	c.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	onlooker := newClient(c.way.passive())
	defer onlooker.Close()
	for {
		// Another program may have started the next daemon, which then holds the store.
		now, err := onlooker.Status(ctx)
		if err == nil && !now.StartedAt.Equal(stopped.StartedAt) {
			return nil
		}
		if away(err) {
			if vacant, err := c.way.vacant(); vacant || err != nil {
				return err
			}
		}
		if err := sleep(ctx, 5*time.Millisecond); err != nil {
			return fmt.Errorf("wait for the daemon to stop: %w", err)
		}
	}
}
