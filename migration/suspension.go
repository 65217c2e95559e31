package migration

import (
	"fmt"

	"github.com/gridwright/gridwright/internal/job"
)

// Overdue reports whether the attempt has waited past its SUSPENSION_TIMEOUT. It
// then comes before the jobs that have not been sent anywhere yet.
func (a Attempt) Overdue() bool {
	patience := a.Template.Patience()
	return !a.Running && patience > 0 && a.Waited > patience.Duration()
}

// Suspension takes back an attempt that waits in a batch queue, once it is overdue
// or has waited twice as long as jobs there lately have.
//
// It gives up its place only for a queue that should start it in under half the
// time that it has waited. The longer a wait has been, the longer its rest tends
// to be, so that is the best guess at what staying would cost. Only an overdue
// attempt exchanges one line for another.
func Suspension(a Attempt, offers []Offer) (Decision, bool) {
	overdue, patience := a.Overdue(), a.Template.Patience()
	if a.Running || patience == 0 || !overdue && a.Waited <= a.Pace.grace() {
		return Decision{}, false
	}
	to, ok := best(offers, byRank, func(o Offer) bool {
		elsewhere := o.Site != a.Site || o.Queue != a.Queue || o.Pilot != ""
		return elsewhere && (overdue || !o.Full) && 2*o.Wait < a.Waited && !a.shuns(o, job.ReasonSuspension)
	})
	if !ok {
		return Decision{}, false
	}
	why := fmt.Sprintf("it had waited %s in the queue, and %s had room and nothing else to run", seconds(a.Waited), to.Site)
	if overdue {
		why = fmt.Sprintf("it had waited in the queue for more than its SUSPENSION_TIMEOUT of %s", patience)
	}
	return Decision{job.ReasonSuspension, to, why}, true
}
