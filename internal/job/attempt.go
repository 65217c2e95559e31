package job

import "time"

// A Token names one attempt: one try of one job at one site. It is unique over
// all stores, and safe as a file name and as a batch job's name.
type Token string

// A Phase is how far an attempt has come. Phases only move forward.
type Phase string

// The phases, in order.
const (
	PhaseStageIn  Phase = "stage_in"
	PhaseQueued   Phase = "queued"
	PhaseRunning  Phase = "running"
	PhaseStageOut Phase = "stage_out" // outputs are being fetched to temporary names
	PhasePublish  Phase = "publish"   // this attempt has won; its outputs get their names
	PhaseEnded    Phase = "ended"
)

func (p Phase) order() int {
	switch p {
	case PhaseStageIn:
		return 1
	case PhaseQueued:
		return 2
	case PhaseRunning:
		return 3
	case PhaseStageOut:
		return 4
	case PhasePublish:
		return 5
	case PhaseEnded:
		return 6
	}
	return 0
}

// Before reports whether p comes earlier than q.
func (p Phase) Before(q Phase) bool { return p.order() < q.order() }

// A Blame says whose fault a failure is, and so what follows from it.
type Blame string

// The kinds of failure.
const (
	BlameJob   Blame = "job"   // it would fail anywhere: the job ends, and no site is passed over
	BlameUnfit Blame = "unfit" // this queue refuses jobs of this shape, but works
	BlameSite  Blame = "site"  // the job is tried again, and the site is marked down for it
	BlameLost  Blame = "lost"  // the attempt vanished; as BlameSite, but it may have run
	BlameBusy  Blame = "busy"  // not now: nothing ran, and it costs neither job nor site
	// BlameServer is BlameBusy for a server that holds an input: the job waits, and the site goes on.
	BlameServer Blame = "server"
)

// A Fault is why an attempt gave no proper result.
type Fault struct {
	Blame Blame `json:"blame"`
	// Cause is a few fixed words by which failures are grouped: "missing output".
	Cause string `json:"cause"`
	// Detail is the particulars, in the site's own words where it gave any.
	Detail string `json:"detail,omitempty"`
}

func (f *Fault) Error() string {
	if f.Detail == "" {
		return f.Cause
	}
	return f.Cause + ": " + f.Detail
}

// The causes of the faults that more memory or time would mend.
const (
	CauseTimeLimit   = "time limit"
	CauseOutOfMemory = "out of memory"
)

// CauseMissingOutput is the cause of the fault of a program that has left out a file.
const CauseMissingOutput = "missing output"

// CauseServerDown is the cause of a fault with [BlameServer].
const CauseServerDown = "cannot fetch an input yet"

// NewFault returns a fault whose detail is the text of err.
func NewFault(blame Blame, cause string, err error) *Fault {
	return &Fault{Blame: blame, Cause: cause, Detail: err.Error()}
}

// Lost returns the fault of an attempt that has vanished.
func Lost(detail string) *Fault { return &Fault{Blame: BlameLost, Cause: "lost", Detail: detail} }

// An Exit is how a process ended.
type Exit struct {
	// Code is 128 + the signal's number after a signal, as a shell gives it.
	Code   int    `json:"code"`
	Signal string `json:"signal,omitempty"`
	// Core is set if the signal left a core dump.
	Core bool `json:"core,omitempty"`
}

// Usage is what a program, and the children that it waited for, took of a machine.
type Usage struct {
	User   time.Duration `json:"user,omitempty"`
	System time.Duration `json:"system,omitempty"`
	// MaxRSS is the most memory that any one of the processes held, in bytes.
	MaxRSS int64 `json:"max_rss,omitempty"`
}

// A Span is a range of bytes in a packed log.
type Span struct {
	Offset int64 `json:"offset,omitempty"`
	Length int64 `json:"length,omitempty"`
}

// An Outcome is how an attempt turned out. Exit and Fault are separate facts: a
// program may exit with 0 and still have left out an output.
type Outcome struct {
	// Exit is nil if the program never ran, or its end was not seen.
	Exit  *Exit  `json:"exit,omitempty"`
	Fault *Fault `json:"fault,omitempty"`
	// Cancelled is set when the attempt was cut short at the daemon's request.
	Cancelled bool `json:"cancelled,omitempty"`
	// Move is set when the job is to go on in another attempt, by its own wish or
	// its site's.
	Move *Move `json:"move,omitempty"`
	// Ran is the program's wall time, by the site's clock, less any time suspended.
	Ran   time.Duration `json:"ran,omitempty"`
	Usage Usage         `json:"usage,omitzero"`
	// Made has an entry for each product of each of the work's stages, if all succeeded.
	Made []Made `json:"made,omitempty"`
	// Passed has the first stages, as far as they succeeded. It is set with PhasePublish,
	// for the driver that is to go on from there.
	Passed []Passed `json:"passed,omitempty"`
	// Stdout and Stderr locate the streams that went to the packed log.
	Stdout Span `json:"stdout,omitzero"`
	Stderr Span `json:"stderr,omitzero"`
}

// A Reason is why an attempt ended.
type Reason string

// The reasons.
const (
	ReasonExit  Reason = "exit"
	ReasonKill  Reason = "kill"
	ReasonError Reason = "error"
	ReasonLost  Reason = "lost"

	ReasonUser        Reason = "user"        // the user moved the job, or drained its site
	ReasonStop        Reason = "stop"        // the user stopped it
	ReasonSuspension  Reason = "suspension"  // it waited too long in a batch queue
	ReasonDiscovery   Reason = "discovery"   // a better queue had room
	ReasonPerformance Reason = "performance" // it got too little CPU
	ReasonSelf        Reason = "self"        // the job asked to move
	ReasonTimeLimit   Reason = "time_limit"  // it saved its state before its queue's time limit
	ReasonSpeculation Reason = "speculation" // another attempt of the job finished first
	ReasonPilot       Reason = "pilot"       // its pilot ended, and gave it back
)

// Moves lists the reasons for which a job goes straight on in another attempt.
var Moves = []Reason{ReasonUser, ReasonSuspension, ReasonDiscovery, ReasonSelf, ReasonPerformance, ReasonTimeLimit, ReasonPilot}

// A Move is a site's word that a job is to go on in another attempt. Its reason is
// ReasonSelf, ReasonTimeLimit, ReasonPilot, or ReasonPerformance from the job's own monitor.
type Move struct {
	Reason Reason `json:"reason"`
	// Requirements and Rank, where not empty, replace the job's.
	Requirements string `json:"requirements,omitempty"`
	Rank         string `json:"rank,omitempty"`
	// Why says what has become of the pilot.
	Why string `json:"why,omitempty"`
	// Asked is set if the pilot was told to stop, which says nothing of the job.
	Asked bool `json:"asked,omitempty"`
}

// A Report is a driver's news of an attempt. Reports may come late or twice.
type Report struct {
	Token Token `json:"token"`
	Job   ID    `json:"job"`
	Phase Phase `json:"phase"`
	// Handle is the batch system's name for the attempt.
	Handle string `json:"handle,omitempty"`
	// Note says why the attempt makes no progress, if it does not.
	Note string `json:"note,omitempty"`
	// Starved is set for as long as the program gets too little of the CPU that it
	// asks for.
	Starved bool `json:"starved,omitempty"`
	// Suspended is set for as long as the program's processes are stopped by an order.
	Suspended bool `json:"suspended,omitempty"`
	// Restless says why the attempt cannot be suspended, once it has been told to be.
	Restless string `json:"restless,omitempty"`
	// Stays says why the attempt goes on although it was told to vacate: it has no
	// whole checkpoint. It takes no further such order.
	Stays string `json:"stays,omitempty"`
	// Checkpoints counts the attempt's checkpoints that have come home.
	Checkpoints int `json:"checkpoints,omitempty"`
	// Outcome is set with PhasePublish, which asks leave to publish, and with
	// PhaseEnded.
	Outcome *Outcome `json:"outcome,omitempty"`
}
