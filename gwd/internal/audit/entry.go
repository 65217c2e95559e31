package audit

import (
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/plain"
	"github.com/gridwright/gridwright/internal/job"
)

// An Entry is one line. Its JSON is a promise to users' scripts, so it only gains fields.
// None of them is a place for a secret, an environment or a command line.
type Entry struct {
	Time time.Time `json:"time"`
	// User and UID are unset for a stranger.
	User string `json:"user,omitempty"`
	UID  *int   `json:"uid,omitempty"`
	Via  Via    `json:"via"`
	// Token is the ID of the one that the caller showed.
	Token   string `json:"token,omitempty"`
	Address string `json:"address,omitempty"`
	Route   string `json:"route,omitempty"`
	Action  Action `json:"action,omitempty"`
	Details
	Result Result `json:"result"`
	Reason string `json:"reason,omitempty"`
	// Count is set on a line that stands for so many refusals, and shows the last.
	Count int `json:"count,omitempty"`
}

// Via is the way by which a request came.
type Via string

// The ways.
const (
	Socket Via = "socket"
	TLS    Via = "tls"
	Signal Via = "signal"
)

// An Action names what a request is for. It is empty for one that changes nothing.
type Action string

// A Result is [OK], [Interrupted] or a [client.Code].
type Result string

// The results that are not the codes of errors.
const (
	OK Result = "ok"
	// Interrupted says that the caller left or the daemon stopped, perhaps after the change.
	Interrupted Result = "interrupted"
)

// Details say what a request was about.
type Details struct {
	job.Selection
	// More counts the jobs and arrays that the lists leave out.
	More int         `json:"more,omitempty"`
	Flow *job.FlowID `json:"flow,omitempty"`
	Site string      `json:"site,omitempty"`
	Name string      `json:"name,omitempty"`
	// Values holds the request's settings.
	Values map[string]string `json:"values,omitempty"`
	// Owners names the other users whose jobs it was about.
	Owners []string `json:"owners,omitempty"`
	// Changed counts the jobs or pilots that it made or changed.
	Changed *int `json:"changed,omitempty"`
}

// maxListed bounds each list in a line.
const maxListed = 100

// AddOwner adds a user to the owners, once.
func (d *Details) AddOwner(name string) {
	if len(d.Owners) < maxListed && !slices.Contains(d.Owners, name) {
		d.Owners = append(d.Owners, name)
	}
}

// refused reports whether the request is known to have changed nothing.
func (e *Entry) refused() bool {
	return e.Result != OK && e.Result != Interrupted && e.Result != Result(client.Internal) && (e.Changed == nil || *e.Changed == 0)
}

// bounded returns an entry of limited size, which is safe to show on a terminal.
func (e Entry) bounded() Entry {
	e.More = max(0, len(e.Jobs)-maxListed) + max(0, len(e.Arrays)-maxListed)
	e.Jobs, e.Arrays = few(e.Jobs), few(e.Arrays)
	e.Action, e.Site, e.Name, e.Reason = Action(plain.Line(string(e.Action))), plain.Line(e.Site), plain.Line(e.Name), plain.Line(e.Reason)
	values := make(map[string]string, len(e.Values))
	for name, value := range e.Values {
		values[name] = plain.Line(value)
	}
	e.Values = values
	return e
}

func few[T any](all []T) []T { return slices.Clone(all[:min(len(all), maxListed)]) }
