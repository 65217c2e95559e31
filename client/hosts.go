package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// A HostState says whether a site takes jobs.
type HostState string

// The states of a host.
const (
	HostConnecting HostState = "connecting" // no answer yet
	HostUp         HostState = "up"
	HostFull       HostState = "full"    // it refused more jobs for now
	HostBanned     HostState = "banned"  // it failed jobs, and is passed over for a time
	HostDrained    HostState = "drained" // its user has closed it to jobs
	HostDown       HostState = "down"    // it cannot be reached or set up
	// HostNeedsLogin waits for its user to run gw site login.
	HostNeedsLogin HostState = "needs login"
	// HostPaused is a grid site that waits for its user to make or renew a proxy or a token.
	HostPaused HostState = "paused"
	// HostUnreachable has no rule that says how to reach it, or is not open to the user.
	HostUnreachable HostState = "unreachable"
	// HostIdle is a shared daemon's site that no user's drivers are in touch with. Only one
	// who has no drivers, such as root, is shown that.
	HostIdle HostState = "idle"
)

// A Host is a site as the scheduler sees it.
type Host struct {
	Name   string    `json:"name"`
	Driver string    `json:"driver"`
	State  HostState `json:"state"`
	// Priority is the site's fixed priority, from the configuration.
	Priority int `json:"priority"`
	// Error is the site's latest trouble, in its own words.
	Error string `json:"error,omitempty"`
	// Step is where setting the site up failed: login, connect, install, start,
	// setup, credential or describe.
	Step string `json:"step,omitempty"`
	// Until is when a full or banned site is tried again.
	Until      *time.Time       `json:"until,omitempty"`
	Attributes map[string]Value `json:"attributes"`
	Queues     []Queue          `json:"queues"`
	// Waiting and Running count this daemon's jobs at the site.
	Waiting int `json:"waiting"`
	Running int `json:"running"`
	// UsedSlots is the cores that those jobs take.
	UsedSlots int `json:"used_slots"`
	// Slots is the size of the site, and FreeSlots the most that is free to the caller in one
	// queue, with what is free in pilots. Queues may share nodes, so theirs do not add up.
	Slots     int `json:"slots"`
	FreeSlots int `json:"free_slots"`
	// RoundTripSeconds is the time that a message took to the site's agent and back, when
	// they last connected.
	RoundTripSeconds float64 `json:"round_trip_seconds,omitempty"`
	// Pilots is nil for a site that has none of the caller's, and is not to be sent any.
	Pilots *HostPilots `json:"pilots,omitempty"`
	// Credential is set for a grid site that is not paused, once it has answered.
	Credential *Credential `json:"credential,omitempty"`
	// Listings are from the sources that tell of the host, the strongest first.
	Listings []Listing `json:"listings,omitempty"`
}

// A Credential is the X.509 proxy or the bearer token by which the caller reaches a grid site.
type Credential struct {
	// Kind is proxy or token.
	Kind    string `json:"kind"`
	Subject string `json:"subject,omitempty"`
	// ExpiresAt is nil for a token that does not say.
	ExpiresAt *time.Time `json:"expires_at,omitempty"`
	// Warning is set while it is about to expire.
	Warning string `json:"warning,omitempty"`
}

// A Queue is one queue of a host. A site with no batch system has one.
type Queue struct {
	Name       string           `json:"name"`
	Slots      int              `json:"slots"`
	FreeSlots  int              `json:"free_slots"`
	Attributes map[string]Value `json:"attributes"`
	// Denied says why the queue's access rules do not admit the user, if they do not.
	Denied string `json:"denied,omitempty"`
	// SpeedMeasured is set if its attribute LEARNED_SPEED comes from jobs' run times.
	SpeedMeasured bool `json:"speed_measured,omitempty"`
	// Wait is nil until one of the caller's jobs has waited in the queue.
	Wait *LearnedWait `json:"wait,omitempty"`
}

// A LearnedWait is how long jobs wait in a queue. The figures are as in a [QueueHistory].
type LearnedWait struct {
	ExpectedSeconds float64 `json:"expected_seconds"`
	MedianSeconds   float64 `json:"median_seconds"`
	P90Seconds      float64 `json:"p90_seconds"`
	// Samples counts the waits that they come from.
	Samples int `json:"samples"`
}

// A Value is an attribute's value: in JSON, a number or a string.
type Value struct {
	IsText bool
	Text   string
	Number float64
}

// String gives the text, or the number in decimal.
func (v Value) String() string {
	if v.IsText {
		return v.Text
	}
	return strconv.FormatFloat(v.Number, 'f', -1, 64)
}

// MarshalJSON implements [json.Marshaler].
func (v Value) MarshalJSON() ([]byte, error) {
	if v.IsText {
		return json.Marshal(v.Text)
	}
	return json.Marshal(v.Number)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (v *Value) UnmarshalJSON(data []byte) error {
	*v = Value{IsText: len(data) > 0 && data[0] == '"'}
	if v.IsText {
		return json.Unmarshal(data, &v.Text)
	}
	return json.Unmarshal(data, &v.Number)
}

// Hosts lists the configured sites in their order, and then the discovered. Just after a start
// or a reload it waits some seconds for their first answers.
func (c *Client) Hosts(ctx context.Context) ([]Host, error) {
	return call[[]Host](ctx, c, http.MethodGet, "/v1/hosts", nil)
}

// Reconnect lifts any ban on a site, sets it up afresh without disturbing its
// jobs, and returns it once that has worked or failed.
func (c *Client) Reconnect(ctx context.Context, name string) (Host, error) {
	return call[Host](ctx, c, http.MethodPost, "/v1/hosts/"+url.PathEscape(name)+"/reconnect", nil)
}

// Drain closes a site to jobs, until [Client.Undrain] and across restarts. The
// jobs there that lose nothing by it move to other sites; the rest run to their end.
func (c *Client) Drain(ctx context.Context, name string) (Host, error) {
	return call[Host](ctx, c, http.MethodPost, "/v1/hosts/"+url.PathEscape(name)+"/drain", nil)
}

// Undrain opens a drained site to jobs again.
func (c *Client) Undrain(ctx context.Context, name string) (Host, error) {
	return call[Host](ctx, c, http.MethodPost, "/v1/hosts/"+url.PathEscape(name)+"/resume", nil)
}

// A Match is what one queue makes of a job, or of a pair of expressions.
type Match struct {
	Host string `json:"host"`
	// Queue is empty for a host whose queues are not known.
	Queue string `json:"queue"`
	// Pilots is set if it is about the pilots that the queue starts, on one kind of node.
	Pilots bool `json:"pilots,omitempty"`
	// Match reports whether the queue could ever run the job.
	Match bool    `json:"match"`
	Rank  float64 `json:"rank"`
	// Reason is why the queue does not match, or has no room now.
	Reason    string `json:"reason,omitempty"`
	FreeSlots int    `json:"free_slots"`
	// Score is set by the daemon on a match, and rates it among all that match.
	Score *SiteScore `json:"score,omitempty"`
	// Forecast is set on a match in an [Explanation], if history has a say.
	Forecast *Forecast `json:"forecast,omitempty"`
}

// A SiteScore has each policy's part in a queue's score, which is their sum.
type SiteScore struct {
	Priority float64 `json:"priority"`
	Rank     float64 `json:"rank"`
	Usage    float64 `json:"usage"`
	Failures float64 `json:"failures"`
}

// A Preview is what would become of a request.
type Preview struct {
	Queues   []Match  `json:"queues"`
	Warnings []string `json:"warnings,omitempty"`
	// Scripts holds what each matching batch queue would be sent.
	Scripts []Script `json:"scripts,omitempty"`
}

// A Script is a batch job as its batch system would get it.
type Script struct {
	Host  string `json:"host"`
	Queue string `json:"queue"`
	Text  string `json:"text"`
}

// Preview checks a request as Submit would, and queues nothing.
func (c *Client) Preview(ctx context.Context, r Request) (Preview, error) {
	if err := r.Validate(); err != nil {
		return Preview{}, &Error{Code: Invalid, Message: err.Error()}
	}
	return call[Preview](ctx, c, http.MethodPost, "/v1/preview", r)
}
