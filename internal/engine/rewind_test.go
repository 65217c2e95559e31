package engine

import (
	"testing"

	"github.com/gridwright/gridwright/internal/job"
)

func (r *flowRig) retry(id job.ID, records ...*Task) {
	r.engine.Control(r.now, job.Control{Action: job.Retry, Selection: job.Selection{Jobs: []job.ID{id}}}, records)
}

func TestAFailureThatIsRetriedTouchesNoDescendant(t *testing.T) {
	a := dagNode("A")
	a.Retry = 1
	r := newFlowRig(t, job.Plan{Steps: []job.Step{a, dagNode("B", "A"), dagNode("C", "B")}}, "one")
	r.expect("A at one")
	r.end("A", 1)
	if len(r.engine.touched) != 1 {
		t.Errorf("%d submissions have changed, want 1", len(r.engine.touched))
	}
	r.expect("A at one")
	r.end("A", 1)
	r.expect()
	r.expectTally(Tally{Total: 3, Failed: 1, Held: 2, Blocked: 2})
}

func TestPostJudgesAJobThatItsUserRetries(t *testing.T) {
	a := dagNode("A")
	a.Post = []string{"post"}
	r := newFlowRig(t, job.Plan{Steps: []job.Step{a, dagNode("B", "A")}}, "one")
	for _, code := range []int{1, 0} {
		r.expect("A at one")
		r.end("A", code)
		r.expect("A (POST) at one")
		if r.end("A (POST)", code); code != 0 {
			r.expect()
			r.retry(0, r.stored[0])
		}
	}
	r.expect("B at one")
}

func TestARetryThatTakesBackACancelIsStored(t *testing.T) {
	r := newFlowRig(t, job.Plan{Steps: []job.Step{dagNode("A"), dagNode("B")}}, "one")
	r.expect("A at one")
	r.engine.CancelFlow(r.now, 0)
	r.expect()
	r.retry(1)
	if stored := r.engine.Step(r.now).Records.FlowProgress; len(stored) != 1 || stored[0].Cancelled {
		t.Errorf("the step stores %+v", stored)
	}
}
