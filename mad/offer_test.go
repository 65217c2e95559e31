package mad

import (
	"errors"
	"testing"

	"github.com/gridwright/gridwright/internal/job"
)

func TestOlderAgentGetsNoStages(t *testing.T) {
	a := &attempt{work: job.Work{Stages: []job.Stage{{Step: "s"}}}}
	err := a.offer(sight{link: link{session: &session{}}})
	if fault, ok := errors.AsType[*job.Fault](err); !ok || fault.Blame != job.BlameUnfit {
		t.Errorf("got %v; want the site to be unfit", err)
	}
}
