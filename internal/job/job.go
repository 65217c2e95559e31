// Package job owns the words that every other part shares: what a user asks
// for (a [Template] inside a [Request]), the states that a job passes through,
// and how one try of it turns out.
//
// In the order of a job's life: a client sends a [Request], or a [Plan] for a workflow, and
// later perhaps a [Control]. The daemon gives the drivers an [Order] with the [Work] of an
// attempt, and gets a [Report] of each [Phase], the last with its [Outcome].
//
// The types here cross the HTTP API and lie in the store, so a JSON name, once
// released, never changes.
package job

// An ID names a job. IDs start at 0 and are never reused; each task of an
// array is a job with an ID of its own.
type ID int64

// An ArrayID names an array. Arrays are numbered apart from jobs.
type ArrayID int64

// A State is where a job stands, as users see it.
type State string

// The states of a job.
const (
	Pending   State = "pending" // waits for a queue with room
	Held      State = "held"    // waits for its user, or for other jobs
	Staging   State = "staging" // its files are on their way to or from a site
	Queued    State = "queued"  // waits at a site
	Running   State = "running"
	Migrating State = "migrating" // it is leaving a site, to go on at another
	Stopped   State = "stopped"   // its user took it off its site; it waits to be resumed
	Done      State = "done"      // the program ran to its end, with any exit code
	Failed    State = "failed"    // could not run, met a limit, or left out an output
	Killed    State = "killed"
)

// States lists every state.
var States = [...]State{Pending, Held, Staging, Queued, Running, Migrating, Stopped, Done, Failed, Killed}

// Finished reports whether only a retry can change the state.
func (s State) Finished() bool { return s == Done || s == Failed || s == Killed }

// A Holder is what keeps a job in the state [Held].
type Holder string

// The holders.
const (
	HeldByUser       Holder = "user"
	HeldByDependency Holder = "dependency"
	HeldByTime       Holder = "time"     // its start time has not come
	HeldByFailures   Holder = "failures" // its array has reached MAX_FAILURES
	HeldBySite       Holder = "site"     // it runs in place at a site that is out of reach
)
