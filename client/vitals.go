package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// Vitals are what a daemon has just measured of its own machine.
type Vitals struct {
	// AskedAt and AnsweredAt are by the daemon's clock.
	AskedAt    time.Time `json:"asked_at"`
	AnsweredAt time.Time `json:"answered_at"`
	// Disk is the one that holds the store, which needs NeededBytes free.
	Disk        Disk   `json:"disk"`
	NeededBytes uint64 `json:"needed_bytes"`
	// Config is set for an admin, unless the disk hangs.
	Config *ConfigState `json:"config,omitempty"`
}

// A ConfigState is how a daemon's configuration file stands.
type ConfigState struct {
	// Error is why a reload would refuse it.
	Error string `json:"error,omitempty"`
	// Changed is set if it is sound, and not the one in force.
	Changed bool `json:"changed,omitempty"`
}

// A Disk is the file system under a directory.
type Disk struct {
	Dir string `json:"dir"`
	// Kind is such as nfs, lustre or tmpfs, or empty if it is not known.
	Kind string `json:"kind,omitempty"`
	// FreeBytes and FreeInodes are nil where it keeps no count.
	FreeBytes  *uint64 `json:"free_bytes,omitempty"`
	FreeInodes *uint64 `json:"free_inodes,omitempty"`
	// Hangs is set if it has not answered within some seconds.
	Hangs bool `json:"hangs,omitempty"`
	// Error is why no file could be written there.
	Error string `json:"error,omitempty"`
	// Lacks names what a store needs and it refuses: locks or shared memory maps.
	Lacks string `json:"lacks,omitempty"`
	// Clock compares the clock that dates its files with that of the machine that uses it.
	Clock *Skew `json:"clock,omitempty"`
}

// A Skew is how far one clock is ahead of another, give or take a margin.
type Skew struct {
	Seconds       float64 `json:"seconds"`
	MarginSeconds float64 `json:"margin_seconds"`
}

// SiteVitals are what the caller's drivers have just found over the connections that they have.
type SiteVitals struct {
	Hosts []HostVitals `json:"hosts"`
	// SSHAgent is nil unless the daemon may log in to one of those by itself.
	SSHAgent *SSHAgent `json:"ssh_agent,omitempty"`
}

// HostVitals have a Disk and a Clock, or else an Error, unless the site Dozes.
type HostVitals struct {
	Name string `json:"name"`
	// SSH has the arguments of ssh that lead there.
	SSH []string `json:"ssh,omitempty"`
	// Dozes is set for a discovered site that has no agent until a job is sent to it.
	Dozes bool `json:"dozes,omitempty"`
	// Disk is the one under its work directory.
	Disk *Disk `json:"disk,omitempty"`
	// Clock compares its agent's with the daemon's.
	Clock *Skew `json:"clock,omitempty"`
	// Silent is set beside Error if its agent is not connected, or did not answer in time.
	Silent bool   `json:"silent,omitempty"`
	Error  string `json:"error,omitempty"`
}

// An SSHAgent is the one that the daemon's ssh asks for the caller's keys.
type SSHAgent struct {
	// Socket is empty if there is none.
	Socket string `json:"socket,omitempty"`
	Keys   int    `json:"keys"`
	Error  string `json:"error,omitempty"`
}

// Vitals has the daemon measure its clock and its disk. It answers even if its scheduler hangs.
func (c *Client) Vitals(ctx context.Context) (Vitals, error) {
	return call[Vitals](ctx, c, http.MethodGet, "/v1/vitals", nil)
}

// SiteVitals has the named sites, or with no name all, measure their clocks and disks. It takes
// some seconds at most, and neither connects to a site nor wakes one.
func (c *Client) SiteVitals(ctx context.Context, names ...string) (SiteVitals, error) {
	return call[SiteVitals](ctx, c, http.MethodGet, "/v1/vitals/sites?"+url.Values{"site": names}.Encode(), nil)
}
