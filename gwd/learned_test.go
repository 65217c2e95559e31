package gwd_test

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
)

// Sites are as fast as their tasks' sleeps make them seem.
const twoSpeeds = `sites:
  - {name: hare, slots: 4, setup: export NAP=0.6}
  - {name: tortoise, slots: 4, setup: export NAP=1.8}`

func (r *rig) speedOf(site string) float64 {
	r.t.Helper()
	queues, err := r.HostHistory(r.t.Context(), site)
	r.check(err)
	return queues[0].Speed
}

func TestWhatIsLearnedOutlastsAPurgeAndARestore(t *testing.T) {
	r := newRig(t, twoSpeeds)
	if _, err := r.HostHistory(t.Context(), "hair"); !errors.Is(err, client.UnknownHost) {
		t.Errorf("an unknown host gives %v", err)
	}
	r.wait(r.submit(r.array(8, "sleep $NAP")))
	hare, tortoise := r.speedOf("hare"), r.speedOf("tortoise")
	if hare <= tortoise {
		t.Fatalf("the hare's speed is %g, and the tortoise's %g", hare, tortoise)
	}
	_, err := r.Purge(t.Context(), client.Purge{All: true})
	r.check(err)
	backup := r.backup()
	r.stop()
	r.restore(r.home, backup)
	r.start()
	r.expectSound()
	if h, s := r.speedOf("hare"), r.speedOf("tortoise"); h != hare || s != tortoise || len(r.ids()) > 0 {
		t.Errorf("the speeds were %g and %g, and are %g and %g, with the jobs %v", hare, tortoise, h, s, r.ids())
	}
}

// firstNow has a task that ends at once, and two that wait for [rig.open].
const firstNow = "test $GW_TASK_ID = 0 || { " + untilOpen + "; }"

func TestAWaitHasAnEstimateOnceAJobHasEnded(t *testing.T) {
	r := newRig(t, "sites: [{name: here, slots: 1}]")
	receipt := r.submit(r.array(3, firstNow))
	open := sync.OnceFunc(r.open)
	last, err := r.Wait(t.Context(), client.Wait{Selection: receipt.Selection()}, func(p client.Progress) {
		if known := p.RemainingSeconds > 0; known != (p.Tally.Succeeded > 0) && !p.Over {
			t.Errorf("%+v", p)
		}
		if p.Tally.Succeeded > 0 {
			open()
		}
	})
	if err != nil || last.RemainingSeconds != 0 {
		t.Errorf("the last report is %+v, %v", last, err)
	}
}

func TestAListHasAnExpectedFinishWhileAnArrayRuns(t *testing.T) {
	r := newRig(t, "sites: [{name: here, slots: 1}]")
	receipt := r.submit(r.array(3, firstNow))
	expected := func() (finish *time.Time) {
		for s, err := range r.Submissions(t.Context(), receipt.Selection(), -1) {
			r.check(err)
			finish = s.ExpectedFinish
		}
		return finish
	}
	testbed.Eventually(t, "it has an expected finish", func() bool { return expected() != nil })
	r.open()
	if r.wait(receipt); expected() != nil {
		t.Error("it has ended, and is still expected to")
	}
}

func TestAStepHasAnEstimateOnceItWaitsForNoOther(t *testing.T) {
	r := newRig(t, fourSlots)
	plan := r.pipeline()
	plan.Steps[1].Run = "grep -q 1 ${p} || until [ -e " + r.dir + "/gate ]; do sleep 0.02; done; cp ${p} ${o}"
	flow, err := r.RunFlow(t.Context(), plan)
	r.check(err)
	open := sync.OnceFunc(r.open)
	_, err = r.WaitFlow(t.Context(), flow.ID, func(f client.Flow) {
		copies := f.Steps[1]
		if (f.RemainingSeconds > 0) != (copies.Tally.Succeeded == 1) || f.RemainingSeconds != copies.RemainingSeconds {
			t.Errorf("%+v", f)
		}
		if copies.Tally.Succeeded > 0 {
			open()
		}
	})
	r.check(err)
}
