package drmaa_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/drmaa"
	"github.com/gridwright/gridwright/internal/testbed"
)

func TestAJobThatAPilotGivesBackHasNotEnded(t *testing.T) {
	t.Parallel()
	if err := testbed.Private(); err != nil {
		t.Skip("an agent listens for pilots on every address: ", err)
	}
	b := newBed(t)
	check(t, os.WriteFile(b.home+"/config.yaml", []byte("sites: [{name: here, slots: 1, poll_interval: 200ms}]"), 0o600))
	check(t, b.daemon.Reload(b.ctx))
	b.awaitState(b.run(b.sh(gated)), drmaa.Running) // it takes the site's own slot

	pilot := exec.CommandContext(b.ctx, "gw", "pilot", "run", "--cores=1", "--scratch", t.TempDir())
	pilot.Env = append(os.Environ(), "GW_HOME="+b.home)
	check(t, pilot.Start())
	id := b.run(b.sh(gated))
	b.awaitState(id, drmaa.Running)
	check(t, errOf(b.daemon.StopPilots(b.ctx, client.StopPilots{All: true})))
	check(t, pilot.Wait())
	b.awaitState(id, drmaa.QueuedActive)
	wantCode(t, errOf(b.Wait(noWait(t), id)), drmaa.ErrExitTimeout)

	b.write("open", "")
	if info := b.wait(id); !info.Succeeded() {
		t.Errorf("the job ended as %+v", info)
	}
}
