package mad_test

import (
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/mad"
)

// An agent that hears no goodbye stays for a minute.
func TestAgentLeavesWithADaemonThatStopsAsItConnects(t *testing.T) {
	t.Parallel()
	r := newRig(t, mad.Site{Workdir: tempDir(t), Settings: mad.Settings{Site: "here", Slots: 1}})
	r.open()
	for len(find(r.site.Workdir, "agent.log")) == 0 { //nolint:revive // with a pause, the greeting would be over
	}
	r.stop()
	stopped := time.Now()
	testbed.Eventually(t, "the agent has left", func() bool { return r.agent() == nil })
	if time.Since(stopped) > 30*time.Second {
		t.Error("the agent waited for another daemon")
	}
}
