// Package pilot owns what sites tell of their pilots. A pilot is an agent inside a batch
// job, which takes task after task, so that the wait in the queue is paid once.
package pilot

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
)

// MaxPerSite bounds one user's pilots at a site.
const MaxPerSite = 10_000

// MaxCores bounds a pilot's cores, and its GPUs.
const MaxCores = 1 << 16

// Sent returns the ID of the nth pilot that the daemon sends to a site.
func Sent(n int) job.PilotID { return job.PilotID(strconv.Itoa(n)) }

// Serial undoes [Sent]. It is 0 for a pilot that its user has started by hand.
func Serial(id job.PilotID) int {
	if strings.HasPrefix(string(id), "h") { // an error would cost an allocation
		return 0
	}
	n, _ := strconv.Atoi(string(id)) // any other that is valid is a number
	return n
}

var wellFormed = regexp.MustCompile(`^[1-9]\d{0,8}$|^h[a-z0-9]{1,16}$`)

// Valid reports whether id is a serial number, or h and a few letters and digits. It is
// then safe as a file name.
func Valid(id job.PilotID) bool { return wellFormed.MatchString(string(id)) }

// A State is where a pilot is in its life.
type State string

// The states.
const (
	Queued  State = "queued"  // the batch system has yet to start it
	Silent  State = "silent"  // it has started, and is out of touch
	Running State = "running" // it takes tasks
	Leaving State = "leaving" // it takes no more
	Ended   State = "ended"
)

// A Cause is why a pilot leaves, or has ended.
type Cause string

// The causes.
const (
	Idle    Cause = "idle"    // it had no task for its idle_timeout
	Time    Cause = "time"    // its wall time was nearly over
	Stopped Cause = "stopped" // its user or the daemon had no more use for it
	Killed  Cause = "killed"  // the batch system or a signal ended it
	Failed  Cause = "failed"  // it died at its start, or its node cannot run tasks
	Refused Cause = "refused" // the batch system takes no pilot of its shape
	Busy    Cause = "busy"    // the batch system takes no more jobs for now
)

// A Link is the way by which a pilot reaches the agent on the login node.
type Link string

// The links.
const (
	Network Link = "network"
	Files   Link = "files"
)

// A Status is how a pilot stands.
type Status struct {
	ID    job.PilotID `json:"id"`
	State State       `json:"state"`
	// Handle is the batch system's name for its job.
	Handle string `json:"handle,omitempty"`
	Queue  string `json:"queue,omitempty"`
	// Asked is what it was sent for. It is zero for one that its user has started.
	Asked job.Resources `json:"asked,omitzero"`
	// Age is the time since it was sent. Clocks differ, so spans stand for all times.
	Age time.Duration `json:"age,omitempty"`

	// These are known from its first contact on.
	Node string `json:"node,omitempty"`
	Link Link   `json:"link,omitempty"`
	// Granted is what it may use. With a Walltime of 0 it has no end.
	Granted job.Resources `json:"granted,omitzero"`
	// Left is how long its tasks may yet run, if it has an end.
	Left time.Duration `json:"left,omitempty"`
	// Attributes are those in which its node may differ from the login node.
	Attributes host.Attributes `json:"attributes,omitempty"`

	// Cause is set from Leaving on.
	Cause Cause `json:"cause,omitempty"`
	// Note says why it waits or has ended, in the site's own words where it gave any.
	Note string `json:"note,omitempty"`
}

// News tells of some of a site's pilots.
type News struct {
	Pilots []Status `json:"pilots,omitempty"`
	// Whole is set if the site has no others. Each connection begins with such news.
	Whole bool `json:"whole,omitempty"`
	// These come with Whole. Serial is the highest that the site has seen, and Command
	// starts a pilot there by hand.
	Serial  int      `json:"serial,omitempty"`
	Command []string `json:"command,omitempty"`
	// Unable says why the site's agent can run no pilots, if it cannot.
	Unable string `json:"unable,omitempty"`
}

// Margin returns the end of a pilot's wall time that is kept for giving tasks back with
// their checkpoints.
func Margin(walltime job.Seconds) time.Duration {
	life := walltime.Duration()
	return min(max(life/20, 10*time.Second), 2*time.Minute, life/4)
}
