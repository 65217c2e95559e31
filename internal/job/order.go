package job

import "io/fs"

// A Verb says what an [Order] asks of the drivers.
type Verb string

// The verbs. Each is safe to repeat.
const (
	// Run sees an attempt through to its end, and reports on the way.
	Run Verb = "run"
	// Cancel cuts an attempt short. It still reports its end.
	Cancel Verb = "cancel"
	// Vacate has an attempt save its state and end. Its checkpoint comes home
	// before it reports that it was cancelled, and it publishes nothing. A program
	// that ends by itself first is reported as usual, and one that has RESTART_FILES
	// but gives no whole checkpoint stays.
	Vacate Verb = "vacate"
	// Revoke is Vacate if the program has not started, and else does nothing.
	Revoke Verb = "revoke"
	// Expire is Cancel if the program has not ended, and else does nothing.
	Expire Verb = "expire"
	// Freeze stops the processes of a running program, and Thaw lets them go on.
	// The later of the two counts. Any order that ends the attempt still does.
	Freeze Verb = "freeze"
	Thaw   Verb = "thaw"
	// Publish gives an attempt's fetched outputs their names.
	Publish Verb = "publish"
	// Forget removes every trace of an attempt, ending it first if need be.
	Forget Verb = "forget"
	// Retire drops what was kept for a submission whose jobs have all finished.
	Retire Verb = "retire"

	// Launch sends a pilot to a batch system. Discharge ends one: it gives its tasks back,
	// or never starts. Both are dropped while the site is not connected.
	Launch    Verb = "launch"
	Discharge Verb = "discharge"
)

// An Order is the daemon's word to the drivers. It is sent only once the
// decision behind it is on disk.
type Order struct {
	Verb Verb `json:"verb"`
	// User owns the job, and the drivers that the order is for.
	User  UID    `json:"user,omitempty"`
	Site  string `json:"site,omitempty"`
	Token Token  `json:"token,omitempty"`
	// Submission is the ID of the first job of the same request.
	Submission ID `json:"submission"`
	// Last is set on Forget if the job has succeeded, so that its checkpoint goes too.
	Last bool `json:"last,omitempty"`
	// Work is set for Run.
	Work *Work `json:"work,omitempty"`
	// Pilot is set for Launch and Discharge.
	Pilot *PilotOrder `json:"pilot,omitempty"`
}

// Work is all that a driver needs to run one attempt.
type Work struct {
	Template  *Template   `json:"template"`
	Variables Variables   `json:"variables"`
	Home      string      `json:"home"`
	Inherit   []string    `json:"inherit,omitempty"`
	Umask     fs.FileMode `json:"umask,omitempty"`
	User      string      `json:"user"`
	Queue     string      `json:"queue"`
	Resources Resources   `json:"resources"`
	// Pilot, if set, runs the attempt in place of the site's batch system.
	Pilot PilotID `json:"pilot,omitempty"`
	// Devices, if any, are the places of the attempt's GPUs among those that its site
	// has. The daemon chooses them where several users' agents share a machine.
	Devices []int `json:"devices,omitempty"`
	// Stages, if any, run one after another in place of the template's program.
	Stages []Stage `json:"stages,omitempty"`
	// Restarts counts the job's earlier attempts.
	Restarts int `json:"restarts,omitempty"`
	// Stint is set if Resources.Walltime is the queue's limit and not the job's. The
	// job is to save its state before then, and end with a [Move].
	Stint bool `json:"stint,omitempty"`
	// Fresh has the job's checkpoint dropped before the attempt is sent.
	Fresh bool `json:"fresh,omitempty"`
	// Spare is set on a second attempt that races the first.
	Spare bool `json:"spare,omitempty"`
	// Ahead is set if the site has no slot for the attempt yet. It starts after those
	// sent before it, and is cancelled if the connection breaks first.
	Ahead bool `json:"ahead,omitempty"`
	// Generation rises with each retry by the user, which takes the inputs that
	// an array's tasks share afresh.
	Generation int `json:"generation,omitempty"`
	// Piped is set on a task that follows another array's. Its inputs are still
	// being made while its siblings start, so only its program is fixed.
	Piped bool `json:"piped,omitempty"`
	// Reached is set on an attempt that an earlier daemon may have sent already,
	// to the last phase that it is known to have been in.
	Reached Phase `json:"reached,omitempty"`
	// Won is set on such an attempt if it had been told to publish.
	Won *Outcome `json:"won,omitempty"`
}
