package wire

import (
	"slices"
	"testing"

	"github.com/gridwright/gridwright/internal/codec"
)

func TestAnEnvironmentIsSentOnlyWhenItChanges(t *testing.T) {
	a, b := []string{"A=1"}, []string{"A=2"}
	var sender, receiver Ditto
	for i, c := range []struct {
		inherit []string
		sent    bool
	}{{a, true}, {a, false}, {nil, false}, {a, false}, {b, true}, {a, true}} {
		task := &Task{Inherit: c.inherit}
		arrived, err := codec.Decode[*Task](codec.Encode(sender.Pack(task)))
		if err != nil {
			t.Fatal(err)
		}
		if sent := len(arrived.Inherit) > 0; sent != c.sent {
			t.Errorf("task %d: sent is %t", i, sent)
		}
		if got := receiver.Unpack(arrived).Inherit; !slices.Equal(got, c.inherit) || !slices.Equal(task.Inherit, c.inherit) {
			t.Errorf("task %d: %q arrived, and %q stayed, of %q", i, got, task.Inherit, c.inherit)
		}
	}
}
