package wire

import "slices"

// A Ditto spares a stream the submitter's environment, which is most of a task's bytes and
// the same for all of an array's. Each end of the stream has one, and puts every task
// through it in order.
type Ditto struct{ last []string }

// Pack returns the task to send in place of t.
func (d *Ditto) Pack(t *Task) *Task {
	switch {
	case len(t.Inherit) == 0:
	case slices.Equal(t.Inherit, d.last):
		short := *t
		short.Inherit, short.Ditto = nil, true
		return &short
	default:
		d.last = t.Inherit
	}
	return t
}

// Unpack completes a task that has arrived, and returns it.
func (d *Ditto) Unpack(t *Task) *Task {
	if t.Ditto {
		t.Inherit, t.Ditto = d.last, false
	} else if len(t.Inherit) > 0 {
		d.last = t.Inherit
	}
	return t
}
