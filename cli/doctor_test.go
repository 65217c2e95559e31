package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/host"
)

// soundSymptoms are of a personal daemon with one site over ssh, at which nothing is amiss.
func soundSymptoms() symptoms {
	disk := func(dir string) client.Disk {
		return client.Disk{Dir: dir, Kind: "xfs", FreeBytes: new(uint64(1 << 40)), FreeInodes: new(uint64(1 << 20)), Clock: &client.Skew{}}
	}
	return symptoms{
		now: time.Unix(1e9, 0), version: "v1.1.0", uid: 1000, dir: "/my state",
		files:  homeFiles{mode: fs.ModeDir | 0o700, storeMode: fs.ModeDir | 0o700, owner: 1000},
		status: &client.Status{Node: "login1", Home: "/my state", Version: "v1.1.0"},
		vitals: &client.Vitals{Disk: disk("/my state/store"), NeededBytes: 48 << 20, Config: &client.ConfigState{}},
		clock:  &client.Skew{},
		hosts:  []client.Host{{Name: "box", Driver: "slurm", State: client.HostUp, Queues: []client.Queue{{Name: "q", Slots: 4}}}},
		siteVitals: client.SiteVitals{
			Hosts:    []client.HostVitals{{Name: "box", SSH: []string{"-J", "gate", "me@box"}, Disk: new(disk("/a b")), Clock: &client.Skew{}}},
			SSHAgent: &client.SSHAgent{},
		},
	}
}

func TestDiagnose(t *testing.T) {
	absent := func(s *symptoms, why error) {
		s.status, s.statusErr, s.healthErr, s.clock, s.hosts = nil, why, why, nil, nil
	}
	stop := func(s *symptoms) { absent(s, client.ErrNoDaemon) }
	share := func(s *symptoms) { stop(s); s.files.shared, s.files.owner = true, 0 }
	down := func(s *symptoms, state client.HostState, step host.Step, said string) {
		s.hosts[0].State, s.hosts[0].Step, s.hosts[0].Error = state, string(step), said
		s.siteVitals.Hosts[0].Disk = nil
	}
	const refusal = "me@box: Permission denied (publickey)."
	for _, c := range []struct {
		// want is the verdict, the check and any site of a finding, and says is in its detail.
		want, says, command string
		spoil               func(*symptoms)
	}{
		{"ok daemon", "the next command starts one", "", stop},
		{"skipped site", "only a daemon", "gw host && gw doctor", stop},
		{"warning daemon", "was killed", "gw host", func(s *symptoms) { stop(s); s.files.killed = true }},
		{"warning daemon", "gwd.stderr: panic: x", "gw host", func(s *symptoms) { stop(s); s.files.lastWords = "panic: x\ngoroutine 1" }},
		{"fault daemon", "runs on login2", "ssh login2", func(s *symptoms) { stop(s); s.files.elsewhere = &home.ElsewhereError{Node: "login2"} }},
		{"fault daemon", "another process holds", "fuser -v '/my state/gwd.lock'", func(s *symptoms) { stop(s); s.files.locked = true }},
		{"warning daemon", "left 196 unfinished jobs", "gw host", func(s *symptoms) { stop(s); s.files.left = 196 }},
		{"skipped site", "only a daemon", "gw host && gw doctor box", func(s *symptoms) { stop(s); s.chosen = []string{"box"} }},
		{"fault config", "bad", "gw doctor", func(s *symptoms) { stop(s); s.vitals.Config.Error = "bad" }},
		{"skipped daemon", "none can start", "", func(s *symptoms) { stop(s); s.vitals.Config.Error = "bad" }},
		{"fault daemon", "disk may hang", "tail '/my state/gwd.log'", func(s *symptoms) { absent(s, errUnanswered); s.healthErr = errors.New("its disk may hang") }},
		{"fault daemon", "work is paused", "df -h '/my state'", func(s *symptoms) { s.healthErr = &client.Error{Code: client.Unavailable, Message: "work is paused"} }},
		{"fault daemon", "no daemon", "sudo env 'GW_HOME=/my state' gw doctor", share},
		{"fault daemon", "no daemon", "env 'GW_HOME=/my state' gw daemon --shared", func(s *symptoms) { share(s); s.uid = 0 }},
		{"fault daemon", "no daemon", "printenv GW_SERVER GW_CA_FILE", func(s *symptoms) { stop(s); s.dir = "" }},
		{"fault daemon", "expired", "gw token create", func(s *symptoms) { absent(s, &client.Error{Code: client.Unauthorized, Message: "expired"}); s.dir = "" }},

		{"warning version", "the daemon v1.0.0", "gw daemon stop && gw host", func(s *symptoms) { s.status.Version = "v1.0.0" }},
		{"warning version", "an older one", "gw version", func(s *symptoms) { s.status.Version, s.status.Shared = "", true }},
		{"fault config", "config.yaml:3", "gw reload", func(s *symptoms) { s.vitals.Config.Error = "config.yaml:3: bad" }},
		{"warning config", "has changed", "gw reload", func(s *symptoms) { s.vitals.Config.Changed = true }},
		{"warning config", "no such group", "gw reload", func(s *symptoms) { s.status.Warnings = []string{"no such group"} }},
		{"skipped config", "only an administrator", "", func(s *symptoms) { s.vitals.Config = nil }},
		{"skipped space", "404", "", func(s *symptoms) { s.vitals, s.vitalsErr = nil, errors.New("404") }},

		{"fault rights", "belongs to user 7", "export GW_HOME=~/.gw-own", func(s *symptoms) { s.files.owner = 7 }},
		{"fault rights", "mode 500", "chmod u+rwx '/my state'", func(s *symptoms) { s.files.mode = fs.ModeDir | 0o500 }},
		{"fault rights", "take over", "ls -lad '/my state' '/my state/shared' '/my state/config.yaml'", func(s *symptoms) { s.files.exposure = errors.New("take over") }},
		{"warning rights", "others can write", "chmod go-w '/my state'", func(s *symptoms) { s.files.mode |= 0o020 }},
		{"warning rights", "look into", "chmod 'go=' '/my state/store'", func(s *symptoms) { s.files.mode |= 0o055; s.files.storeMode |= 0o055 }},
		{"ok rights", "only its owner", "", func(s *symptoms) { s.files.storeMode |= 0o055 }},
		{"skipped rights", "daemon's machine", "", func(s *symptoms) { s.dir = "" }},

		{"fault space", "not answered for 5s", "mount", func(s *symptoms) { s.files = homeFiles{hangs: true} }},
		{"fault space", "not answered for 5s", "mount", func(s *symptoms) { s.vitals.Disk.Hangs = true }},
		{"fault space", "work needs 48 MiB", "df -h '/my state/store'", func(s *symptoms) { *s.vitals.Disk.FreeBytes = 48<<20 - 1 }},
		{"warning space", "48 MiB and", "df -h '/my state/store'", func(s *symptoms) { *s.vitals.Disk.FreeBytes = 48 << 20 }},
		{"warning space", "999 inodes", "df -i '/my state/store'", func(s *symptoms) { *s.vitals.Disk.FreeInodes = 999 }},
		{"fault space", "no inodes", `ssh login1 df -i ''\''/my state/store'\'''`, func(s *symptoms) { s.dir, *s.vitals.Disk.FreeInodes = "", 0 }},
		{"fault space", "quota", "quota -v", func(s *symptoms) { s.vitals.Disk.Error = "disk quota exceeded" }},
		{"fault space", "read-only", "ls -ld '/my state/store'", func(s *symptoms) { s.vitals.Disk.Error = "read-only file system" }},
		{"ok space", "can be written", "", func(s *symptoms) { s.vitals.Disk.FreeBytes, s.vitals.Disk.FreeInodes = nil, nil }},
		{"warning filesystem", "nfs is on the network", "df -hl", func(s *symptoms) { s.vitals.Disk.Kind = "nfs" }},
		{"warning filesystem", "tmpfs is in memory", "gw admin backup ~/gw.backup", func(s *symptoms) { s.vitals.Disk.Kind = "tmpfs" }},
		{"fault filesystem", "lustre has no locks", "df -hl", func(s *symptoms) { s.vitals.Disk.Kind, s.vitals.Disk.Lacks = "lustre", "locks" }},
		{"fault filesystem", "xfs has no maps", "df -hl", func(s *symptoms) { s.vitals.Disk.Lacks = "maps" }},
		{"fault store", "checksum", "gw admin check", func(s *symptoms) { s.files.damaged, s.files.storeErr = true, errors.New("checksum") }},

		{"warning clock", "is 11s behind this machine's", "ssh login1 timedatectl", func(s *symptoms) { s.dir, s.clock.Seconds = "", -11 }},
		{"fault clock box", "is 6m ahead of the daemon's", "ssh -J gate me@box timedatectl", func(s *symptoms) { s.siteVitals.Hosts[0].Clock.Seconds = 360 }},
		{"ok clock box", "within 18s", "", func(s *symptoms) { *s.siteVitals.Hosts[0].Clock = client.Skew{Seconds: 14, MarginSeconds: 4} }},
		{"ok file-clock", "within 1s", "", func(s *symptoms) { s.vitals.Disk.Kind = "nfs" }},
		{"warning file-clock", "1m behind", "timedatectl", func(s *symptoms) { s.vitals.Disk.Clock.Seconds = -60 }},

		{"fault site", "cannot be listed", "gw host", func(s *symptoms) { s.hostsErr = errUnanswered }},
		{"skipped site", "cannot be measured", "", func(s *symptoms) { s.sitesErr = errUnanswered }},
		{"fault site", "bob may not run jobs", "gw user", func(s *symptoms) {
			s.status.Admin, s.sitesErr = false, &client.Error{Code: client.Denied, Message: "bob may not run jobs here"}
		}},
		{"skipped site", "do not run as root", "", func(s *symptoms) {
			s.status.Admin, s.sitesErr = true, &client.Error{Code: client.Denied, Message: "jobs do not run as root"}
		}},
		{"warning source", "timeout", "gw reload", func(s *symptoms) { s.sources = []client.Source{{Name: "bdii", Error: "timeout"}} }},
		{"fault site box", "Permission denied", "ssh -J gate me@box true && gw site check box", func(s *symptoms) { down(s, client.HostDown, host.StepConnect, refusal) }},
		{"fault site box", "a program of its own", "gw site check box", func(s *symptoms) { down(s, client.HostDown, host.StepInstall, "needs a program of its own") }},
		{"fault site box", "needs login", "gw site login box", func(s *symptoms) { down(s, client.HostNeedsLogin, host.StepLogin, "") }},
		{"warning site box", "not answered yet", "gw site check box", func(s *symptoms) { down(s, client.HostConnecting, "", "") }},
		{"warning site box", "banned: a node failed", "gw site check box", func(s *symptoms) { down(s, client.HostBanned, "", "a node failed") }},
		{"warning site box", "full: limit", "gw host box", func(s *symptoms) { down(s, client.HostFull, "", "limit") }},
		{"warning site box", "drained", "gw site resume box", func(s *symptoms) { down(s, client.HostDrained, "", "") }},
		{"skipped site box", "priority is 0", "", func(s *symptoms) { down(s, client.HostUnreachable, "", "its priority is 0") }},
		{"skipped site box", "no user's drivers", "", func(s *symptoms) { down(s, client.HostIdle, "", "") }},
		{"warning site box", "no queue", "gw host box", func(s *symptoms) { s.hosts[0].Queues[0].Denied = "not your VO" }},
		{"warning site box", "no queue", "gw host box", func(s *symptoms) {
			s.hosts[0].Queues[0].Attributes = map[string]client.Value{host.QueueStatus: {IsText: true, Text: "drain"}}
		}},
		{"warning site box", "was up, but silent", "gw site check box", func(s *symptoms) {
			s.siteVitals.Hosts[0] = client.HostVitals{Name: "box", Silent: true, Error: "silent"}
		}},
		{"skipped space box", "older", "", func(s *symptoms) { s.siteVitals.Hosts[0] = client.HostVitals{Name: "box", Error: "older"} }},
		{"warning pilots box", "refused", "gw site check box", func(s *symptoms) { s.hosts[0].Pilots = &client.HostPilots{Trouble: "refused"} }},
		{"fault space box", "0 B", `ssh -J gate me@box df -h ''\''/a b'\'''`, func(s *symptoms) { *s.siteVitals.Hosts[0].Disk.FreeBytes = 0 }},

		{"fault credential", "for box: expired", "htgettoken", func(s *symptoms) {
			down(s, client.HostPaused, host.StepCredential, "expired; renew it with htgettoken")
		}},
		{"warning credential", "set a new one", "gw doctor", func(s *symptoms) { s.hosts[0].Credential = &client.Credential{Warning: "set a new one"} }},
		{"ok credential", "good for 3h", "", func(s *symptoms) {
			s.hosts[0].Credential = &client.Credential{ExpiresAt: new(s.now.Add(3 * time.Hour))}
		}},
		{"ok ssh-agent", "2 keys", "", func(s *symptoms) { s.siteVitals.SSHAgent.Keys = 2 }},
		{"warning ssh-agent", "knows of none", `eval "$(ssh-agent)" && ssh-add && gw site check box`, func(s *symptoms) { down(s, client.HostDown, host.StepConnect, refusal) }},
		{"warning ssh-agent", "holds no key", "ssh-add && gw site check box", func(s *symptoms) {
			down(s, client.HostDown, host.StepConnect, refusal)
			s.siteVitals.SSHAgent.Socket = "/agent"
		}},
	} {
		s := soundSymptoms()
		c.spoil(&s)
		var all []string
		found := false
		for _, f := range s.diagnose().Checks {
			head := strings.TrimSpace(fmt.Sprint(f.Verdict, " ", f.Check, " ", f.Site))
			all = append(all, head+": "+f.Detail+" | "+f.Command)
			found = found || head == c.want && strings.Contains(f.Detail, c.says) && f.Command == c.command
			if (f.Verdict == sevFault || f.Verdict == sevWarning) && (f.Advice == "" || f.Command == "") {
				t.Errorf("%+v has no next step", f)
			}
		}
		if !found {
			t.Errorf("want %s: %s | %s, in\n%s", c.want, c.says, c.command, strings.Join(all, "\n"))
		}
	}
}

func TestSoundSymptomsAreAllOK(t *testing.T) {
	if d := soundSymptoms().diagnose(); d.OK != len(d.Checks) || d.OK != 9 {
		t.Errorf("got %+v", d)
	}
}
