package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/client"
)

// discoverAt configures hosts that a source lists, and a rule that leads them all to
// ssh with box's options. Without ssh there is no rule.
func (u *user) discoverAt(box *site, ssh string, hosts ...string) {
	u.t.Helper()
	text := fmt.Sprintf("sites: []\nsources:\n  - command: [printf, 'HOSTNAME=\"%%s\"\\n', %s]\n", strings.Join(hosts, ", "))
	if ssh != "" {
		text += fmt.Sprintf("rules:\n  - {driver: ssh, ssh: %s, ssh_options: [%s], workdir: %s}\n", ssh, strings.Join(box.SSHOptions, ", "), u.path("work"))
	}
	u.write(filepath.Join(u.state, "config.yaml"), text)
}

func TestLoginGoesWhereTheJobsAre(t *testing.T) {
	t.Parallel()
	for name, ssh := range map[string]string{"no rule": "", "another destination": "nobody@target"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			box, u := askingSite(t), newUser(t)
			u.discoverAt(box, box.SSH, "h")
			u.awaitHost("h", client.HostNeedsLogin)
			u.logIn("h", 1)
			id := u.sh(u.gate())
			u.awaitState(id, client.Running)
			u.discoverAt(box, ssh, "h")
			u.gw("reload")
			u.gw("site", "logout", "h")
			u.awaitHost("h", client.HostNeedsLogin)
			wantWords(t, u.gw("why", id), "gw site login h")
			wantVisits(t, box, 4, 0)

			u.typeLogin("h", rightAnswer) // its status is 1 while an edit waits
			wantVisits(t, box, 6, 0)
			u.openGate()
			u.gw("wait", id)
			if history := u.gw("history", id); strings.Contains(history, "lost") {
				t.Errorf("the job was lost:\n%s", history)
			}
		})
	}
}

func TestHostsOfOneAccountAreRefusedOnce(t *testing.T) {
	t.Parallel()
	box, u := askingSite(t), newUser(t)
	hosts := strings.Fields("a b c d e f g h")
	for range 2 {
		u.discoverAt(box, box.SSH, hosts...)
		for _, name := range hosts {
			u.awaitHost(name, client.HostNeedsLogin)
		}
		wantVisits(t, box, 2, 0)
		u.killDaemon()
		hosts = []string{"later"}
	}
}

func TestCheckGivesAnAccountBackToItsKey(t *testing.T) {
	t.Parallel()
	box := sshSite(t, "box", 1)
	box.ManualLogin = true
	u := newUser(t, box)
	u.logIn("box", 0)
	u.gw("site", "logout", "box")
	u.discoverAt(box, box.SSH, "a", "b")
	u.gw("reload")
	u.awaitHost("a", client.HostNeedsLogin)
	u.awaitHost("b", client.HostNeedsLogin)
	u.gw("site", "check", "a")
	u.awaitHost("b", client.HostUp)
}
