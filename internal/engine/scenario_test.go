package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gridwright/gridwright/internal/job"
)

// checks are the verbs by which a scenario says what it expects. Each returns
// what it sees and what the scenario wants.
var checks = map[string]func(w *world, words []string) (got, want []string){
	"orders":  (*world).checkOrders,
	"refused": (*world).checkRefused,
	"job":     (*world).checkJob,
	"stuck":   (*world).checkStuck,
	"history": (*world).checkHistory,
	"trouble": (*world).checkTrouble,
	"asleep":  (*world).checkAsleep,
	"says":    (*world).checkSays,
	"waits":   (*world).checkWaits,
	"holds":   (*world).checkHolds,
	"rest":    (*world).checkRest,
}

// TestScenarios runs the stories in testdata. A line is one of events, after
// which the engine steps, or one of checks.
func TestScenarios(t *testing.T) {
	type key struct{}
	enter := func(ts *testscript.TestScript, negated bool) *world {
		if negated {
			ts.Fatalf("no verb can be negated")
		}
		w := ts.Value(key{}).(*world)
		w.fatalf = ts.Fatalf
		return w
	}
	verbs := map[string]func(*testscript.TestScript, bool, []string){}
	for verb := range events {
		verbs[verb] = func(ts *testscript.TestScript, negated bool, words []string) {
			w := enter(ts, negated)
			if len(w.refusals) > 0 {
				ts.Fatalf("an earlier line was refused: %q", w.refusals)
			}
			w.happen(verb, words)
			w.step()
		}
	}
	for verb, check := range checks {
		verbs[verb] = func(ts *testscript.TestScript, negated bool, words []string) {
			if got, want := check(enter(ts, negated), words); !slices.Equal(got, want) {
				ts.Fatalf("got %q", got)
			}
		}
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: verbs, Setup: func(env *testscript.Env) error {
		env.Values[key{}] = newWorld(nil)
		return nil
	}})
}

// orders ORDER... lists all orders since it was last used. Forget is left out,
// since the audit sees to it.
func (w *world) checkOrders(want []string) (got, _ []string) {
	for _, o := range w.orders {
		text := fmt.Sprintf("%s %s %s", o.Verb, attemptName(o.Token), o.Site)
		if o.Work != nil && o.Work.Pilot != "" {
			text += "/" + string(o.Work.Pilot)
		}
		switch {
		case o.Verb == job.Forget:
			continue
		case o.Pilot != nil:
			text = strings.TrimSuffix(fmt.Sprintf("%s %s/%s avoiding %s", o.Verb, o.Site, o.Pilot.ID, strings.Join(o.Pilot.Avoid, ",")), " avoiding ")
		case o.Verb == job.Retire:
			text = fmt.Sprint("retire ", o.Submission)
		case o.Work != nil && o.Work.Reached != "":
			text += " from " + string(o.Work.Reached)
		case o.Work != nil && o.Work.Resources.Memory > 0:
			text += " with " + o.Work.Resources.Memory.String()
		case o.Work != nil && o.Work.Stint:
			text += " for a stint of " + o.Work.Resources.Walltime.String()
		case o.Work != nil && o.Work.Resources.Walltime > 0:
			text += " for " + o.Work.Resources.Walltime.String()
		case o.Work != nil && o.Work.Spare:
			text += " as a spare"
		case o.Work != nil && o.Work.Ahead:
			text += " ahead"
		}
		got = append(got, text)
	}
	w.orders = nil
	return got, want
}

// refused REASON... lists what the last submit or control refused.
func (w *world) checkRefused(want []string) (got, _ []string) {
	got, w.refusals = w.refusals, nil
	return got, want
}

// trouble WORDS... lists what the daemon was to log about pilots since it was last used.
func (w *world) checkTrouble(want []string) (got, _ []string) {
	got, w.troubles = w.troubles, nil
	return got, want
}

// asleep checks that the engine has asked for no further step.
func (w *world) checkAsleep([]string) (got, want []string) {
	if !w.wake.IsZero() {
		got = []string{"it wakes in " + w.wake.Sub(w.now).String()}
	}
	return got, nil
}

// job ID STATE [REASON] checks a job's state, and its reason if one is given.
func (w *world) checkJob(words []string) (got, want []string) {
	id := selection(words[:1]).Jobs[0]
	v, t := w.inspect(id)
	state := string(v.State(id))
	if v.Settled(id) && !v.State(id).Finished() {
		state = "blocked"
	}
	if v.Dismissed(id) {
		state = "dismissed"
	}
	return []string{state, v.Reason(id, t)}[:len(words)-1], words[1:]
}

// stuck ID [TROUBLE] checks what trouble a job is in, or that it is in none.
func (w *world) checkStuck(words []string) (got, want []string) {
	id := selection(words[:1]).Jobs[0]
	v, t := w.inspect(id)
	return []string{string(v.Trouble(id, t))}, []string{strings.Join(words[1:], "")}
}

// history ID 'SITE REASON'... lists a job's attempts.
func (w *world) checkHistory(words []string) (got, want []string) {
	if _, t := w.inspect(selection(words[:1]).Jobs[0]); t != nil {
		for _, a := range t.Attempts {
			got = append(got, strings.TrimSpace(a.Site+" "+string(a.Reason())))
		}
	}
	return got, words[1:]
}
