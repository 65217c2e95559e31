package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/manual"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/internal/words"
)

func TestManualRuns(t *testing.T) {
	t.Parallel()
	for path, clusters := range map[string][]string{
		"README.md":               {"login.example.org"},
		"docs/getting-started.md": {"login1.example.org", "login2.example.org"},
	} {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			page, err := manual.Read(os.DirFS(".."), path)
			must(t, err)
			r, steps := newReader(t, clusters...), 0
			for _, block := range page.Blocks {
				for _, step := range block.Steps() {
					must(t, r.follow(step))
					steps++
				}
			}
			if steps == 0 {
				t.Error("the page has no commands")
			}
		})
	}
}

func TestManualThatIsWrongFails(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	for _, step := range []manual.Step{
		{Script: "echo hello", Output: []string{"goodbye"}},
		{Script: "false\ntrue"},
		{Script: "true", Status: 1},
		{Script: "true", Output: []string{"ready"}, Endless: true},
	} {
		if r.follow(step) == nil {
			t.Errorf("%+v passes", step)
		}
	}
}

// A reader is a new user who types what the manual says, beginning in a clone.
type reader struct{ *user }

// goStandIn spares the manual's first command a second build. The binary under test
// is made by the same one.
const goStandIn = `#!/bin/sh
[ "$CGO_ENABLED $*" = "0 build -o bin/gw ./cmd/gw" ] && mkdir -p bin && ln -s "$GW" bin/gw
`

// newReader gives each of the hosts a real sshd, and a Slurm cluster behind that.
func newReader(t *testing.T, hosts ...string) reader {
	t.Helper()
	var sshConfig string
	for i, name := range hosts {
		login := testbed.SSH(t)
		there := &user{t: t, root: login.Home, dir: login.Home}
		// The manual may leave pilots idle. The cluster's end, which comes first, cancels those.
		t.Cleanup(func() {
			testbed.Eventually(t, "no agent is left at "+name, func() bool {
				agents := there.processes("agent")
				for _, agent := range agents {
					_ = agent.Kill() // it may just have left
				}
				return len(agents) == 0
			})
		})
		cluster := testbed.Slurm(t, fmt.Sprint("cluster", i))
		there.write(".profile", "export "+strings.Join(cluster.Env, " ")+"\n")
		sshConfig += login.Alias(name)
	}
	u := newUser(t)
	u.state = u.path(".gw")
	tools := filepath.Join(u.root, "tools")
	u.write(filepath.Join(tools, "go"), goStandIn)
	if ssh, err := exec.LookPath("ssh"); err == nil {
		// ssh would look for its configuration in the account's home, not in $HOME.
		u.write(".ssh/config", sshConfig)
		u.write(filepath.Join(tools, "ssh"), fmt.Sprintf("#!/bin/sh\nexec %s -F %s \"$@\"\n", ssh, words.Quote(u.path(".ssh/config"))))
	}
	u.env = []string{"PATH=" + tools + ":" + os.Getenv("PATH"), "TMPDIR=" + u.root}
	must(t, os.Mkdir(u.path("gridwright"), 0o700))
	u.write(".session", "cd gridwright\n")
	return reader{u}
}

// prelude goes before each step. It carries the directory and the exported variables
// from one to the next, as if all were typed at one prompt.
const prelude = `. ~/.session
trap '{ export -p; printf "cd %q\n" "$PWD"; } > ~/.session' EXIT
set -eo pipefail
`

// follow runs a step, and returns an error unless it goes as the page shows.
func (r reader) follow(step manual.Step) error {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	screen, err := os.Create(filepath.Join(r.root, "screen"))
	must(r.t, err)
	defer screen.Close()
	shell := r.command(ctx, "bash", "-c", prelude+step.Script)
	shell.Stdout, shell.Stderr = screen, screen
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(r.t, shell.Start())
	ended := make(chan struct{})
	go func() {
		_ = shell.Wait() // its status is read below
		close(ended)
	}()
	if step.Endless {
		err = interrupt(shell, ended, func() bool { return step.Check(r.read(screen.Name())) == nil })
	}
	<-ended
	if status := shell.ProcessState.ExitCode(); !step.Endless && status != step.Status {
		err = fmt.Errorf("exit status %d, want %d", status, step.Status)
	}
	output := r.read(screen.Name())
	r.t.Logf("$ %s%s", step.Script, output)
	if err = errors.Join(err, step.Check(output)); err != nil {
		return fmt.Errorf("%s: %w", step.Place, err)
	}
	return nil
}

// interrupt types Ctrl-C once a command has shown what it should, and is still there.
func interrupt(shell *exec.Cmd, ended <-chan struct{}, shown func() bool) error {
	for seen := false; ; seen = shown() {
		select {
		case <-ended:
			return errors.New("it has ended by itself")
		case <-time.After(100 * time.Millisecond):
			if seen {
				return syscall.Kill(-shell.Process.Pid, syscall.SIGINT)
			}
		}
	}
}
