package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// A Selection names jobs one by one, whole arrays, or both.
type Selection struct {
	Jobs   []ID      `json:"jobs,omitempty"`
	Arrays []ArrayID `json:"arrays,omitempty"`
}

// Empty reports whether s names nothing.
func (s Selection) Empty() bool { return len(s.Jobs) == 0 && len(s.Arrays) == 0 }

// An Action is something that a user does to jobs that exist.
type Action string

// The actions.
const (
	Kill    Action = "kill"
	Hold    Action = "hold"    // keep a job that has not started from starting
	Release Action = "release" // undo Hold
	Retry   Action = "retry"   // run again, under the same ID, a job that did not succeed
	Migrate Action = "migrate" // move a job that is at a site to another, with its checkpoint
	Stop    Action = "stop"    // take a job off its site, with its checkpoint, and keep it
	Suspend Action = "suspend" // stop a running job's processes where they are
	Resume  Action = "resume"  // undo Stop or Suspend
	Dismiss Action = "dismiss" // mark a finished job as seen, which takes it out of gwps
	Alter   Action = "alter"   // change the priority or the expressions of a job that is not at a site
)

// A Control applies an action to jobs.
type Control struct {
	Action Action `json:"action"`
	Selection
	// Force makes Kill end a job without waiting for its site's answer, Hold take a
	// job back from a site where it has not started, Release start a job before its
	// dependencies or its time allow, and Retry give up on an attempt whose site is
	// out of reach.
	Force bool `json:"force,omitempty"`
	// Memory and Walltime, when set, replace the job's own on Retry.
	Memory   Megabytes `json:"memory_mb,omitempty"`
	Walltime Seconds   `json:"walltime,omitempty"`
	// Fresh has Retry start the jobs from the beginning, not from their checkpoints.
	Fresh bool `json:"fresh,omitempty"`
	// Columns and Rows, on a Retry of jobs of one [Array], are all of its rows as they should
	// be now. The jobs that are retried take theirs, and any whose row changes starts fresh.
	Columns []string   `json:"columns,omitempty"`
	Rows    [][]string `json:"rows,omitempty"`
	// To, on Migrate, is the one site that the jobs may go to. From narrows the
	// selection to the jobs at a site; with no selection it names all of them.
	To   string `json:"to,omitempty"`
	From string `json:"from,omitempty"`
	// These three, where set, replace the jobs' own on Alter. An expression may be empty.
	Priority     *int    `json:"priority,omitempty"`
	Requirements *string `json:"requirements,omitempty"`
	Rank         *string `json:"rank,omitempty"`
}

// Validate returns the first mistake in c that shows without looking at jobs.
func (c Control) Validate() error {
	switch {
	case !slices.Contains([]Action{Kill, Hold, Release, Retry, Migrate, Stop, Suspend, Resume, Dismiss, Alter}, c.Action):
		return fmt.Errorf("unknown action %q; use kill, hold, release, retry, migrate, stop, suspend, resume, dismiss or alter", c.Action)
	case c.Action != Migrate && c.To+c.From != "":
		return errors.New("only migrate takes a site to move to or from")
	case c.Empty() && c.From == "":
		return errors.New("no job or array is named")
	case (c.Action == Alter) != (c.Priority != nil || c.Requirements != nil || c.Rank != nil):
		return errors.New("alter, and no other action, needs a priority, requirements or a rank")
	case len(c.Columns)+len(c.Rows) > 0 && (c.Action != Retry || len(c.Columns) == 0 || len(c.Rows) == 0):
		return errors.New("only retry takes columns and rows, and it needs both")
	}
	return cmp.Or(
		checkRows(c.Columns, c.Rows),
		checkPriority(valueOr(c.Priority, 0)),
		checkText([]string{valueOr(c.Requirements, ""), valueOr(c.Rank, "")}),
		(&Template{Memory: c.Memory, Walltime: c.Walltime}).checkResources(),
	)
}
