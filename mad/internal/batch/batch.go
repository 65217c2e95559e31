// Package batch owns what is particular to each batch system: its commands, its
// script directives, and the parsers of its output. It keeps no state; the
// agent decides when to call it and what the answers mean for an attempt.
//
// A batch system is a [kind] and a [System]. It embeds [tools], and states the rest as
// data where it can: a [syntax] for its options, a [submitter] for the answers to a
// submit, a [queue] for each queue, and [edits] for a task's share of a pilot.
//
// To add one, read lsf.go, which is the plainest, and list its kind in kinds.go. remote.go has the
// contracts of the sites that share no files with the agent: a [Passage], and those that extend it.
package batch

import (
	"context"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
)

// A System is one kind of batch system. An error from any method means that
// nothing was learned, never that jobs are gone, and quotes the command's own
// words.
type System interface {
	// Script returns the text that Submit sends for j. It runs nothing.
	Script(j Job) string
	// Submit hands j over. A refusal is a *job.Fault that blames the site, calls
	// the job unfit for the queue, or says that the site is busy. After any
	// other error the job may or may not have been taken; List tells.
	Submit(ctx context.Context, j Job) (Handle, error)
	// List asks once about all of the user's jobs that the system remembers.
	List(ctx context.Context) ([]Entry, error)
	// Cancel succeeds on jobs that have ended or are unknown.
	Cancel(ctx context.Context, handles []Handle) error
	// Queues describes the queues, the default one first.
	Queues(ctx context.Context) ([]host.Queue, error)
	// Owns reports whether the system sets the named variable inside a job, so
	// that a value from the login node must not replace it.
	Owns(variable string) bool
	// StartsSteps reports whether the named program has the system start processes
	// for a job. They may be on any node, and are no children of the job's.
	StartsSteps(program string) bool
	// SignalSteps is called inside a job. It signals those processes, and no others.
	SignalSteps(ctx context.Context, signal syscall.Signal) error
	// WarnsOfEnd reports whether SIGUSR2 tells a job that it is about to be killed. Elsewhere
	// that signal is the user's own.
	WarnsOfEnd() bool
	// Allocation says what the job that this process is in was granted on this node, as
	// far as it can be learned. Outside a job it is zero.
	Allocation(ctx context.Context) Allocation
	// Narrow is called inside a job. It returns, as NAME=value, those of the system's
	// variables that a job of its own for r, with the given ones of the allocation's GPUs,
	// would have found otherwise. A bare NAME is one that it would not have found.
	// CUDA_VISIBLE_DEVICES is among them only if it is not to name just those GPUs.
	Narrow(r job.Resources, gpus []string) []string
}

// An Allocation is a running job's share of one node. Several processes that the system
// starts there as one step have a part of it each. What is zero is not known.
type Allocation struct {
	Handle Handle
	// Elsewhere is set if this process is on none of the job's nodes, as is the shell
	// that salloc leaves on a login node. Only Handle and Queue are then known.
	Elsewhere bool
	// Node is the system's name for the node, which need not be its host name.
	Queue, Node string
	Cores       int
	Memory      job.Megabytes
	// GPUs are named as CUDA_VISIBLE_DEVICES names them inside the job. In a job with
	// none listed, no GPU is ours.
	GPUs []string
	// Left is the time until the batch system ends the job.
	Left time.Duration
}

// Settings are a site's choices for its batch system.
type Settings struct {
	// Env is the whole environment of the batch commands, as NAME=value. They
	// are looked up in its PATH.
	Env []string
	// Options are added to every job, and win over generated directives.
	Options []string
	// Drop names generated directives to leave out, with or without dashes.
	Drop []string
	// Queues names those that the site uses, for a system that does not tell users of its own.
	Queues []string
	// Reservation, if set, is the one in which all jobs run.
	Reservation string
}

// A Job is one batch job.
type Job struct {
	// Name is unique to the attempt, and List gives it back.
	Name      string
	Queue     string
	Resources job.Resources
	// Dir is the job's directory on the shared file system. The batch system's
	// own output goes to the file OutputFile in it.
	Dir     string
	Command []string
	// Avoid names nodes on which the job is not to start, as [Allocation] names them. If
	// that leaves none that fits, or one is unknown, Submit refuses the job.
	Avoid []string
	// Unmatched is set if nothing has compared its resources with the queue's, as for a pilot.
	Unmatched bool
	// Inputs, if any, are for nodes that cannot see Dir, which only HTCondor has. They name the
	// files of Dir that it copies to where Command runs. It copies the Outputs, which must
	// exist, back when that has exited, and meanwhile lets the job reach Dir by Chirp.
	// A [CondorCE] does neither by itself.
	Inputs, Outputs []string
}

// OutputFile is the name, in a job's Dir, of what its script prints.
const OutputFile = "batch.out"

// A Handle is the batch system's ID of a job.
type Handle string

// A State is a batch job's state, cut down to what matters here.
type State int

// The states. A job that is still tidying up after its script counts as Running.
const (
	Waiting State = iota
	Running
	Over
)

// An Entry is what the batch system says about one job.
type Entry struct {
	Handle Handle
	Name   string
	State  State
	// Reason is why a Waiting job waits, in the system's words.
	Reason string
	// Hopeless is set if it waits for something that its queue never gives a job.
	Hopeless bool
	// Held is set if it is Waiting in a held or error state, which only a person can clear.
	// The agent cancels it after a while, or at once if it has begun to run or has a Fault.
	Held bool
	// Failed is set if the job's script has ended with an error or by a signal.
	Failed bool
	// Fault is set if the batch system itself ended the job: it blames the job
	// for job.CauseTimeLimit and job.CauseOutOfMemory, and calls it lost when it
	// was cancelled or preempted, or its node failed.
	Fault *job.Fault
}
