package gwd

import (
	"testing"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/host"
)

func TestAQueueHasAWaitOnceItHasShownOne(t *testing.T) {
	learned := host.Attributes{
		host.LearnedWait: host.Number(90), host.LearnedWaitMedian: host.Number(60), host.LearnedWaitP90: host.Number(300), host.LearnedSamples: host.Number(7),
	}
	if got := describeWait(learned); got == nil || *got != (client.LearnedWait{ExpectedSeconds: 90, MedianSeconds: 60, P90Seconds: 300, Samples: 7}) {
		t.Errorf("it has %+v", got)
	}
	if got := describeWait(host.Attributes{host.LearnedSamples: host.Number(0)}); got != nil {
		t.Errorf("with no samples it has %+v", got)
	}
}
