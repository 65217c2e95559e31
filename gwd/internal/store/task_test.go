package store

import (
	"fmt"
	"testing"

	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

func TestTheRecordOfALargeSplitIsKept(t *testing.T) {
	s := fresh(t)
	// Each is stored over the last, and the first is more than badger takes as one value.
	for _, files := range []int{20_000, 5_000, 1} {
		paths := make([]string, files)
		for i := range paths {
			paths[i] = fmt.Sprintf("%01000d", i)
		}
		want := &engine.Task{ID: 1, Attempts: []*engine.Attempt{{Outcome: &job.Outcome{Made: []job.Made{{Paths: paths}}}}}}
		check(t, s.Commit(engine.Records{Tasks: []*engine.Task{want}}, nil))
		expect(t, want)(s.Task(1))
	}
}
