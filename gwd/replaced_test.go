package gwd_test

import (
	"errors"
	"testing"

	"github.com/gridwright/gridwright/client"
)

func TestOnlyTheLatestRunOfASourceIsRetried(t *testing.T) {
	r := newRig(t, fourSlots)
	for _, source := range []string{"one", "one", "other"} {
		r.runFlow(client.Plan{Source: source, Home: r.dir, Steps: []client.Step{{Name: "a", Run: "false"}}})
	}
	if _, err := r.Control(t.Context(), client.Control{Action: client.Retry, Selection: jobs(0)}); !errors.Is(err, client.Invalid) {
		t.Errorf("a retry in the replaced run gives %v", err)
	}
	if effect := r.control(client.Retry, jobs(1)); effect.Changed != 1 {
		t.Errorf("a retry in the latest run gives %+v", effect)
	}
	_, err := r.WaitFlow(t.Context(), 1, nil)
	r.check(err)
}
