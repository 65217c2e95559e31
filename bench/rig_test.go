package main

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/testbed"
)

// slots is how many tasks run at once, under gw and under what it is compared with.
const slots = 8

// A configuration is a rig's config.yaml.
type configuration struct {
	Sites  []site  `json:"sites"`
	Policy *policy `json:"policy,omitempty"`
}

type policy struct {
	Learning bool `json:"learning"`
}

// A site is an entry of a rig's configuration.
type site struct {
	Name          string   `json:"name"`
	Driver        string   `json:"driver,omitempty"`
	Env           []string `json:"env,omitempty"`
	Slots         int      `json:"slots,omitempty"`
	SSH           string   `json:"ssh,omitempty"`
	SSHOptions    []string `json:"ssh_options,omitempty"`
	Workdir       string   `json:"workdir,omitempty"`
	SharedPaths   []string `json:"shared_paths,omitempty"`
	SubmitOptions []string `json:"submit_options,omitempty"`
	Pilots        pilots   `json:"pilots,omitzero"`
}

// pilots are those that a site is to be sent.
type pilots struct {
	Max    int    `json:"max"`
	Cores  int    `json:"cores"`
	Listen string `json:"listen,omitempty"`
}

var local = site{Name: "local", Slots: slots}

// A rig is a daemon of its own, with everything but its site at the default.
type rig struct {
	*bench
	binary, home string
	// dir is where commands run.
	dir string
	api *client.Client
	// user runs the commands of a shared daemon.
	user *testbed.Account
}

// newRig returns a rig that has run one job, so that its daemon and agent are up.
func (b *bench) newRig(s site) *rig {
	r := b.configure(s)
	b.Cleanup(r.stop)
	r.gw("submit", "--wait", "--", "true")
	return r
}

// newSharedRig does the same for a shared daemon, which its api calls as root.
func (b *bench) newSharedRig(s site, user *testbed.Account) *rig {
	r := b.configure(s)
	r.binary, r.user = testbed.Install(b, r.binary), user
	r.changeDir()
	daemon := exec.CommandContext(context.Background(), r.binary, "daemon", "--shared")
	daemon.Env, daemon.Stderr = append(os.Environ(), "GW_HOME="+r.home, "HOME="+r.home), os.Stderr
	b.must(daemon.Start())
	b.Cleanup(func() {
		r.stop()
		b.must(daemon.Wait())
	})
	testbed.Eventually(b, "the daemon answers", func() bool {
		_, err := r.api.Status(b.Context())
		return err == nil
	})
	r.gw("submit", "--wait", "--", "true")
	return r
}

func (b *bench) configure(s site) *rig { return b.configureAll(configuration{Sites: []site{s}}) }

func (b *bench) configureAll(c configuration) *rig {
	binary, err := filepath.Abs(*gwFlag)
	b.must(err)
	r := &rig{bench: b, binary: binary, home: b.scratch(), dir: b.scratch()}
	config, err := json.Marshal(c) // JSON is YAML
	b.must(err)
	b.must(os.WriteFile(home.Dir(r.home).Config(), config, 0o600))
	r.api, err = client.New(client.Options{Home: r.home})
	b.must(err)
	return r
}

func (r *rig) stop() {
	defer r.api.Close()
	if err := r.api.Stop(context.Background()); err != nil {
		r.Error(err)
	}
}

// changeDir has commands run in a fresh directory.
func (r *rig) changeDir() {
	r.dir = r.scratch()
	if r.user != nil {
		r.must(os.Chown(r.dir, r.user.UID, r.user.GID))
	}
}

// scratch returns a directory whose removal, unlike that of TempDir, outlasts an
// agent that is still leaving.
func (b *bench) scratch() string {
	dir, err := os.MkdirTemp("", "rig")
	b.must(err)
	b.Cleanup(func() {
		testbed.Eventually(b, dir+" is removed", func() bool { return os.RemoveAll(dir) == nil })
	})
	return dir
}

// gw runs a command, which must succeed, and returns its time from start to exit.
func (r *rig) gw(args ...string) time.Duration {
	r.Helper()
	return r.run(r.command(args...))
}

func (r *rig) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.Context(), r.binary, args...)
	cmd.Dir, cmd.Env = r.dir, append(os.Environ(), "GW_HOME="+r.home, "HOME="+r.home)
	if r.user != nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: r.user.Credential()}
	}
	return cmd
}

func (r *rig) status() client.Status {
	status, err := r.api.Status(r.Context())
	r.must(err)
	return status
}

// trivial asks for /bin/true, in place and with its output discarded.
func (r *rig) trivial() client.Request {
	return client.Request{Home: r.dir, Template: client.Template{Command: []string{"/bin/true"}, Workdir: r.dir, StdoutFile: new(""), StderrFile: new("")}}
}

func (r *rig) submit(request client.Request) client.Receipt {
	receipt, err := r.api.Submit(r.Context(), request)
	r.must(err)
	return receipt
}

func (r *rig) control(action client.Action, s client.Selection) {
	_, err := r.api.Control(r.Context(), client.Control{Action: action, Selection: s})
	r.must(err)
}

func (r *rig) wait(s client.Selection) client.Tally {
	progress, err := r.api.Wait(r.Context(), client.Wait{Selection: s}, nil)
	r.must(err)
	return progress.Tally
}

// latest returns the newest submission.
func (r *rig) latest() client.Submission {
	for s, err := range r.api.Submissions(r.Context(), client.Selection{}, 1) {
		r.must(err)
		return s
	}
	r.Fatal("the daemon lists no submission")
	return client.Submission{}
}

// expect fails unless a count is as it would be had all the work been done.
func (b *bench) expect(what string, got, want int) {
	b.Helper()
	if got != want {
		b.Fatalf("%s: got %d, want %d", what, got, want)
	}
}
