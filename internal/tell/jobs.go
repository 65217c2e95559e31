package tell

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/client"
)

// Place names a queue of a host.
func Place(host, queue string) string {
	if queue == "" {
		return host
	}
	return host + "/" + queue
}

// Detail says why a job waits, or why it did not succeed.
func Detail(j client.Job) string {
	if j.Reason == "" && j.State == client.Done && !j.Succeeded() {
		return "exit code " + Optional(j.ExitCode)
	}
	return j.Reason
}

// Suspended stands in for the state of a running job whose processes are paused.
const Suspended = "suspended"

// State gives a job's state. One that is done with an exit code other than 0 has failed,
// as in a tally.
func State(j client.Job) string {
	switch {
	case j.Suspended && j.State == client.Running:
		return Suspended
	case j.State == client.Done && !j.Succeeded():
		return string(client.Failed)
	}
	return string(j.State)
}

// Standing says in a clause where a job stands.
func Standing(j client.Job) string {
	verb := "is " + State(j)
	switch {
	case j.Succeeded():
		verb = "succeeded"
	case j.State == client.Killed:
		return fmt.Sprintf("job %d was %s", j.ID, strings.TrimSuffix(j.Reason, " by its user"))
	case j.State.Finished():
		verb = "failed"
	}
	return strings.TrimSuffix(fmt.Sprintf("job %d %s: %s", j.ID, verb, Detail(j)), ": ")
}

// A Part is the jobs of a tally that one word describes.
type Part struct {
	Count int
	Word  string
}

// Parts returns the parts of a tally that are not zero, the furthest on first. Of its
// running jobs, so many are suspended.
func Parts(t client.Tally, suspended int) []Part {
	return slices.DeleteFunc([]Part{
		{t.Succeeded, "succeeded"},
		{t.Failed, "failed"},
		{t.Killed, "killed"},
		{t.Running - suspended, "running"},
		{suspended, Suspended},
		{t.Migrating, "migrating"},
		{t.Staging, "staging"},
		{t.Queued, "queued"},
		{t.Pending, "pending"},
		{t.Stopped, "stopped"},
		{t.Held - t.Blocked, "held"},
		{t.Blocked, "blocked"},
	}, func(p Part) bool { return p.Count <= 0 })
}

// Counts lists the parts of a tally.
func Counts(t client.Tally) string { return CountsWith(t, 0) }

// CountsWith is [Counts] for a tally of whose running jobs so many are suspended.
func CountsWith(t client.Tally, suspended int) string {
	var parts []string
	for _, p := range Parts(t, suspended) {
		parts = append(parts, fmt.Sprintf("%d %s", p.Count, p.Word))
	}
	return strings.Join(parts, ", ")
}

// Overall sums a tally up: its most advanced unfinished job, or else the worst way in
// which one ended.
func Overall(t client.Tally) client.State {
	switch {
	case t.Running > 0:
		return client.Running
	case t.Migrating > 0:
		return client.Migrating
	case t.Staging > 0:
		return client.Staging
	case t.Queued > 0:
		return client.Queued
	case t.Pending > 0:
		return client.Pending
	case t.Stopped > 0:
		return client.Stopped
	case t.Held > 0:
		return client.Held
	case t.Failed > 0:
		return client.Failed
	case t.Killed > 0:
		return client.Killed
	}
	return client.Done
}

// Unfinished adds up how many unfinished jobs some users have, and how many of those run or
// are queued.
func Unfinished(users []client.User) (sum client.Tally) {
	for _, u := range users {
		sum.Total += u.Tally.Total
		sum.Running += u.Tally.Running
		sum.Queued += u.Tally.Queued
	}
	return sum
}

// Failure tells of one cause for which jobs failed.
func Failure(f client.Failure) string {
	if f.Count == 1 {
		return fmt.Sprintf("1 failed: %s (job %d)", f.Cause, f.Example)
	}
	return fmt.Sprintf("%d failed: %s (such as job %d)", f.Count, f.Cause, f.Example)
}
