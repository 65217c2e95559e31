package client

import (
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// A Receipt names the jobs that a request made: Count of them, with
// consecutive IDs from FirstID.
type Receipt struct {
	// ArrayID is nil for a single job.
	ArrayID *ArrayID `json:"array_id"`
	FirstID JobID    `json:"first_id"`
	Count   int      `json:"count"`
	// Warnings tell of what may keep the jobs from running.
	Warnings []string `json:"warnings,omitempty"`
}

// Selection names the receipt's jobs.
func (r Receipt) Selection() Selection {
	if r.ArrayID != nil {
		return Selection{Arrays: []ArrayID{*r.ArrayID}}
	}
	return Selection{Jobs: []JobID{r.FirstID}}
}

// Submit hands the daemon a job or an array. Once it returns, the jobs are on
// disk. A broken connection is retried, and still makes the jobs once.
func (c *Client) Submit(ctx context.Context, r Request) (Receipt, error) {
	if err := r.Validate(); err != nil {
		return Receipt{}, &Error{Code: Invalid, Message: err.Error()}
	}
	if r.Key == "" {
		r.Key = rand.Text()
	}
	r.Inherit = withoutToken(r.Inherit)
	return call[Receipt](ctx, c, http.MethodPost, "/v1/jobs", r)
}

// A Job is one job, or one task of an array.
type Job struct {
	ID JobID `json:"id"`
	// ArrayID and TaskID are nil outside an array.
	ArrayID *ArrayID `json:"array_id"`
	TaskID  *int     `json:"task_id"`
	Name    string   `json:"name"`
	User    string   `json:"user"`
	State   State    `json:"state"`
	// Host, Queue and Phase are those of the current or last attempt. They are
	// empty while the job waits in the daemon.
	Host  string `json:"host"`
	Queue string `json:"queue"`
	Phase Phase  `json:"phase,omitempty"`
	// Pilot is set if that attempt went to one.
	Pilot PilotID `json:"pilot,omitempty"`
	// ExitCode is nil until known. After a signal it is 128 + its number.
	ExitCode *int   `json:"exit_code"`
	Signal   string `json:"signal,omitempty"`
	// CoreDumped is set if the signal left a core dump.
	CoreDumped bool `json:"core_dumped,omitempty"`
	// Usage is that of the last attempt, once the job has finished. It is nil if no
	// program was seen to end.
	Usage *Usage `json:"usage,omitempty"`
	// Reason says why the job waits, or why it did not succeed.
	Reason string `json:"reason"`
	// Trouble is set while the job is stuck, and Reason then says more.
	Trouble  Trouble `json:"trouble,omitempty"`
	Attempts int     `json:"attempts"`
	Priority int     `json:"priority"`
	Type     Type    `json:"type"`
	NP       int     `json:"np"`
	Deadline Seconds `json:"deadline,omitempty"`
	// Stays is set if the current attempt gave no checkpoint, and so cannot be moved.
	Stays bool `json:"stays,omitempty"`
	// Suspended is set on a running job while its processes are stopped.
	Suspended bool `json:"suspended,omitempty"`
	// HeldBy says what holds a job in the state held.
	HeldBy  Holder `json:"held_by,omitempty"`
	Session string `json:"session,omitempty"`
	// FlowID is set on a workflow's job. One that was up to date is done with no attempt.
	FlowID *FlowID `json:"flow_id,omitempty"`
	// Dismissed marks a finished job that gwps no longer lists.
	Dismissed bool `json:"dismissed,omitempty"`

	SubmittedAt time.Time  `json:"submitted_at"`
	StartedAt   *time.Time `json:"started_at"`
	EndedAt     *time.Time `json:"ended_at"`
	// ExecSeconds is the time queued and running at sites, and TransferSeconds
	// the time staging, over all attempts.
	ExecSeconds     float64 `json:"exec_seconds"`
	TransferSeconds float64 `json:"transfer_seconds"`
}

// Usage is what a program, and the children that it waited for, took of a machine.
type Usage struct {
	// WallSeconds leaves out any time suspended.
	WallSeconds   float64 `json:"wall_seconds"`
	UserSeconds   float64 `json:"user_seconds"`
	SystemSeconds float64 `json:"system_seconds"`
	// MaxRSSBytes is the most memory that any one of the processes held.
	MaxRSSBytes int64 `json:"max_rss_bytes"`
}

// Succeeded reports whether the job is done with exit code 0.
func (j Job) Succeeded() bool { return j.State == Done && j.ExitCode != nil && *j.ExitCode == 0 }

// A Filter narrows a list of jobs. Its zero value passes every job.
type Filter struct {
	Selection
	// States, if any, are the states to list.
	States []State
	// Failed leaves out all but the jobs that a [Tally] counts as failed.
	Failed bool
	// FirstID leaves out the jobs with lower IDs, so that a list can be read in parts.
	FirstID JobID
	// Undismissed leaves out the jobs that were dismissed.
	Undismissed bool
	// Session, if set, leaves out the jobs that were submitted under another or none.
	Session string
	// Flow, if set, leaves out the jobs that are not of that run of a workflow.
	Flow *FlowID
	// User, if set, leaves out other users' jobs. Only an administrator sees any.
	User string
	// From, if set, leaves out the jobs that were submitted before it.
	From time.Time
}

// Jobs lists jobs by rising ID, as a stream. An error ends the sequence.
func (c *Client) Jobs(ctx context.Context, f Filter) iter.Seq2[Job, error] {
	return list[Job](ctx, c, "/v1/jobs?"+f.query().Encode())
}

// Watch is [Client.Jobs] with no end: after the list, it yields each job that comes to
// a new state and passes the filter, new jobs included. A job is given as it is by then,
// so a brief state may be missed. Watch rides out a restart of the daemon by starting
// afresh, so a job may come twice.
func (c *Client) Watch(ctx context.Context, f Filter) iter.Seq2[Job, error] {
	q := f.query()
	q.Set("follow", "true")
	return func(yield func(Job, error) bool) {
		err := c.persist(ctx, func() error {
			for j, err := range list[Job](ctx, c, "/v1/jobs?"+q.Encode()) {
				if err != nil || !yield(j, nil) {
					return err
				}
			}
			return errBroken
		})
		if err != nil {
			yield(Job{}, err)
		}
	}
}

func (f Filter) query() url.Values {
	q := selectionQuery(f.Selection)
	for _, s := range f.States {
		q.Add("state", string(s))
	}
	if f.Failed {
		q.Set("failed", "true")
	}
	if f.FirstID != 0 {
		q.Set("first_id", fmt.Sprint(f.FirstID))
	}
	if f.Undismissed {
		q.Set("undismissed", "true")
	}
	if f.Flow != nil {
		q.Set("flow", fmt.Sprint(*f.Flow))
	}
	if f.User != "" {
		q.Set("user", f.User)
	}
	if !f.From.IsZero() {
		q.Set("from", f.From.UTC().Format(time.RFC3339Nano))
	}
	if f.Session != "" {
		q.Set("session", f.Session)
	}
	return q
}

// Job returns one job.
func (c *Client) Job(ctx context.Context, id JobID) (Job, error) {
	return call[Job](ctx, c, http.MethodGet, fmt.Sprintf("/v1/jobs/%d", id), nil)
}

// A Tally counts jobs. Each job is counted once, except that Blocked is part of
// Held.
type Tally struct {
	Total   int `json:"total"`
	Pending int `json:"pending"`
	Held    int `json:"held"`
	// Blocked counts the jobs with a dependency that can no longer be met, and
	// those that their array's MAX_FAILURES holds.
	Blocked   int `json:"blocked"`
	Staging   int `json:"staging"`
	Queued    int `json:"queued"`
	Running   int `json:"running"`
	Migrating int `json:"migrating"`
	Stopped   int `json:"stopped"`
	// Succeeded counts the jobs done with exit code 0.
	Succeeded int `json:"succeeded"`
	// Failed counts the failed jobs, and those done with another exit code.
	Failed int `json:"failed"`
	Killed int `json:"killed"`
}

// Finished returns how many of the jobs have ended, in any way.
func (t Tally) Finished() int { return t.Succeeded + t.Failed + t.Killed }

// A Submission is what one request made, a job or an array, seen as a whole.
type Submission struct {
	ArrayID     *ArrayID   `json:"array_id"`
	FirstID     JobID      `json:"first_id"`
	Name        string     `json:"name"`
	User        string     `json:"user"`
	SubmittedAt time.Time  `json:"submitted_at"`
	EndedAt     *time.Time `json:"ended_at"`
	// ExpectedFinish is when its jobs should have ended. It is nil once they have, while none
	// is at a site or some are held, stopped or out of reach, and while there is nothing to go by.
	ExpectedFinish *time.Time `json:"expected_finish"`
	// FlowID is set on a part of a workflow.
	FlowID *FlowID `json:"flow_id,omitempty"`
	// Columns is set on an array with rows, and names their values.
	Columns []string `json:"columns,omitempty"`
	Tally   Tally    `json:"tally"`
	// Failures groups the tally's failed jobs by cause, the commonest first.
	Failures []Failure `json:"failures,omitempty"`
	// Job is set for a single job.
	Job *Job `json:"job,omitempty"`
}

// A Failure is one cause for which jobs did not succeed.
type Failure struct {
	Cause string `json:"cause"`
	Count int    `json:"count"`
	// Example is the last job that ended this way.
	Example JobID `json:"example"`
}

// Submissions lists, newest first, the submissions that hold the selected jobs,
// or all of them if s is empty. With recent at 0 or more, it lists those that
// are not finished and only that many of the others.
func (c *Client) Submissions(ctx context.Context, s Selection, recent int) iter.Seq2[Submission, error] {
	q := selectionQuery(s)
	if recent >= 0 {
		q.Set("recent", fmt.Sprint(recent))
	}
	return list[Submission](ctx, c, "/v1/submissions?"+q.Encode())
}

// Overview is [Client.Submissions] of all jobs, with no more than so many unfinished
// submissions: first those with jobs at sites, then arrays, then the newest.
func (c *Client) Overview(ctx context.Context, unfinished, recent int) iter.Seq2[Submission, error] {
	return list[Submission](ctx, c, fmt.Sprintf("/v1/submissions?unfinished=%d&recent=%d", unfinished, recent))
}

// OverviewOf is [Client.Overview] of one user's jobs, or of all if user is empty. A limit
// below 0 is none.
func (c *Client) OverviewOf(ctx context.Context, user string, unfinished, recent int) iter.Seq2[Submission, error] {
	q := Filter{User: user}.query()
	for name, limit := range map[string]int{"unfinished": unfinished, "recent": recent} {
		if limit >= 0 {
			q.Set(name, fmt.Sprint(limit))
		}
	}
	return list[Submission](ctx, c, "/v1/submissions?"+q.Encode())
}

// An Attempt is one try of a job at one site.
type Attempt struct {
	Host  string `json:"host"`
	Queue string `json:"queue"`
	// Pilot is set if one ran the attempt, in place of the batch system.
	Pilot PilotID `json:"pilot,omitempty"`
	// Handle is the batch system's ID of the attempt.
	Handle string `json:"handle,omitempty"`
	Phase  Phase  `json:"phase"`
	// Cores and GPUs are what it took of the site.
	Cores int `json:"cores"`
	GPUs  int `json:"gpus,omitempty"`
	// Reason is why the attempt ended: exit, kill, error, lost, user, stop,
	// suspension, discovery, performance, self, time_limit, speculation or pilot.
	// It is empty until then.
	Reason string `json:"reason"`
	// Ahead is set if it was sent before its slot was free, to wait for that at the site.
	Ahead bool `json:"ahead,omitempty"`
	// Beaten is set on the one that does not count, of two attempts that raced.
	Beaten bool `json:"beaten,omitempty"`
	// Detail is the fault or the move in words, or what the attempt waits for.
	Detail   string `json:"detail,omitempty"`
	ExitCode *int   `json:"exit_code"`
	Signal   string `json:"signal,omitempty"`

	// The start of each phase, nil for one not reached.
	DispatchedAt time.Time  `json:"dispatched_at"`
	QueuedAt     *time.Time `json:"queued_at"`
	StartedAt    *time.Time `json:"started_at"`
	ExitedAt     *time.Time `json:"exited_at"`
	EndedAt      *time.Time `json:"ended_at"`
	// CheckpointAt is when the attempt's latest checkpoint came home.
	CheckpointAt *time.Time `json:"checkpoint_at,omitempty"`
}

// History returns a job's attempts, oldest first.
func (c *Client) History(ctx context.Context, id JobID) ([]Attempt, error) {
	return call[[]Attempt](ctx, c, http.MethodGet, fmt.Sprintf("/v1/jobs/%d/history", id), nil)
}

// An Explanation says why a job stands where it does.
type Explanation struct {
	Job Job `json:"job"`
	// Summary is one sentence; Details go on from it, a sentence each.
	Summary string   `json:"summary"`
	Details []string `json:"details,omitempty"`
	// Row has the job's value in each column, if its array has rows.
	Row map[string]string `json:"row,omitempty"`
	// Stderr has the last few lines of the standard error of a job that did not succeed.
	Stderr []string `json:"stderr,omitempty"`
	// Queues says what each queue makes of the job now.
	Queues []Match `json:"queues"`
	// Standing is set for a pending job.
	Standing *Standing `json:"standing,omitempty"`
}

// A Standing is how the policies rate a job that waits. The highest score goes first.
type Standing struct {
	Weights JobScore `json:"weights"`
	// Own is the score among its user's jobs, where Priority is the job's. Contested is that
	// among all users' first jobs, where Priority is the user's.
	Own       JobScore `json:"own"`
	Contested JobScore `json:"contested"`
	// Urgent is set if it goes first whatever its scores.
	Urgent bool `json:"urgent,omitempty"`
	// Rivals counts the other users whose jobs wait.
	Rivals int `json:"rivals"`
	// These three are as in its [User].
	UserPriority int     `json:"user_priority"`
	Share        float64 `json:"share"`
	UsageSeconds float64 `json:"usage_seconds"`
}

// A JobScore has each policy's part in a job's score, which is their sum, or its weight.
type JobScore struct {
	Priority float64 `json:"priority"`
	Share    float64 `json:"share"`
	Waiting  float64 `json:"waiting"`
	Deadline float64 `json:"deadline"`
}

// Why explains a job.
func (c *Client) Why(ctx context.Context, id JobID) (Explanation, error) {
	return call[Explanation](ctx, c, http.MethodGet, fmt.Sprintf("/v1/jobs/%d/why", id), nil)
}

// An Effect says what a Control did.
type Effect struct {
	// Changed counts the jobs that the action applied to.
	Changed int `json:"changed"`
	// Revised counts the jobs whose rows a retry changed.
	Revised int `json:"revised,omitempty"`
	// Refusals has an entry for each job, of those named one by one, whose state
	// does not allow the action. An array's other tasks are passed over silently.
	Refusals []Refusal `json:"refusals,omitempty"`
	// Warnings tell of what may keep retried or altered jobs from running, and of holds that a
	// site has yet to confirm.
	Warnings []string `json:"warnings,omitempty"`
}

// A Refusal is why an action did not apply to a job.
type Refusal struct {
	Job    JobID  `json:"job"`
	Reason string `json:"reason"`
	// ArrayID is set if it is about an array that was named as a whole.
	ArrayID *ArrayID `json:"array_id,omitempty"`
}

// Control applies an action to jobs. If the selection
// names a job or array that does not exist, nothing changes. A job at a site
// ends a moment after Kill returns, and [Client.Wait] sees that. One that is to
// migrate goes on where it is until another site has room, if only in a batch queue.
func (c *Client) Control(ctx context.Context, ctl Control) (Effect, error) {
	return call[Effect](ctx, c, http.MethodPost, "/v1/control", ctl)
}

func selectionQuery(s Selection) url.Values {
	q := url.Values{}
	for _, id := range s.Jobs {
		q.Add("job", fmt.Sprint(id))
	}
	for _, id := range s.Arrays {
		q.Add("array", fmt.Sprint(id))
	}
	return q
}
