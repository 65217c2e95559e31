package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// A PilotState is where a pilot is in its life.
type PilotState string

// The states of a pilot.
const (
	PilotQueued  PilotState = "queued"  // the batch system has yet to start it
	PilotSilent  PilotState = "silent"  // it has started, and is out of touch
	PilotRunning PilotState = "running" // it takes tasks
	PilotLeaving PilotState = "leaving" // it takes no more
	PilotEnded   PilotState = "ended"
)

// A Pilot is a batch job that takes task after task of one user.
type Pilot struct {
	Site  string     `json:"site"`
	ID    PilotID    `json:"id"`
	State PilotState `json:"state"`
	// Held is set if its user has started it, in an allocation of their own.
	Held bool `json:"held,omitempty"`
	// Handle is the batch system's ID of its job.
	Handle string `json:"handle,omitempty"`
	Queue  string `json:"queue"`
	// Node and Link are empty until it has been in touch. Link is network or files.
	Node string `json:"node"`
	Link string `json:"link"`

	// Cores, Memory and GPUs are what it was granted, or until then what was asked for.
	Cores  int       `json:"cores"`
	Memory Megabytes `json:"memory_mb"`
	GPUs   int       `json:"gpus"`
	// These are what its tasks take.
	UsedCores  int       `json:"used_cores"`
	UsedMemory Megabytes `json:"used_memory_mb"`
	UsedGPUs   int       `json:"used_gpus"`
	// Tasks counts those that it holds, and Done those that it has run to their end since
	// the daemon started.
	Tasks int `json:"tasks"`
	Done  int `json:"done"`

	SubmittedAt time.Time `json:"submitted_at"`
	// EndsAt is when its time for tasks is over. It is nil unless it runs and has a limit.
	EndsAt *time.Time `json:"ends_at"`
	// Cause is why it leaves or has ended: idle, time, stopped, killed, failed, refused or busy.
	Cause string `json:"cause,omitempty"`
	// Note says why it waits or has ended, in the site's own words where it gave any.
	Note string `json:"note,omitempty"`
	// Attributes are its node's, which expressions read in place of its queue's.
	Attributes map[string]Value `json:"attributes"`
}

// A Fleet is the caller's pilots at one site.
type Fleet struct {
	Site string `json:"site"`
	// Max bounds the pilots that the daemon sends. With 0 it sends none.
	Max int `json:"max"`
	// Trouble is the latest with the pilots that are sent, until one works. Until is the time
	// from which the next may be sent, and may have passed. It is nil if that takes the user.
	Trouble string     `json:"trouble,omitempty"`
	Until   *time.Time `json:"until,omitempty"`
	// Command starts a pilot at the site by hand. It is known once the site has answered.
	Command []string `json:"command,omitempty"`
	// Pilots has those that have not ended, oldest first, and then any that have.
	Pilots []Pilot `json:"pilots"`
}

// HostPilots sums up the caller's pilots at a [Host].
type HostPilots struct {
	Queued  int `json:"queued"`
	Running int `json:"running"`
	// Slots is the cores of those that take tasks.
	Slots     int `json:"slots"`
	FreeSlots int `json:"free_slots"`
	// Trouble is as in the site's [Fleet].
	Trouble string `json:"trouble,omitempty"`
}

// A PilotQuery says which pilots to list. Its zero value gives all that have not ended.
type PilotQuery struct {
	// Site, if set, is the only one to list, whether or not it has pilots.
	Site string
	// All adds the last few of each site that have ended.
	All bool
}

// Pilots lists the caller's pilots, with a Fleet for each site that has some or is
// configured to be sent some. It waits for first answers as [Client.Hosts] does.
func (c *Client) Pilots(ctx context.Context, p PilotQuery) ([]Fleet, error) {
	q := url.Values{}
	if p.Site != "" {
		q.Set("site", p.Site)
	}
	if p.All {
		q.Set("all", "true")
	}
	return call[[]Fleet](ctx, c, http.MethodGet, "/v1/pilots?"+q.Encode(), nil)
}

// StopPilots names pilots of the caller's to end. It has either IDs, with their Site, or All.
type StopPilots struct {
	Site string    `json:"site,omitempty"`
	IDs  []PilotID `json:"ids,omitempty"`
	// All is for every pilot at Site, or at every site if that is empty.
	All bool `json:"all,omitempty"`
	// Finish has them first run the tasks that they hold, which they otherwise give back.
	Finish bool `json:"finish,omitempty"`
}

// StopPilots tells pilots to leave, and returns them as they stood. Those that have just
// ended are passed over. If one is unknown or its site is out of reach, nothing changes.
// While work waits, the daemon sends others in their place.
func (c *Client) StopPilots(ctx context.Context, s StopPilots) ([]Pilot, error) {
	return call[[]Pilot](ctx, c, http.MethodPost, "/v1/pilots/stop", s)
}
