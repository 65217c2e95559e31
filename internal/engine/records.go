package engine

import (
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// Records are the changes of one step. They point into the engine, so they must
// be encoded before it is called again.
//
// The types in this file are the store's format: a JSON name or a status number
// changes only together with the format's version.
type Records struct {
	Counters    *Counters
	Drained     *Drained
	Submissions []*Submission
	Progress    []*Progress
	Marks       []Marks
	Tasks       []*Task
	Accounts    []*Account
	Lessons     []Lesson

	Flows        []*Flow
	FlowProgress []*FlowProgress

	// Ended holds the attempts that have ended for good, and stay in their jobs' histories.
	Ended []Ending
	// Settled holds the submissions whose last job has finished.
	Settled []*Submission
}

// A Lesson is a part of what a user's jobs have shown. It replaces the user's earlier one
// for the same queue or, if it has no History, the earlier one that has none.
type Lesson struct {
	User     job.UID                  `json:"user"`
	History  *scheduler.History       `json:"history,omitempty"`
	Programs []scheduler.Recollection `json:"programs,omitempty"`
}

// An Ending is an attempt that has just ended, with its job.
type Ending struct {
	Submission *Submission
	Task       *Task
	Attempt    *Attempt
}

// Empty reports whether there is nothing to store.
func (r Records) Empty() bool {
	return len(r.Submissions)+len(r.Progress)+len(r.Marks)+len(r.Tasks)+len(r.FlowProgress)+len(r.Accounts)+len(r.Lessons) == 0 && r.Drained == nil
}

// Counters hold the next unused IDs.
type Counters struct {
	Job   job.ID      `json:"job"`
	Array job.ArrayID `json:"array"`
	Flow  job.FlowID  `json:"flow,omitempty"`
}

// Drained names the sites that their user has closed to jobs.
type Drained struct {
	Sites []string `json:"sites"`
}

// NoArray is the array ID of a single job.
const NoArray job.ArrayID = -1

// An Owner is the user who submitted a job.
type Owner struct {
	UID  int    `json:"uid"`
	Name string `json:"name"`
	// Shared is set if the daemon has other users too.
	Shared bool `json:"shared,omitempty"`
}

// User returns the owner's key. A personal daemon's jobs stay its own when its store
// moves to an account with another number.
func (o Owner) User() job.UID {
	if !o.Shared {
		return job.Self
	}
	return job.UID(o.UID)
}

// An Account is what a user's ended attempts have used.
type Account struct {
	Owner Owner `json:"owner"`
	// Used is their core-seconds, faded up to At.
	Used  float64    `json:"used"`
	At    time.Time  `json:"at"`
	Spent []Spending `json:"spent"`
}

// Spending is what was used in the period that ends at Until.
type Spending struct {
	Period job.Period `json:"period"`
	Amount
	Until time.Time `json:"until,omitzero"`
}

// An Amount is seconds of cores and of GPUs.
type Amount struct {
	Cores float64 `json:"cores,omitempty"`
	GPUs  float64 `json:"gpus,omitempty"`
}

// A Submission is a request that was taken. It changes only by [Engine.Orphan] and [job.Alter].
type Submission struct {
	First job.ID      `json:"first"`
	Array job.ArrayID `json:"array"`
	Owner Owner       `json:"owner"`
	At    time.Time   `json:"at"`
	// Request has no rows: the caller stores those, and adds each to its order.
	Request job.Request `json:"request"`
	// Part is set if a workflow has made the submission.
	Part *Part `json:"part,omitempty"`
}

// End returns the ID after the submission's last.
func (s *Submission) End() job.ID { return s.First + job.ID(s.Request.Count()) }

// Chunks returns the number of [Marks] that cover the submission.
func (s *Submission) Chunks() int { return (s.Request.Count() + marksPerChunk - 1) / marksPerChunk }

// A Flow is a workflow that was taken. It never changes.
type Flow struct {
	ID    job.FlowID `json:"id"`
	Owner Owner      `json:"owner"`
	Plan  *job.Plan  `json:"plan"`
	// Groups holds the steps that share jobs, so that a later rule regroups none.
	Groups [][]string `json:"groups,omitempty"`
}

// FlowProgress is enough of a workflow's run to list it. Once EndedAt is set, its stored
// counts are those of its jobs.
type FlowProgress struct {
	ID        job.FlowID `json:"id"`
	Owner     Owner      `json:"owner,omitzero"`
	Source    string     `json:"source"`
	At        time.Time  `json:"at"`
	Cancelled bool       `json:"cancelled,omitempty"`
	// EndedAt is zero for as long as any job can go on.
	EndedAt  time.Time `json:"ended_at,omitzero"`
	Tally    Tally     `json:"tally"`
	UpToDate int       `json:"up_to_date,omitempty"`
	Problems []string  `json:"problems,omitempty"`
}

// A Part is a submission's place in a workflow: a segment of one of its units.
type Part struct {
	Flow job.FlowID `json:"flow"`
	Unit int        `json:"unit,omitempty"`
	At   []int      `json:"at,omitempty"`
	Role Role       `json:"role,omitempty"`
	// With either of these, the run needs the records of the finished jobs.
	Splits   bool `json:"splits,omitempty"`
	Scripted bool `json:"scripted,omitempty"`
}

// A Role tells a node's job from its scripts.
type Role string

// The roles.
const (
	RolePre  Role = "PRE"
	RoleJob  Role = ""
	RolePost Role = "POST"
)

// Progress is the little about a submission as a whole that does change.
type Progress struct {
	First job.ID `json:"first"`
	// Generation counts the user's retries.
	Generation int `json:"generation,omitempty"`
	// Rounds counts the times that a DAG's node has been retried by its own RETRY.
	Rounds   int       `json:"rounds,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
	// Halted is set while MAX_FAILURES holds the array. Excused is the failures that
	// it had when its user last let it go on.
	Halted  bool `json:"halted,omitempty"`
	Excused int  `json:"excused,omitempty"`
	// MeanRun is the mean run time of Runs jobs that have succeeded.
	MeanRun time.Duration `json:"mean_run,omitempty"`
	Runs    int           `json:"runs,omitempty"`
	// Restored is set if a restore from a backup held jobs, until their user holds one.
	Restored bool `json:"restored,omitempty"`
	// Early is set until the request's NotBefore, and Expired once its NotAfter has passed.
	Early   bool `json:"early,omitempty"`
	Expired bool `json:"expired,omitempty"`
	// Deeds has the last kill, hold and stop by an administrator who is not the owner.
	Deeds []Deed `json:"deeds,omitempty"`
	// KilledAt is the last time that the user killed jobs before they reached a site.
	KilledAt time.Time `json:"killed_at,omitzero"`
	// EndedAt is zero for as long as any job is unfinished.
	EndedAt time.Time `json:"ended_at,omitzero"`
}

// A Deed is an administrator's action on another's jobs.
type Deed struct {
	Action job.Action `json:"action"`
	By     string     `json:"by"`
}

// A Failure counts a submission's jobs that did not succeed for one cause.
type Failure struct {
	Cause   string `json:"cause"`
	Count   int    `json:"count"`
	Example job.ID `json:"example"`
}

// Marks holds the states of a run of consecutive jobs of one submission.
type Marks struct {
	First job.ID
	Chunk int
	Data  []byte
}

// A Task is the record of one job. A job gets one when it is first sent to a
// site or given resources of its own; until then its mark says all.
type Task struct {
	ID       job.ID     `json:"id"`
	Attempts []*Attempt `json:"attempts,omitempty"`
	// Serial counts the tokens used, which includes those of attempts that a
	// busy site turned away and that left no history.
	Serial int `json:"serial,omitempty"`
	// Dropped counts the oldest attempts, which the history no longer has.
	Dropped int `json:"dropped,omitempty"`
	// Failures counts the attempts that sites have failed since the job last made
	// progress, and Reruns those that it made again by its own template.
	Failures int `json:"failures,omitempty"`
	Reruns   int `json:"reruns,omitempty"`
	// Spent is the part of its wall time that a job in stages has used.
	Spent job.Seconds `json:"spent,omitempty"`
	// Fresh is set from a retry that is not to resume until the job has started.
	Fresh bool `json:"fresh,omitempty"`
	// Hops counts the job's own moves in a row that came soon after its start.
	Hops int `json:"hops,omitempty"`
	// Shun is the site that the job has left, until it runs again.
	Shun string `json:"shun,omitempty"`
	// Returns counts the pilots that have given the job back, and Outlasts is what the next
	// must have left for it.
	Returns  int         `json:"returns,omitempty"`
	Outlasts job.Seconds `json:"outlasts,omitempty"`
	// These five, if set, replace the request's.
	Priority     *int          `json:"priority,omitempty"`
	Requirements string        `json:"requirements,omitempty"`
	Rank         string        `json:"rank,omitempty"`
	Memory       job.Megabytes `json:"memory_mb,omitempty"`
	Walltime     job.Seconds   `json:"walltime,omitempty"`

	// Split numbers those of a workflow's jobs that have made lists, from 1.
	Split int `json:"split,omitempty"`
	// Columns and Row are the variables of a workflow's job, if its streams' names may need them.
	Columns []string `json:"columns,omitempty"`
	Row     []string `json:"row,omitempty"`

	dirty bool
}

// An Attempt is one try of a job.
type Attempt struct {
	Token job.Token `json:"token"`
	scheduler.Choice
	Resources job.Resources `json:"resources"`
	Phase     job.Phase     `json:"phase"`
	Handle    string        `json:"handle,omitempty"`
	Note      string        `json:"note,omitempty"`
	// Killed is set once the attempt's end has been asked for: by its job's deadline if
	// Expired is set, and else by the user.
	Killed  bool `json:"killed,omitempty"`
	Expired bool `json:"expired,omitempty"`
	// Overdrawn is set if it was stopped or killed since its user's budget was used up.
	Overdrawn bool `json:"overdrawn,omitempty"`
	// Devices are the places of its GPUs among its site's, where the engine has chosen them.
	Devices []int `json:"devices,omitempty"`
	// Paused is set if it has ever been suspended.
	Paused bool `json:"paused,omitempty"`
	// Suspend is the user's wish, and Suspended the site's word. Restless says why the
	// wish cannot be met.
	Suspend   bool   `json:"suspend,omitempty"`
	Suspended bool   `json:"suspended,omitempty"`
	Restless  string `json:"restless,omitempty"`
	// Wish is the user's request for a move, until there is room for it.
	Wish *Wish `json:"wish,omitempty"`
	// Move is set while the attempt is leaving, and stays if that is how it ended.
	Move *Move `json:"move,omitempty"`
	// Stint is set if Resources.Walltime is the queue's limit, not the job's.
	Stint bool `json:"stint,omitempty"`
	// Spare says why this attempt was started beside another. Beaten is set on the
	// one of the two that does not count.
	Spare  string `json:"spare,omitempty"`
	Beaten bool   `json:"beaten,omitempty"`
	// Stays says why the attempt cannot be moved.
	Stays        string    `json:"stays,omitempty"`
	Starved      bool      `json:"starved,omitempty"`
	Stranded     bool      `json:"stranded,omitempty"`
	Checkpoints  int       `json:"checkpoints,omitempty"`
	CheckpointAt time.Time `json:"checkpoint_at,omitzero"`
	// Outcome is set from PhasePublish on.
	Outcome *job.Outcome `json:"outcome,omitempty"`

	DispatchedAt time.Time `json:"dispatched_at"`
	QueuedAt     time.Time `json:"queued_at,omitzero"`
	StartedAt    time.Time `json:"started_at,omitzero"`
	ExitedAt     time.Time `json:"exited_at,omitzero"`
	EndedAt      time.Time `json:"ended_at,omitzero"`

	// called is set while the survey has it on its roll.
	called bool
	// searchedAt is when a better queue was last looked for.
	searchedAt time.Time
	// cutOffAt is when it was first found running with its user's budget used up.
	cutOffAt time.Time
	// booked is what its job had left of its own wall time when it was sent, or 0.
	booked job.Seconds
	// watch is that of its site as it was sent, and 0 after a restart. timed is set at a batch
	// site until its wait is counted.
	watch int
	timed bool
}

// A Wish names the site that a job is to move to, or none for any other.
type Wish struct {
	Site string `json:"site,omitempty"`
}

// A Move is an attempt's order to leave its site.
type Move struct {
	// Reason is empty if the attempt has not started, and is only being taken back.
	Reason job.Reason `json:"reason"`
	Why    string     `json:"why"`
	// Verb is Vacate or Revoke.
	Verb job.Verb `json:"verb"`
	// To is where room is kept for the next attempt. It is nil for a stop, and
	// once the attempt has been stranded.
	To *scheduler.Choice `json:"to,omitempty"`
	// Hold has the job held when it is back.
	Hold bool `json:"hold,omitempty"`
}

// Stored is a submission as the store gives it back.
type Stored struct {
	Submission *Submission
	Progress   Progress
	Marks      []Marks
}
