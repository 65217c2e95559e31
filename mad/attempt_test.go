package mad

import (
	"testing"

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
