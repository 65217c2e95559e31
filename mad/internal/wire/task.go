package wire

import (
	"io/fs"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/tree"
)

// A Task is one attempt as an agent runs it. The job's variables are already
// substituted, except in text that the site expands.
type Task struct {
	Token     job.Token     `json:"token"`
	Queue     string        `json:"queue"`
	Resources job.Resources `json:"resources"`
	// Pilot, if set, runs the task in place of the batch system.
	Pilot job.PilotID `json:"pilot,omitempty"`
	// Devices, if any, are the places of the task's GPUs among the site's, in place of the
	// agent's own choice. A batch system chooses for itself.
	Devices []int `json:"devices,omitempty"`
	// Ahead is set if the task is to wait for a slot, and only while the session lasts.
	Ahead bool `json:"ahead,omitempty"`
	// Copies is how many processes to start, if more than one.
	Copies int `json:"copies,omitempty"`

	// Command is followed by the words of Arguments.
	Command   []string      `json:"command"`
	Arguments string        `json:"arguments,omitempty"`
	Variables job.Variables `json:"variables"`

	// The layers of the environment above the site's own, lowest first.
	Inherit     []string       `json:"inherit,omitempty"`
	Facts       []string       `json:"facts,omitempty"`
	Environment []job.Variable `json:"environment,omitempty"`
	// Ditto stands for the last Inherit on the stream. See [Ditto].
	Ditto bool `json:"ditto,omitempty"`
	// DotInPath puts the job's directory first in PATH, as GridWay does.
	DotInPath bool `json:"dot_in_path,omitempty"`

	Umask fs.FileMode `json:"umask,omitempty"`

	// Container is the image in which the program runs.
	Container string `json:"container,omitempty"`
	// Runtime is the site's program that runs it.
	Runtime job.Runtime `json:"runtime,omitempty"`

	// Stages, if any, run one after another in place of Command.
	Stages []Stage `json:"stages,omitempty"`

	// Workdir is set for a task that runs in place.
	Workdir string   `json:"workdir,omitempty"`
	Inputs  []Input  `json:"inputs,omitempty"`
	Outputs []Output `json:"outputs,omitempty"`
	Stdin   string   `json:"stdin,omitempty"`
	// Capture says which of job.Streams are kept. With Join, standard error goes
	// where standard output does.
	Capture [len(job.Streams)]bool `json:"capture"`
	Join    bool                   `json:"join,omitempty"`
	// Interactive has the program wait for a client, whose streams it then gets.
	Interactive bool `json:"interactive,omitempty"`

	// Restore is the checkpoint to start from, which is laid over the inputs. Its
	// names are those of [RouteCheckpoint].
	Restore []Input `json:"restore,omitempty"`
	Saving  Saving  `json:"saving,omitzero"`
	// MinShare is the percentage of its cores below which the task is starved. With
	// 0 it is not watched.
	MinShare int `json:"min_share,omitempty"`

	// The user's programs around the task's own, as paths from its directory.
	Wrapper             string `json:"wrapper,omitempty"`
	Monitor             string `json:"monitor,omitempty"`
	PreWrapper          string `json:"pre_wrapper,omitempty"`
	PreWrapperArguments string `json:"pre_wrapper_arguments,omitempty"`
}

// CauseNoConsole is that of the fault of an interactive task that no client could reach.
const CauseNoConsole = "cannot run an interactive job"

// Saving says how a task saves its state.
type Saving struct {
	// Codes are the exit codes by which the program asks to be run again.
	Codes []int `json:"codes,omitempty"`
	// Files has a selector for each entry of RESTART_FILES.
	Files []tree.Selector `json:"files,omitempty"`
	// Every is the time between checkpoints, or 0 for none but the last.
	Every time.Duration `json:"every,omitempty"`
	// Signal, if any, tells the program to save and exit, within Grace.
	Signal string        `json:"signal,omitempty"`
	Grace  time.Duration `json:"grace,omitempty"`
	// Stint is set if the task is to leave before its wall time is over.
	Stint bool `json:"stint,omitempty"`
}

// Staged reports whether the task runs in a directory of its own.
func (t *Task) Staged() bool { return t.Workdir == "" }

// Files returns all that the task and its stages are given.
func (t *Task) Files() []Input {
	all := slices.Concat(t.Inputs, t.Restore)
	for _, s := range t.Stages {
		all = append(all, s.Inputs...)
	}
	return all
}

// Resumable reports whether the task has restart files.
func (t *Task) Resumable() bool { return len(t.Saving.Files) > 0 }

// An Input is a file, directory or link to make in a task's directory.
type Input struct {
	Name string      `json:"name"`
	Mode fs.FileMode `json:"mode"`
	// Hash names a file's content in the cache, and Link is a link's target.
	Hash Hash   `json:"hash,omitempty"`
	Link string `json:"link,omitempty"`
	// Content is that of a file with no Hash, which is too small to be worth a request.
	Content []byte `json:"content,omitempty"`
	// Modified, in nanoseconds of Unix time, is set for a checkpoint's files. A
	// program may resume from the newest of them.
	Modified int64 `json:"modified,omitempty"`
	// OneOff marks content that other tasks are not likely to want.
	OneOff bool `json:"one_off,omitempty"`
}

// An Output selects what to bring back from a task's directory.
type Output = tree.Selector
