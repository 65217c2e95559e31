package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/client"
)

// The source is slow to answer the second daemon, which must not meanwhile reach the
// host by the rule that it had before.
func TestRestartAppliesTheNewRuleToAHostWithJobs(t *testing.T) {
	t.Parallel()
	box, u := sshSite(t, "box", 1), newUser(t)
	u.write(u.path("list.sh"), "echo HOSTNAME=target")
	configure := func(manual bool) {
		u.write(filepath.Join(u.state, "config.yaml"), fmt.Sprintf(
			"sites: []\nsources: [{command: [sh, %s], timeout: 2s}]\nrules: [{driver: ssh, manual_login: %t, ssh_options: [%s], workdir: %s}]\n",
			u.path("list.sh"), manual, strings.Join(box.SSHOptions, ", "), u.path("work")))
	}
	configure(false)
	id := u.sh(u.gate())
	u.awaitState(id, client.Running)
	u.gw("daemon", "stop")
	before := box.login.Visits()

	configure(true)
	u.write(u.path("list.sh"), "exec sleep 600")
	u.awaitHost("target", client.HostNeedsLogin)
	if after := box.login.Visits(); after != before {
		t.Errorf("the server had seen %+v, and now %+v", before, after)
	}

	configure(false)
	u.gw("reload")
	u.openGate()
	u.awaitState(id, client.Done)
}
