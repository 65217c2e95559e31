package gwd_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/client"
)

func (r *rig) flow(id client.FlowID) (lines []string) {
	r.t.Helper()
	f, err := r.Flow(r.t.Context(), id)
	r.check(err)
	for _, s := range f.Steps {
		lines = append(lines, fmt.Sprintf("%v %v%v %d/%d %v", s.Names, s.Jobs, s.Arrays, s.Tally.Succeeded, s.Tally.Total, s.Failures))
	}
	return append(lines, string(f.State))
}

func (r *rig) expectSound() {
	r.t.Helper()
	if checkup, err := r.Check(r.t.Context()); err != nil || len(checkup.Problems) > 0 {
		r.t.Errorf("the check gives %+v, %v", checkup, err)
	}
}

// testdata/format3 has a workflow with a split, a group and a failed item, and a DAG whose
// first node has had a retry. The last step of each waits for a site named later. Like
// format1, it is never made again.
func TestFormat3OpensAndGoesOn(t *testing.T) {
	r := newRig(t, fourSlots)
	r.stop()
	r.check(os.RemoveAll(r.home.Store()))
	r.check(os.CopyFS(string(r.home), os.DirFS("testdata/format3")))
	r.start()
	r.expectSound()
	want := []string{"[cut] [][0] 2/2 []", "[clean check] [][1 3] 3/4 [{9 b,q exit code 1}]", "[total] [][2 4] 0/2 []", "running"}
	if diff := cmp.Diff(want, r.flow(0)); diff != "" {
		t.Error(diff)
	}
	for n, more := range map[int]int{0: 3, 2: 1, 3: 0, 4: 0} {
		if f, err := r.FlowHead(t.Context(), 0, n); err != nil || f.MoreSteps != more || len(f.Steps) != 3-more {
			t.Errorf("asked for %d steps, got %+v, %v", n, f, err)
		}
	}
	if effect, err := r.CancelFlow(t.Context(), 0); err != nil || effect.Changed != 2 {
		t.Errorf("a cancel gives %+v, %v", effect, err)
	}

	r.configure("sites: [{name: later}]")
	r.check(r.Reload(t.Context()))
	_, err := r.WaitFlow(t.Context(), 1, nil)
	r.check(err)
	if diff := cmp.Diff([]string{"[A] [5 6][] 1/1 []", "[B] [7][] 1/1 []", "succeeded"}, r.flow(1)); diff != "" {
		t.Error(diff)
	}
}

// pipeline splits in two, and has a step that fails until [rig.open].
func (r *rig) pipeline() client.Plan {
	return client.Plan{Source: "pipeline", Home: r.dir, Steps: []client.Step{
		{Name: "cut", Run: "echo 1 >${parts}/a; echo 2 >${parts}/b", Out: []client.Output{{Name: "parts", Path: "parts/*"}}},
		{Name: "copy", Run: "test -e " + filepath.Join(r.dir, "gate") + "; cp ${p} ${o}", In: []client.Port{{Name: "p", From: "cut"}}, Out: []client.Output{{Name: "o", Path: "copy/${item}"}}},
	}}
}

func (r *rig) runFlow(p client.Plan) client.Flow {
	r.t.Helper()
	f, err := r.RunFlow(r.t.Context(), p)
	r.check(err)
	f, err = r.WaitFlow(r.t.Context(), f.ID, nil)
	r.check(err)
	return f
}

func TestAFinishedWorkflowIsRetriedUntilItIsPurged(t *testing.T) {
	r := newRig(t, fourSlots)
	plan := r.pipeline()
	plan.Key = "once"
	if first, again := r.runFlow(plan), r.runFlow(plan); first.State != client.FlowFailed || again.ID != first.ID {
		t.Fatalf("one key gave %+v and %+v", first, again)
	}
	r.stop()
	r.start()
	r.open()
	r.control(client.Retry, jobs(2))
	_, err := r.WaitFlow(t.Context(), 0, nil)
	r.check(err)
	if diff := cmp.Diff([]string{"[cut] [0][] 1/1 []", "[copy] [][0] 1/2 [{1 a exit code 1}]", "failed"}, r.flow(0)); diff != "" {
		t.Error(diff)
	}
	if text, err := os.ReadFile(filepath.Join(r.dir, "copy/b")); string(text) != "2\n" {
		t.Errorf("the retry made %q, %v", text, err)
	}

	_, err = r.Purge(t.Context(), client.Purge{Selection: jobs(0)})
	r.check(err)
	r.expectSound()
	if _, err := r.Flow(t.Context(), 0); !errors.Is(err, client.UnknownFlow) {
		t.Errorf("the purged run gives %v", err)
	}
	if _, err := r.Control(t.Context(), client.Control{Action: client.Retry, Selection: jobs(1)}); !errors.Is(err, client.Invalid) {
		t.Errorf("a retry of what is left gives %v", err)
	}
}

func TestOneSourceHasOneRunAtATime(t *testing.T) {
	r := newRig(t, fourSlots)
	plan := client.Plan{Source: "dag", Home: r.dir, Steps: []client.Step{
		{Name: "a", Template: r.script(untilOpen + "; false").Template},
		{Name: "b", Template: r.script("true").Template, After: []string{"a"}},
	}}
	_, err := r.RunFlow(t.Context(), plan)
	r.check(err)
	if _, err := r.RunFlow(t.Context(), plan); !errors.Is(err, client.Invalid) {
		t.Fatalf("a second run gives %v", err)
	}
	r.open()
	_, err = r.WaitFlow(t.Context(), 0, nil)
	r.check(err)
	second := r.runFlow(plan)
	r.awaitState(1, client.Killed)
	if got := collect(r, r.Jobs(t.Context(), client.Filter{Flow: &second.ID}), jobID); !cmp.Equal(got, []client.JobID{2, 3}) {
		t.Errorf("the second run has the jobs %v", got)
	}
}
