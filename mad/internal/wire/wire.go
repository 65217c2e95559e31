// Package wire owns the protocol between the daemon's drivers and an agent.
//
// One connection is split into streams. The first carries a [Hello] and then
// [Request]s to the agent, and a [Welcome] and then [News] from it. Every other
// stream carries HTTP, for bulk data: see the routes below.
//
// A [Task] is what the agent is asked to run, and a [Status] how that stands. pilot.go has the
// protocol between an agent and its pilots. Older agents stay at work after an upgrade, so fields
// are only ever added, and a [Welcome] says which of them its agent heeds.
package wire

import (
	"io"
	"slices"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
)

// Version rises when an agent and a daemon of different releases could no
// longer work together. Adding a field is no such change.
const Version = 1

// The agent's HTTP routes.
const (
	// RouteBlob, plus a Hash, takes a file's content for the cache, by PUT.
	RouteBlob = "/blob/"
	// RouteStream, plus token/stream, gives a stream from ?offset or its last ?tail bytes, and with
	// ?follow goes on until the program ends.
	RouteStream = "/stream/"
	// RouteOutputs, plus a token, takes a list of [Output] by POST, and answers
	// with a tar archive that holds the i-th under the directory i. With ?keep, the
	// files stay in the cache. To an agent that Uploads, a zero Output selects nothing.
	RouteOutputs = "/outputs/"
	// RouteCheckpoint, plus a token, gives the attempt's latest checkpoint if its
	// number is at least ?from. That is a tar archive of [WorkDir] and a file for
	// each of job.Streams.
	RouteCheckpoint = "/checkpoint/"
	// RouteKeep, plus a token, saves an attempt's directory from being cleaned
	// up, by POST, and answers with its path.
	RouteKeep = "/keep/"
	// RouteConsole, plus a token, takes a console.Call by POST, and becomes its line.
	RouteConsole = "/console/"
	// RouteScript takes a [Task] by POST, and answers with its batch script.
	RouteScript = "/script"
	// RouteVitals gives a vitals.Reading of the agent's directory.
	RouteVitals = "/vitals"
)

// WorkDir is the name, in a checkpoint, of the directory that the task runs in.
const WorkDir = "work"

// ErrorTrailer is the HTTP trailer that holds the agent's error, if it had one.
const ErrorTrailer = "Gridwright-Error"

// SizeHeader tells the size of a file that is put. Unlike a Content-Length it does
// not bind: a server that is relayed may not know.
const SizeHeader = "Gridwright-Size"

// Attached is the line by which an agent says, over SSH, that all after it is
// protocol. Whatever a login prints comes before.
const Attached = "GRIDWRIGHT attached"

// Mux returns the settings of the connection's multiplexer.
func Mux() *yamux.Config {
	c := yamux.DefaultConfig()
	c.LogOutput = io.Discard
	c.MaxStreamWindowSize = 4 << 20 // keeps a long, fast link full
	// A ping may queue behind a large file on a slow link.
	c.ConnectionWriteTimeout = 2 * time.Minute
	return c
}

// Hello opens a session.
type Hello struct {
	Version  int      `json:"version"`
	Settings Settings `json:"settings"`
	// Credentials are as in a [Request].
	Credentials []string `json:"credentials,omitempty"`
}

// Welcome answers Hello. An attempt that it does not list has never been started
// by this agent, or has been forgotten.
type Welcome struct {
	Version  int      `json:"version"`
	Attempts []Status `json:"attempts,omitempty"`
	// TakesAhead is set by an agent that keeps tasks in line and heeds [Task.Ahead]. An
	// older one may still be running, for the jobs that it holds.
	TakesAhead bool `json:"takes_ahead,omitempty"`
	// Freezes is set by an agent that heeds [Request.Freeze] and [Request.Thaw].
	Freezes bool `json:"freezes,omitempty"`
	// Containers is set by an agent that heeds [Task.Container].
	Containers bool `json:"containers,omitempty"`
	// Stages is set by an agent that heeds [Task.Stages].
	Stages bool `json:"stages,omitempty"`
	// Dittos is set by an agent that heeds [Task.Ditto]. Every pilot does.
	Dittos bool `json:"dittos,omitempty"`
	// Reserves is set by an agent that heeds [Settings.Reservation].
	Reserves bool `json:"reserves,omitempty"`
	// Fetches is set by an agent that has [RouteFetch] and [RouteContent].
	Fetches bool `json:"fetches,omitempty"`
	// Uploads is set by an agent that has [RouteManifest], [RouteItem] and [RouteUpload].
	Uploads bool `json:"uploads,omitempty"`
	// Consoles is set by an agent that has [RouteConsole], and heeds [Task.Interactive].
	Consoles bool `json:"consoles,omitempty"`
	// Vitals is set by an agent that has [RouteVitals].
	Vitals bool `json:"vitals,omitempty"`
	// Pilots is set by an agent that relays to pilots.
	Pilots *pilot.News `json:"pilots,omitempty"`
}

// A Request has one of its fields set. Each is safe to repeat.
type Request struct {
	Start  *Task     `json:"start,omitempty"`
	Cancel job.Token `json:"cancel,omitempty"`
	Vacate job.Token `json:"vacate,omitempty"`
	Revoke job.Token `json:"revoke,omitempty"`
	Freeze job.Token `json:"freeze,omitempty"`
	Thaw   job.Token `json:"thaw,omitempty"`
	Forget job.Token `json:"forget,omitempty"`
	Trace  *Trace    `json:"trace,omitempty"`

	Launch    *job.PilotOrder `json:"launch,omitempty"`
	Discharge *job.PilotOrder `json:"discharge,omitempty"`
	// Brief goes from a relay to a pilot.
	Brief *Briefing `json:"brief,omitempty"`
	// Ring does too, and says that a call waits in the attempt's directory.
	Ring job.Token `json:"ring,omitempty"`

	// Credentials are the variables, as NAME=value, that lead to the user's proxy or token. Only
	// a grid site's agent on the daemon's own machine gets them, and it keeps them in memory.
	Credentials *[]string `json:"credentials,omitempty"`

	// Bye says that no daemon will connect soon, so an idle agent may leave. If the site
	// is being given up, a Discharge of all its pilots comes with it.
	Bye bool `json:"bye,omitempty"`
}

// News has one of its fields set.
type News struct {
	Status *Status `json:"status,omitempty"`
	// Host says that the site works, and Outage that it does not.
	Host   *host.Host   `json:"host,omitempty"`
	Outage *host.Outage `json:"outage,omitempty"`
	Pilots *pilot.News  `json:"pilots,omitempty"`
}

// Status is how an attempt stands at the agent.
type Status struct {
	Token      job.Token  `json:"token"`
	Phase      job.Phase  `json:"phase"`
	Handle     string     `json:"handle,omitempty"`
	Note       string     `json:"note,omitempty"`
	Starved    bool       `json:"starved,omitempty"`
	Suspension Suspension `json:"suspension,omitzero"`
	// Stays is why the program was left running in spite of a Vacate.
	Stays string `json:"stays,omitempty"`
	// Checkpoint is the number of the latest checkpoint. The first is 1.
	Checkpoint int `json:"checkpoint,omitempty"`
	// Need lists inputs that the cache lacks. The agent has not taken the task:
	// it is to be started again once they are there.
	Need []Hash `json:"need,omitempty"`
	// Result is set once the attempt is over.
	Result *Result `json:"result,omitempty"`
}

// A Suspension is what has come of a Freeze. A Thaw makes it zero again.
type Suspension struct {
	// On is set while the program's processes are stopped.
	On bool `json:"on,omitempty"`
	// Refusal says why they cannot be.
	Refusal string `json:"refusal,omitempty"`
}

// Result is how an attempt ended at its site.
type Result struct {
	Exit      *job.Exit     `json:"exit,omitempty"`
	Fault     *job.Fault    `json:"fault,omitempty"`
	Cancelled bool          `json:"cancelled,omitempty"`
	Ran       time.Duration `json:"ran,omitempty"`
	Usage     job.Usage     `json:"usage,omitzero"`
	// Vacated is set beside Cancelled if the job is to go on in another attempt.
	Vacated bool      `json:"vacated,omitempty"`
	Move    *job.Move `json:"move,omitempty"`
	// Checkpoint is the number of the last checkpoint, or 0.
	Checkpoint int `json:"checkpoint,omitempty"`
	// Written is the size of each of job.Streams.
	Written [len(job.Streams)]int64 `json:"written"`
	// Brief holds each stream that is so short that it is not worth a request.
	Brief [len(job.Streams)][]byte `json:"brief,omitzero"`
	// Missing holds the indexes of the task's outputs that the program left out.
	Missing []int `json:"missing,omitempty"`
	// Passed has the task's first stages, as far as they succeeded.
	Passed []job.Passed `json:"passed,omitempty"`
	// Harvest is the answer to [RouteOutputs], if it holds only a few small products.
	Harvest []byte `json:"harvest,omitempty"`
}

// Left returns those of a task's outputs that are to come home, and their indexes.
func (r *Result) Left(outputs []Output) (present []Output, indexes []int) {
	for i, out := range outputs {
		if r.Exit != nil && !slices.Contains(r.Missing, i) {
			present, indexes = append(present, out), append(indexes, i)
		}
	}
	return present, indexes
}
