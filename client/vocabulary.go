package client

import "github.com/gridwright/gridwright/internal/job"

// What a caller asks for. These are aliases, so go doc shows their fields under the
// names that they stand for:
//
//	go doc github.com/gridwright/gridwright/internal/job.Request
type (
	// A Request asks for one job or one array. It needs a Template and a Home, the
	// absolute directory where relative file names start. See [job.Request].
	Request = job.Request
	// A Template describes the program, its files and what it needs. It needs a
	// Command, and is staged unless it has a Workdir. See [job.Template].
	Template = job.Template
	// A Variable is one entry of a job's environment: a Name and a Value. See [job.Variable].
	Variable = job.Variable
	// A Transfer is one entry of a list of files to stage: a Source, and a Target if
	// that differs. See [job.Transfer].
	Transfer = job.Transfer
	// An Array turns a request into Count tasks. See [job.Array].
	Array = job.Array
	// A Dependency holds jobs until a parent Job or Array meets a Condition. See [job.Dependency].
	Dependency = job.Dependency
	// A Selection names Jobs and whole Arrays. See [job.Selection].
	Selection = job.Selection
	// A Control applies an Action to a Selection. See [job.Control].
	Control = job.Control
)

// What a workflow is made of.
type (
	// A Plan asks for one run of a workflow.
	Plan = job.Plan
	// A List is an input of a workflow.
	List = job.List
	// A Column holds one value for each item of a list.
	Column = job.Column
	// A Step is a command that runs for each item of its inputs, or a node of a DAG.
	Step = job.Step
	// A Port is one input of a step.
	Port = job.Port
	// An Output is a file or directory that each task of a step makes.
	Output = job.Output
	// UpToDate names tasks of a step that need not run.
	UpToDate = job.UpToDate
	// Made tells what an output came to.
	Made = job.Made
	// A FlowID names one run of a workflow.
	FlowID = job.FlowID
)

// The plain values inside requests and answers.
type (
	// A JobID names a job, or one task of an array.
	JobID = job.ID
	// An ArrayID names an array.
	ArrayID = job.ArrayID
	// A PilotID names one of a user's pilots at a site.
	PilotID = job.PilotID
	// A State is where a job stands.
	State = job.State
	// A Holder is what keeps a job in the state [Held].
	Holder = job.Holder
	// A Trouble is what keeps a job from going on, other than a wait for its turn.
	Trouble = job.Trouble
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

// The troubles that a job may be in.
const (
	TroubleUnmatched = job.TroubleUnmatched
	TroubleOutage    = job.TroubleOutage
	TroubleTransfer  = job.TroubleTransfer
	TroubleStalled   = job.TroubleStalled
	TroubleBlocked   = job.TroubleBlocked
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
	Alter   = job.Alter
)

// The streams of a job.
const (
	Stdout = job.Stdout
	Stderr = job.Stderr
)
