package gwd

import (
	"slices"
	"strconv"
	"testing"

	"github.com/gridwright/gridwright/mad"
)

func TestAFloodOfEventsIsTakenInOrderOverSeveralSteps(t *testing.T) {
	in := newInbox()
	var sent, taken []string
	for i := range 2*eventsPerStep + 1 {
		sent = append(sent, strconv.Itoa(i))
		in.emit(tidings{Event: mad.Event{Site: sent[i]}})
	}
	// The loop may be resting from news, so what is left must wake it.
	for in.poke(); len(in.wake) > 0; {
		<-in.wake
		events := in.takeEvents()
		if len(events) > eventsPerStep {
			t.Fatalf("a step got %d events", len(events))
		}
		for _, e := range events {
			taken = append(taken, e.Site)
		}
	}
	if !slices.Equal(taken, sent) {
		t.Errorf("of %d events, %d were taken, or in another order", len(sent), len(taken))
	}
}
