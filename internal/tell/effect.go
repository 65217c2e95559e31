package tell

import (
	"fmt"

	"github.com/gridwright/gridwright/client"
)

// Reschedule names gwkill -s in messages. The daemon gets Migrate and Retry for it.
const Reschedule client.Action = "reschedule"

var pastTense = map[client.Action]string{
	client.Kill:    "Killed",
	client.Hold:    "Held",
	client.Release: "Released",
	client.Retry:   "Retried",
	client.Stop:    "Stopped",
	client.Suspend: "Suspended",
	client.Resume:  "Resumed",
	client.Alter:   "Altered",
	Reschedule:     "Rescheduled",
}

// Done says what an action did to so many jobs. A migration has not happened yet, and has [Moving].
func Done(action client.Action, jobs int) string {
	return fmt.Sprintf("%s %s.", pastTense[action], Plural(jobs, "job"))
}

// Moving says that so many jobs are to go to a site, or to any other if that is empty.
func Moving(jobs int, to string) string {
	if to == "" {
		to = "another site"
	}
	return fmt.Sprintf("Moving %s. A job leaves once %s has a free slot or a place in its batch queue, where it may have to wait. "+
		"One with no checkpoint starts again.", Plural(jobs, "job"), to)
}

// Refusal says why an action did not apply.
func Refusal(action client.Action, r client.Refusal) string {
	subject := fmt.Sprint("job ", r.Job)
	if r.ArrayID != nil {
		subject = fmt.Sprint("array ", *r.ArrayID)
	}
	return fmt.Sprintf("cannot %s %s: %s", action, subject, r.Reason)
}
