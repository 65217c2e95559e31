package cli

import (
	"fmt"
	"strings"

	"github.com/gridwright/gridwright/client"
)

// place names a queue of a host.
func place(host, queue string) string {
	if queue == "" {
		return host
	}
	return host + "/" + queue
}

// detail says why a job waits, or why it did not succeed.
func detail(j client.Job) string {
	if j.Reason == "" && j.State == client.Done && !j.Succeeded() {
		return "exit code " + optional(j.ExitCode)
	}
	return j.Reason
}

// suspendedWord stands in for the state of a running job whose processes are paused.
const suspendedWord = "suspended"

func stateWord(j client.Job) string {
	if j.Suspended && j.State == client.Running {
		return suspendedWord
	}
	return string(j.State)
}

// standing says in a clause where a job stands.
func standing(j client.Job) string {
	verb := "is " + stateWord(j)
	switch {
	case j.Succeeded():
		verb = "succeeded"
	case j.State == client.Killed:
		return fmt.Sprintf("job %d was %s", j.ID, strings.TrimSuffix(j.Reason, " by its user"))
	case j.State.Finished():
		verb = "failed"
	}
	return strings.TrimSuffix(fmt.Sprintf("job %d %s: %s", j.ID, verb, detail(j)), ": ")
}

// counts lists the parts of a tally that are not zero.
func counts(t client.Tally) string { return countsWith(t, 0) }

// countsWith is counts for a tally of whose running jobs so many are suspended.
func countsWith(t client.Tally, suspended int) string {
	var parts []string
	for _, part := range []struct {
		n    int
		word string
	}{
		{t.Succeeded, "succeeded"},
		{t.Failed, "failed"},
		{t.Killed, "killed"},
		{t.Running - suspended, "running"},
		{suspended, suspendedWord},
		{t.Migrating, "migrating"},
		{t.Staging, "staging"},
		{t.Queued, "queued"},
		{t.Pending, "pending"},
		{t.Stopped, "stopped"},
		{t.Held - t.Blocked, "held"},
		{t.Blocked, "blocked"},
	} {
		if part.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", part.n, part.word))
		}
	}
	return strings.Join(parts, ", ")
}

func failureLine(f client.Failure) string {
	if f.Count == 1 {
		return fmt.Sprintf("1 failed: %s (job %d)", f.Cause, f.Example)
	}
	return fmt.Sprintf("%d failed: %s (such as job %d)", f.Count, f.Cause, f.Example)
}
