package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/internal/vitals"
)

// No namespace has a time of day of its own. So this program's clock is ten minutes slow
// as the agent of a site named tardy, or as a command with $TARDY set.
func init() {
	if os.Getenv("TARDY") != "" || len(os.Args) > 2 && os.Args[1] == "agent" && filepath.Base(os.Args[len(os.Args)-1]) == "tardy" {
		vitals.Now = func() time.Time { return time.Now().Add(-10 * time.Minute) }
	}
}

// A sickbay has what one script can break.
type sickbay struct {
	disk *testbed.Disk
	ssh  *testbed.SSHHost
	lock *flock.Flock
}

// TestDoctorFindsRealFaults runs scripts with a disk of their own at $DISK, an SSH host
// that the YAML in $BOX leads to, and a port and certificate for the daemon.
func TestDoctorFindsRealFaults(t *testing.T) {
	t.Parallel()
	ca := testbed.NewAuthority(t)
	bayOf := func(ts *testscript.TestScript) *sickbay { return ts.Value(sickbay{}).(*sickbay) }
	beds := map[string]*sickbay{"store": {}, "sites": {ssh: testbed.SSH(t)}, "grid": {}, "remote": {}}
	disks, listener := t.TempDir(), testbed.TLS(t)
	for name, bay := range beds {
		bay.disk = testbed.NewDisk(t, filepath.Join(disks, name))
	}
	// A real disk that other tests keep busy may be so slow as to count as one that hangs.
	testbed.NewDisk(t, filepath.Join(disks, "work"))
	testscript.Run(t, testscript.Params{
		Dir:         "testdata/doctor",
		WorkdirRoot: filepath.Join(disks, "work"),
		Setup: func(env *testscript.Env) error {
			name := strings.TrimPrefix(filepath.Base(env.WorkDir), "script-")
			bay := beds[name]
			env.Values[sickbay{}] = bay
			env.Vars = append(env.Vars, "DISK="+filepath.Join(disks, name),
				"LISTEN="+listener.Address, "CERT="+listener.Certificate, "KEY="+listener.Key,
				"X509_CERT_DIR="+ca.CertDir, "X509_USER_PROXY="+env.WorkDir+"/proxy", "BEARER_TOKEN_FILE="+env.WorkDir+"/token")
			if h := bay.ssh; h != nil {
				env.Setenv("BOX", fmt.Sprintf("driver: ssh, slots: 1, ssh: %q, ssh_options: [%q, %q]", h.Destination, h.Options[0], h.Options[1]))
			}
			return setUp(t, env)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "eventually": eventually, "json": checkJSON, "signal": signalDaemon,
			// configure FILE makes it config.yaml, with its variables replaced.
			"configure": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.MkdirAll(ts.Getenv("GW_HOME"), 0o700))
				ts.Check(os.WriteFile(ts.Getenv("GW_HOME")+"/config.yaml", []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
			},
			// disk MiB|no-inodes|free
			"disk": func(ts *testscript.TestScript, _ bool, args []string) {
				switch left, err := strconv.ParseUint(args[0], 10, 32); {
				case err == nil:
					bayOf(ts).disk.Leave(left << 20)
				case args[0] == "no-inodes":
					bayOf(ts).disk.UseUpInodes()
				default:
					bayOf(ts).disk.Free()
				}
			},
			// lock FILE, and ! lock to let go
			"lock": func(ts *testscript.TestScript, release bool, args []string) {
				if release {
					ts.Check(bayOf(ts).lock.Close())
					return
				}
				bayOf(ts).lock = flock.New(args[0])
				ts.Check(bayOf(ts).lock.Lock())
			},
			"stop-sshd":  func(ts *testscript.TestScript, _ bool, _ []string) { bayOf(ts).ssh.Stop() },
			"start-sshd": func(ts *testscript.TestScript, _ bool, _ []string) { bayOf(ts).ssh.Start() },
			// proxy LIFETIME
			"proxy": func(ts *testscript.TestScript, _ bool, args []string) {
				lifetime, err := time.ParseDuration(args[0])
				ts.Check(err)
				ca.User.WriteProxy(ts.MkAbs("proxy"), lifetime)
			},
		},
	})
}
