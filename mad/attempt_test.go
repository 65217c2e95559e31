package mad

import (
	"context"
	"testing"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

func TestOnlyAnOlderAgentIsSaidToRefuseAFreeze(t *testing.T) {
	for name, c := range map[string]struct {
		session *session
		pause   wire.Request
		refused bool
	}{
		"older":               {&session{}, wire.Request{Freeze: "a"}, true},
		"older, told to thaw": {&session{}, wire.Request{Thaw: "a"}, false},
		"current":             {&session{freezes: true}, wire.Request{Freeze: "a"}, false},
		"out of reach":        {nil, wire.Request{Freeze: "a"}, false},
	} {
		got := sight{link: link{session: c.session}, status: &wire.Status{}, pause: c.pause}.suspension()
		if got.On || (got.Refusal != "") != c.refused {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAStoppingDaemonEndsNoJob(t *testing.T) {
	life, stop := context.WithCancel(t.Context())
	a := newAttempt(newSite(&Set{life: life}, "here"), job.Order{Token: "t", Work: &job.Work{}})
	stop()
	if halt := a.look().halt; halt != (wire.Request{}) {
		t.Errorf("an attempt that wakes as its set closes would send %+v", halt)
	}
}
