package mad_test

import (
	"fmt"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/testbed"
)

// fill takes the only slot of a site with no batch system, until the gate opens.
func (r *rig) fill() *try {
	r.site.Slots = 1
	return r.gated()
}

func (r *rig) sendAhead(t job.Template) *try {
	a := r.prepare(t)
	a.work.Ahead = true
	return a.start()
}

func aheadInOrder(r *rig) {
	r.fill()
	r.equal("takes jobs ahead", r.awaitHost().TakesAhead, true)
	var want strings.Builder
	var last *try
	for i := range 30 {
		last = r.sendAhead(sh(fmt.Sprintf(`echo %d >>"$GW_JOB_HOME/order"`, i)))
		if i%10 == 5 {
			last.tell(job.Revoke).wantVacated()
		} else {
			fmt.Fprintln(&want, i)
		}
	}
	r.openGate()
	last.wantSuccess()
	r.equal("order", r.awaitFile("order"), want.String())
}

func aheadOutOfTouch(r *rig) {
	first := r.fill()
	a := r.sendAhead(sh(note))
	testbed.Eventually(r, "the agent has the task", func() bool { return len(a.directories()) > 0 })
	r.restart(first, a)
	a.wantVacated()
	r.openGate()
	first.wantDoneOnce()
}
