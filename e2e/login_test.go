package e2e

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
)

// A screen holds what a program has shown so far.
type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// typeLogin runs gw site login in a terminal of its own, types at each prompt, and
// closes the terminal when the command has ended.
func (u *user) typeLogin(name string, keys ...string) result {
	u.t.Helper()
	ctx, cancel := context.WithTimeout(u.t.Context(), time.Minute)
	defer cancel()
	cmd := u.command(ctx, binary(), "site", "login", name)
	terminal, err := pty.Start(cmd)
	must(u.t, err)
	defer terminal.Close()
	var shown screen
	read := make(chan struct{})
	go func() {
		defer close(read)
		_, _ = io.Copy(&shown, terminal) // a terminal that nobody holds ends with an error
	}()
	for i, typed := range keys {
		testbed.Eventually(u.t, "ssh asks", func() bool { return strings.Count(shown.String(), "Password:") > i })
		fmt.Fprint(terminal, typed)
	}
	_ = cmd.Wait() // the status tells
	if cmd.ProcessState.ExitCode() == 1 {
		<-read
	}
	return result{stdout: shown.String(), status: cmd.ProcessState.ExitCode()}
}

const rightAnswer = testbed.Answer + "\n"

// logIn logs in, at that many prompts, until the test ends.
func (u *user) logIn(name string, prompts int) {
	u.t.Helper()
	u.t.Cleanup(func() {
		u.try("site", "logout", name)
		killAll(u.processes("agent")) // they would wait a minute for the daemon
	})
	if r := u.typeLogin(name, slices.Repeat([]string{rightAnswer}, prompts)...); r.status != 0 {
		u.t.Fatalf("gw site login: %+v", r)
	}
}

// runAlone runs gw as cron would, with no terminal.
func (u *user) runAlone(variable string, args ...string) result {
	return u.run("setsid", append([]string{"--wait", "env", variable, binary()}, args...)...)
}

func (u *user) awaitHost(name string, state client.HostState) {
	u.t.Helper()
	testbed.Eventually(u.t, fmt.Sprintf("%s is %s", name, state), func() bool { return u.host(name).State == state })
}

// provoke does all that has the daemon try a site that is down. The site box must
// still need a login.
func (u *user) provoke() {
	u.t.Helper()
	const name = "box"
	u.gw("reload")
	u.awaitHost(name, client.HostNeedsLogin)
	u.killDaemon()
	u.awaitHost(name, client.HostNeedsLogin)
	u.runAlone("SSH_AUTH_SOCK="+u.path("agent"), "reload")
	u.awaitHost(name, client.HostNeedsLogin)
}

func wantVisits(t *testing.T, s *site, connections, wrongAnswers int) {
	t.Helper()
	if got, want := s.login.Visits(), (testbed.Visits{Connections: connections, WrongAnswers: wrongAnswers}); got != want {
		t.Fatalf("the servers have logged %+v, want %+v", got, want)
	}
}

func askingSite(t *testing.T) *site {
	t.Helper()
	box := sshSite(t, "box", 2)
	box.login.Ask()
	box.ManualLogin, box.Attributes = true, []string{"SPEED=1"}
	return box
}

func TestJobsWaitOutADroppedLogin(t *testing.T) {
	t.Parallel()
	box, witness := askingSite(t), sshSite(t, "witness", 1)
	witness.Attributes = []string{"SPEED=9"}
	u := newUser(t)
	u.migration = impatient
	u.configure(box, witness)
	u.provoke()
	wantWords(t, u.fails("site", "check", "box"), "step login", "gw site login box")
	wantVisits(t, box, 0, 0)

	u.logIn("box", 1)
	array := u.sweep(4, u.gate())
	doomed := u.sh(u.gate(), only("witness"))
	u.awaitStarts(2)
	u.awaitState(doomed, client.Running)
	box.login.Stop()
	box.login.Start()
	u.awaitHost("box", client.HostNeedsLogin)
	u.provoke()
	// A site that drops later, and needs no login, shows that lost_after has passed.
	u.awaitHost("witness", client.HostUp)
	witness.login.Stop()
	u.says("lost", "history", doomed)
	witness.login.Start()
	for _, args := range [][]string{{"host"}, {"why", "0"}, {"why", "3"}, {"ps", "0"}} {
		wantWords(t, u.gw(args...), "gw site login box")
	}
	var shown screen
	waiting := u.command(t.Context(), binary(), "wait", array)
	waiting.Stderr = &shown
	must(t, waiting.Start())
	testbed.Eventually(t, "gw wait tells of the login", func() bool { return strings.Contains(shown.String(), "gw site login box") })
	u.openGate()
	testbed.Eventually(t, "the running tasks have ended", func() bool { return u.ledger().ended >= 2 })
	wantVisits(t, box, 2, 0)

	u.logIn("box", 1)
	must(t, waiting.Wait())
	u.finishSweep(array, 4)
	u.gw("wait", doomed)
	wantVisits(t, box, 4, 0)
}

func TestOneLoginServesUntilLogout(t *testing.T) {
	t.Parallel()
	box := askingSite(t)
	box.login.AskAtJump()
	box.SSHOptions = append(box.SSHOptions, "-J", "jump", "-o", "ControlPath=none", "-o", "BatchMode=yes")
	u := newUser(t)
	u.state = filepath.Join(u.root, strings.Repeat("100% long ", 12))
	u.configure(box)
	u.logIn("box", 2)
	wantWords(t, u.runAlone("A=", "site", "login", "box").stderr, "Logged in already; box is up")

	for _, disturb := range []func(){
		func() { u.gw("daemon", "stop") },
		u.killDaemon,
		func() { box.Slots++; u.configure(box); u.gw("reload") },
		func() { u.gw("site", "check", "box") },
		func() { killAll(u.processes("agent")) },
	} {
		disturb()
		u.gw("wait", u.sh("true"))
	}

	u.gw("site", "logout", "box")
	if h := u.host("box"); h.State != client.HostNeedsLogin {
		t.Errorf("after a logout the site is %+v", h)
	}
	wantWords(t, u.try("site", "logout", "box").stderr, "not logged in")
	wantVisits(t, box, 2, 0)
	if r := u.run("grep", "-rlF", "--devices=skip", testbed.Answer, u.root); r.status != 1 {
		t.Errorf("a search for the answer gave %+v", r)
	}
}

func killAll(processes []*process.Process) {
	for _, p := range processes {
		_ = p.Kill() // one may have followed another
	}
}

func TestKilledLoginIsReplaced(t *testing.T) {
	t.Parallel()
	box := askingSite(t)
	u := newUser(t, box)
	u.logIn("box", 1)
	all, err := process.Processes()
	must(t, err)
	killAll(slices.DeleteFunc(all, func(p *process.Process) bool {
		dir, _ := p.Cwd()
		args, _ := p.CmdlineSlice()
		return !strings.HasPrefix(dir, u.state) || !slices.Contains(args, "-N")
	}))
	u.awaitHost("box", client.HostNeedsLogin)
	wantVisits(t, box, 2, 0)
	u.logIn("box", 1)
	u.gw("wait", u.sh("true"))
}

func TestRefusedKeyIsTriedOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ask         func(*testbed.SSHHost)
		connections int // of one try
	}{
		"at the site":      {(*testbed.SSHHost).Ask, 2},
		"at the jump host": {(*testbed.SSHHost).AskAtJump, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			box := sshSite(t, "box", 1)
			c.ask(box.login)
			u := newUser(t)
			u.gw("host")
			added := u.try("site", "add", "box", "--ssh="+box.SSH, "--workdir="+u.path("work"),
				"--ssh-option="+box.SSHOptions[0], "--ssh-option="+box.SSHOptions[1])
			wantWords(t, added.stderr, "gw site login box")
			u.provoke()
			wantVisits(t, box, c.connections, 0)

			wantWords(t, u.fails("site", "check", "box"), "step login", "gw site login box")
			u.provoke()
			wantVisits(t, box, 2*c.connections, 0)

			u.logIn("box", 1)
			u.gw("site", "check", "box")
			u.gw("site", "logout", "box")
			u.provoke()
			wantVisits(t, box, 2*c.connections+2, 0)
		})
	}
}

func TestCheckGivesASiteBackToItsKey(t *testing.T) {
	t.Parallel()
	box := sshSite(t, "box", 1)
	box.ManualLogin = true
	u := newUser(t, box)
	u.logIn("box", 0)
	u.gw("site", "logout", "box")
	box.ManualLogin = false
	u.configure(box)
	u.provoke()
	wantVisits(t, box, 2, 0)

	u.gw("site", "check", "box")
	u.killDaemon()
	u.awaitHost("box", client.HostUp)
	wantWords(t, u.runAlone("A=", "site", "login", "box").stderr, "No login is needed")
}

func TestRemovedSiteHandsInItsJobsAfterALogin(t *testing.T) {
	t.Parallel()
	u := newUser(t, askingSite(t), localSite("here", 1))
	u.logIn("box", 1)
	id := u.sh(u.gate()+"; echo $SITE", only("box"))
	u.awaitState(id, client.Running)
	u.gw("site", "remove", "--force", "box")
	u.gw("site", "logout", "box")
	u.killDaemon()
	u.says("gw site login box", "why", id)
	u.openGate()
	u.logIn("box", 1)
	u.gw("wait", id)
	if got := u.gw("logs", id); got != "box\n" {
		t.Errorf("the job printed %q", got)
	}
}

func TestLoginToADiscoveredHost(t *testing.T) {
	t.Parallel()
	box := askingSite(t)
	u := newUser(t)
	u.write(filepath.Join(u.state, "config.yaml"), fmt.Sprintf(`sources:
  - command: [printf, 'HOSTNAME="target"\nHOSTNAME="other"\n']
rules:
  - {hosts: target, driver: ssh, ssh: '${HOST}', ssh_options: [%s], manual_login: true, workdir: %s}
`, strings.Join(box.SSHOptions, ", "), u.path("work")))
	u.logIn("target", 1)
	u.gw("wait", u.sh("true", only("target")))
	wantWords(t, u.fails("site", "login", "other"), "other is unreachable")
	wantVisits(t, box, 2, 0)
}

func TestLoginsThatFail(t *testing.T) {
	t.Parallel()
	box := askingSite(t)
	box.Setup = "echo no such module >&2; false"
	u := newUser(t, box, localSite("here", 1))
	wantWords(t, u.fails("site", "login", "here"), "not reached by ssh")
	wantWords(t, u.fails("site", "login", "bix"), "did you mean box")
	wantWords(t, u.fails("site", "logout", "bix"), "did you mean box")
	wantWords(t, u.runAlone("SSH_ASKPASS=/no/such", "site", "login", "box").stderr, "no terminal", "SSH_ASKPASS")
	wantVisits(t, box, 0, 0)

	if r := u.typeLogin("box", "\x03"); r.status != 130 {
		t.Errorf("after Ctrl-C: %+v", r)
	}
	wantWords(t, u.typeLogin("box", "wrong\n").stdout, "Permission denied", "step login")
	wantVisits(t, box, 4, 1)

	u.write("askpass", "#!/bin/sh\necho "+testbed.Answer)
	r := u.runAlone("SSH_ASKPASS=./askpass", "site", "login", "box")
	if wantWords(t, r.stderr, "step setup", "no such module"); r.status != 1 {
		t.Errorf("with a set-up that fails: %+v", r)
	}
	u.gw("site", "remove", "box")
	if left, _ := filepath.Glob(filepath.Join(u.state, "logins", "*", "*.sock")); len(left) > 0 {
		t.Errorf("a removed site has left %q", left)
	}
}

func TestSiteAddWithManualLogin(t *testing.T) {
	t.Parallel()
	box := askingSite(t)
	u := newUser(t)
	added := u.try("site", "add", "box", "--manual-login", "--ssh="+box.SSH, "--ssh-option="+box.SSHOptions[0], "--ssh-option="+box.SSHOptions[1])
	wantWords(t, added.stderr, "gw site login box")
	u.awaitHost("box", client.HostNeedsLogin)
	wantVisits(t, box, 0, 0)
}
