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

// A FlowState is where a run of a workflow stands.
type FlowState string

// The states of a run.
const (
	FlowRunning   FlowState = "running"
	FlowSucceeded FlowState = "succeeded"
	// FlowFailed has done all that it can. A retry of its failed jobs lets it go on.
	FlowFailed    FlowState = "failed"
	FlowCancelled FlowState = "cancelled"
)

// A Flow is one run of a workflow.
type Flow struct {
	ID     FlowID `json:"id"`
	Source string `json:"source"`
	// User is set by a shared daemon.
	User        string     `json:"user,omitempty"`
	State       FlowState  `json:"state"`
	SubmittedAt time.Time  `json:"submitted_at"`
	EndedAt     *time.Time `json:"ended_at"`
	// Tally counts the tasks that are known so far. A step with scripts counts once.
	Tally Tally `json:"tally"`
	// UpToDate is the part of Tally.Succeeded that did not have to run.
	UpToDate int `json:"up_to_date"`
	// Problems tell of tasks that could not be made, as after splits of unequal length.
	Problems []string `json:"problems,omitempty"`
	// Warnings, in the answer to a new plan, tell of what may keep its jobs from running.
	Warnings []string `json:"warnings,omitempty"`
	// RemainingSeconds is how long it is expected to run yet. It is 0 unless all of its
	// unfinished steps have theirs.
	RemainingSeconds float64 `json:"remaining_seconds,omitempty"`
	// Steps is given where a method says so. Each comes after those that it depends on.
	Steps []FlowStep `json:"steps,omitempty"`
	// MoreSteps counts those that [Client.FlowHead] has left out.
	MoreSteps int `json:"more_steps,omitempty"`
}

// A FlowStep is one step of a run, or steps that share their jobs.
type FlowStep struct {
	Names []string `json:"names"`
	// Parents holds the indexes, in [Flow.Steps], of those that it depends on.
	Parents []int  `json:"parents,omitempty"`
	Digest  string `json:"digest,omitempty"`
	// Selection names its jobs: one array, or one for each split that it follows.
	Selection
	Tally    Tally `json:"tally"`
	UpToDate int   `json:"up_to_date"`
	// Growing is set while splits have yet to tell of some of its tasks.
	Growing bool `json:"growing,omitempty"`
	// RemainingSeconds is how long it is expected to run yet. It is 0 while some of its tasks
	// wait for others, or there is nothing to go by.
	RemainingSeconds float64 `json:"remaining_seconds,omitempty"`
	// Failures holds the first ten of its tasks that failed or were killed.
	Failures []FlowFailure `json:"failures,omitempty"`
}

// A FlowFailure is a task of a workflow that did not succeed.
type FlowFailure struct {
	Job    JobID  `json:"job"`
	Item   string `json:"item,omitempty"`
	Reason string `json:"reason"`
}

// RunFlow hands the daemon a workflow, whole or not at all. The answer has no steps.
func (c *Client) RunFlow(ctx context.Context, p Plan) (Flow, error) {
	if p.Key == "" {
		p.Key = rand.Text()
	}
	p.Inherit = withoutToken(p.Inherit)
	return call[Flow](ctx, c, http.MethodPost, "/v1/flows", p)
}

// Flows lists runs, newest first and with no steps: the caller's own of one source, or
// all if that is empty.
func (c *Client) Flows(ctx context.Context, source string) iter.Seq2[Flow, error] {
	return list[Flow](ctx, c, "/v1/flows?source="+url.QueryEscape(source))
}

// Flow returns a run, with its steps.
func (c *Client) Flow(ctx context.Context, id FlowID) (Flow, error) {
	return call[Flow](ctx, c, http.MethodGet, fmt.Sprintf("/v1/flows/%d", id), nil)
}

// FlowHead is [Client.Flow] with no more than the first n steps, and so is quick however large
// the run. An older daemon gives them all.
func (c *Client) FlowHead(ctx context.Context, id FlowID, n int) (Flow, error) {
	return call[Flow](ctx, c, http.MethodGet, fmt.Sprintf("/v1/flows/%d?steps=%d", id, n), nil)
}

// WaitFlow blocks while a run is [FlowRunning], and returns it with its steps. It calls
// report, which may be nil, as [Client.Wait] does. Reports before the last have only the
// names and counts of steps, and no steps if there are more than 100.
func (c *Client) WaitFlow(ctx context.Context, id FlowID, report func(Flow)) (Flow, error) {
	return await(ctx, c, http.MethodGet, fmt.Sprintf("/v1/flows/%d?wait=true", id), nil, report, func(f Flow) bool { return f.State != FlowRunning })
}

// CancelFlow kills a run's unfinished jobs. Those at sites end a moment after it returns.
func (c *Client) CancelFlow(ctx context.Context, id FlowID) (Effect, error) {
	return call[Effect](ctx, c, http.MethodPost, fmt.Sprintf("/v1/flows/%d/cancel", id), nil)
}
