package job

import "io/fs"

// A FlowID names one run of a workflow. Runs are numbered apart from jobs and arrays.
type FlowID int64

// A Plan asks for one run of a workflow: steps, the lists that they run over, and how
// they depend on one another.
type Plan struct {
	// Key makes the plan safe to send again, as a [Request]'s does.
	Key string `json:"key,omitempty"`
	// Source names the workflow, as by the absolute path of its file. A new run of a
	// source is refused while the last can go on, and kills what that has left blocked.
	Source string `json:"source"`
	// Home is the absolute directory where the plan's relative paths start.
	Home  string `json:"home"`
	Lists []List `json:"lists,omitempty"`
	Steps []Step `json:"steps"`
	// Group lets steps share a job where that costs no parallelism.
	Group bool `json:"group,omitempty"`
	// UpToDate names the tasks that are up to date. They count as succeeded, and do not run.
	UpToDate []UpToDate `json:"up_to_date,omitempty"`

	// These three are as in a [Request]. Only commands and scripts get Inherit.
	Priority int          `json:"priority,omitempty"`
	Inherit  []string     `json:"inherit,omitempty"`
	Umask    *fs.FileMode `json:"umask,omitempty"`
}

// A List is an input of a workflow. Its items have a value in each column.
type List struct {
	Name    string   `json:"name"`
	Columns []Column `json:"columns"`
	// Single makes the list's one item a constant, over which no step iterates.
	Single bool `json:"single,omitempty"`
}

// A Column holds one value for each item of a list.
type Column struct {
	// Name is empty in a list that is no table.
	Name   string   `json:"name,omitempty"`
	Values []string `json:"values"`
	// Files is set if the values are paths of files or directories, which are staged.
	Files bool `json:"files,omitempty"`
}

// A Step is a command that runs once for each item of its inputs, or one node of a DAG.
type Step struct {
	Name string `json:"name"`
	// Run is a script for sh, in which ${NAME} stands for an input or an output. Without
	// it, Template names a program, and the step has no In, Out or Uses.
	Run      string   `json:"run,omitempty"`
	Template Template `json:"template"`
	// Home, if set, replaces the plan's for a step with no Run.
	Home string `json:"home,omitempty"`

	In []Port `json:"in,omitempty"`
	// Over says how the items of the inputs combine, as in cross(a, dot(b, c)).
	Over string   `json:"over,omitempty"`
	Out  []Output `json:"out,omitempty"`
	// Uses lists the files that every item needs. Their names are taken literally.
	Uses []Transfer `json:"uses,omitempty"`
	// After names the steps that must have succeeded as a whole.
	After []string `json:"after,omitempty"`

	// Alone keeps the step out of any group.
	Alone bool `json:"alone,omitempty"`
	// Priority orders the steps of one run, highest first. Among equals, the longest
	// path to the end goes first, by each step's Estimate or else its wall time.
	Priority int     `json:"priority,omitempty"`
	Estimate Seconds `json:"estimate,omitempty"`

	// The rest is for a step with no Run. Pre and Post are commands that run in place
	// in its home, before and after its job. Post runs however the job ends, and
	// decides whether the step has succeeded.
	Pre  []string `json:"pre,omitempty"`
	Post []string `json:"post,omitempty"`
	// Retry is how often all three run again after a failure, unless its exit code is
	// UnlessExit. They find the count so far in ${RETRY}, and Post the job's exit code
	// in ${RETURN}.
	Retry      int  `json:"retry,omitempty"`
	UnlessExit *int `json:"unless_exit,omitempty"`
	// Vars gives the template more ${NAME}s. Their values stay data, as a row's do.
	Vars []Variable `json:"vars,omitempty"`
	// Digest is kept for the client, which tells by it whether the step has changed.
	Digest string `json:"digest,omitempty"`
}

// A Port is one input of a step.
type Port struct {
	Name string `json:"name"`
	// From names a list or a step, and Field one of its columns or outputs. Field may be
	// empty if there is only one.
	From  string `json:"from"`
	Field string `json:"field,omitempty"`
	// Gather gives a task many items at once: all, or those that differ only Along the
	// named lists.
	Gather bool     `json:"gather,omitempty"`
	Along  []string `json:"along,omitempty"`
}

// An Output is a file or directory that each task of a step makes.
type Output struct {
	Name string `json:"name"`
	// Path lies inside the plan's home, and may hold ${item} and the names of inputs.
	// With wildcards, the step splits: each match is an item of a new list.
	Path string `json:"path"`
}

// UpToDate names those tasks of one array of a step that are up to date.
type UpToDate struct {
	Step string `json:"step"`
	// At tells the arrays of a step that follows a split apart.
	At []int `json:"at,omitempty"`
	// Tasks holds rising ranges of indexes, each from one up to another.
	Tasks [][2]int `json:"tasks"`
	// Made is set for a step that splits, and has an entry for each of the tasks.
	Made [][]Made `json:"made,omitempty"`
}
