package client

import "github.com/gridwright/gridwright/internal/job"

// What a caller asks for. docs/api.md lists the fields.
type (
	// A Request asks for one job or one array.
	Request = job.Request
	// A Template describes the program, its files and what it needs.
	Template = job.Template
	// A Variable is one entry of a job's environment.
	Variable = job.Variable
	// A Transfer is one entry of a list of files to stage.
	Transfer = job.Transfer
	// An Array turns a request into many tasks.
	Array = job.Array
	// A Dependency holds jobs until a parent job or array meets a condition.
	Dependency = job.Dependency
	// A Selection names jobs and arrays.
	Selection = job.Selection
	// A Control applies an action to a selection.
	Control = job.Control
)

// The plain values inside requests and answers.
type (
	// A JobID names a job, or one task of an array.
	JobID = job.ID
	// An ArrayID names an array.
	ArrayID = job.ArrayID
	// A State is where a job stands.
	State = job.State
	// A Holder is what keeps a job in the state [Held].
	Holder = job.Holder
	// A Phase is how far an attempt has come.
	Phase = job.Phase
	// A Type says how a job's processors are used.
	Type = job.Type
	// A Condition says what a dependency waits for.
	Condition = job.Condition
	// An Action is what a Control does.
	Action = job.Action
	// A Stream is standard output or standard error.
	Stream = job.Stream
	// Megabytes counts units of 2^20 bytes.
	Megabytes = job.Megabytes
	// Seconds is a span of time.
	Seconds = job.Seconds
)

// The states of a job.
const (
	Pending   = job.Pending
	Held      = job.Held
	Staging   = job.Staging
	Queued    = job.Queued
	Running   = job.Running
	Migrating = job.Migrating
	Stopped   = job.Stopped
	Done      = job.Done
	Failed    = job.Failed
	Killed    = job.Killed
)

// What may hold a job.
const (
	HeldByUser       = job.HeldByUser
	HeldByDependency = job.HeldByDependency
	HeldByTime       = job.HeldByTime
	HeldByFailures   = job.HeldByFailures
	HeldBySite       = job.HeldBySite
)

// The phases of an attempt, in order.
const (
	PhaseStageIn  = job.PhaseStageIn
	PhaseQueued   = job.PhaseQueued
	PhaseRunning  = job.PhaseRunning
	PhaseStageOut = job.PhaseStageOut
	PhasePublish  = job.PhasePublish
	PhaseEnded    = job.PhaseEnded
)

// The types of job.
const (
	Single   = job.Single
	Multiple = job.Multiple
	MPI      = job.MPI
)

// The conditions of a dependency.
const (
	AfterDone    = job.AfterDone
	AfterSuccess = job.AfterSuccess
	AfterEach    = job.AfterEach
)

// The actions of a Control.
const (
	Kill    = job.Kill
	Hold    = job.Hold
	Release = job.Release
	Retry   = job.Retry
	Migrate = job.Migrate
	Stop    = job.Stop
	Suspend = job.Suspend
	Resume  = job.Resume
	Dismiss = job.Dismiss
)

// The streams of a job.
const (
	Stdout = job.Stdout
	Stderr = job.Stderr
)
