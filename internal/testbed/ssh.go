package testbed

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// An SSHHost is an OpenSSH server that is reached through a jump host. It logs
// in the user who runs the tests and the accounts that it admits, and sees the same files.
type SSHHost struct {
	// Destination and Options are the arguments of ssh that reach the host.
	Destination string
	Options     []string
	// Home is $HOME after the tester's login. It starts out empty.
	Home string

	jump, target *sshd
}

// SSH starts an SSH host and its jump host, which stop when the test ends.
func SSH(t testing.TB) *SSHHost {
	t.Helper()
	return startSSH(t, Here)
}

func startSSH(t testing.TB, m Machine) *SSHHost {
	t.Helper()
	require(t, "sshd", "ssh", "ssh-keygen")
	if os.Getuid() == 0 {
		must(t, os.MkdirAll("/run/sshd", 0o755)) // the empty directory in which sshd confines itself
	}
	tester, err := user.Current()
	must(t, err)
	dir := OpenDir(t)
	allow(t, dir, tester.Username, newKey(t, filepath.Join(dir, tester.Username+".key")))
	writeFile(t, filepath.Join(dir, "known_hosts"), "* "+newKey(t, filepath.Join(dir, "host_key")))

	jump, target := &sshd{t: t, machine: Here, dir: dir, port: newPort()}, &sshd{t: t, machine: m, dir: dir, port: newPort()}
	writeFile(t, filepath.Join(dir, "sshd_config"), fmt.Sprintf(sshdConfig, dir, target.port, tester.Username))
	writeFile(t, filepath.Join(dir, "ssh_config"), fmt.Sprintf(sshConfig, dir, jump.port, target.port))
	home := filepath.Join(dir, "home")
	must(t, os.Mkdir(home, 0o700))
	for _, server := range []*sshd{jump, target} {
		server.start()
		t.Cleanup(server.stop)
	}
	return &SSHHost{Destination: "target", Options: []string{"-F", filepath.Join(dir, "ssh_config")}, Home: home, jump: jump, target: target}
}

// Alias returns lines for ssh's configuration by which the name leads straight to the host.
func (h *SSHHost) Alias(name string) string {
	return fmt.Sprintf("Host %s\n  Port %d\n", name, h.target.port) + fmt.Sprintf(sshSettings, h.target.dir)
}

// Admit gives the account a key that only it can read, with which it logs in as
// itself and as the others. Call it once for an account.
func (h *SSHHost) Admit(a *Account, others ...*Account) {
	t, dir := h.target.t, h.target.dir
	t.Helper()
	key := filepath.Join(dir, a.Name+".key")
	public := newKey(t, key)
	must(t, os.Chown(key, a.UID, a.GID))
	for _, as := range append(others, a) {
		allow(t, dir, as.Name, public)
	}
}

// newKey makes a key at path, and returns its public half.
func newKey(t testing.TB, path string) string {
	t.Helper()
	must(t, exec.CommandContext(t.Context(), "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path).Run())
	public, err := os.ReadFile(path + ".pub")
	must(t, err)
	return string(public)
}

// allow lets the holder of a key log in by the name.
func allow(t testing.TB, dir, name, public string) {
	t.Helper()
	path := filepath.Join(dir, name+".allowed")
	earlier, _ := os.ReadFile(path) // there is none at first
	writeFile(t, path, string(earlier)+public)
}

// Stop cuts the host's connections and refuses new ones, as a failed network
// would. What runs on the host is left alone.
func (h *SSHHost) Stop() { h.target.stop() }

// Start undoes Stop.
func (h *SSHHost) Start() { h.target.start() }

// Answer is what a server that asks wants typed.
const Answer = "open-sesame"

// Ask has the host ask for the [Answer], once the user's key has passed.
func (h *SSHHost) Ask() { h.target.ask() }

// AskAtJump has the jump host do so.
func (h *SSHHost) AskAtJump() { h.jump.ask() }

// Visits counts what the host and its jump host have logged.
type Visits struct{ Connections, WrongAnswers int }

// Visits returns the counts so far. A login makes a connection to each server.
func (h *SSHHost) Visits() Visits {
	log, _ := os.ReadFile(filepath.Join(h.target.dir, "sshd.log")) // there is none at first
	return Visits{strings.Count(string(log), "Connection from "), strings.Count(string(log), "Failed keyboard-interactive")}
}

// ownPAM hides the machine's PAM rules from the tests' mount namespace, behind some
// that know only the Answer.
var ownPAM = sync.OnceValue(func() error {
	const dir = "/etc/pam.d"
	if err := (mount{Dir: dir, Options: "size=64k"}).request(); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "sshd"), fmt.Appendf(nil, pamRules, find("grep"), Answer), 0o600)
})

const pamRules = `auth requisite pam_exec.so quiet expose_authtok %s -qxz %s
auth required pam_permit.so
account required pam_permit.so
session required pam_permit.so
`

var askingOptions = []string{
	"-oUsePAM=yes", "-oKbdInteractiveAuthentication=yes", "-oPermitRootLogin=yes",
	"-oAuthenticationMethods=publickey,keyboard-interactive",
}

const sshdConfig = `HostKey %[1]s/host_key
AuthorizedKeysFile %[1]s/%%u.allowed
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitRootLogin prohibit-password
PermitUserRC no
LogLevel VERBOSE
Subsystem sftp internal-sftp
PermitOpen 127.0.0.1:%[2]d
Match User %[3]s
  SetEnv HOME=%[1]s/home
`

const sshConfig = `Host jump
  Port %[2]d
Host target
  Port %[3]d
  ProxyJump jump
Host *
` + sshSettings

const sshSettings = `  HostName 127.0.0.1
  IdentityFile %[1]s/%%u.key
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile %[1]s/known_hosts
  StrictHostKeyChecking yes
  UpdateHostKeys no
  KexAlgorithms curve25519-sha256
`

// An sshd listens on a port and starts the real sshd for each connection, as
// inetd would. So it is ready at once, and can cut connections that are open.
type sshd struct {
	t testing.TB
	// machine runs sshd. The port is always one of the tests' own network.
	machine Machine
	dir     string
	port    int
	asks    atomic.Bool

	cancel  context.CancelFunc // nil while stopped
	serving sync.WaitGroup
}

func (s *sshd) ask() {
	must(s.t, ownPAM())
	s.asks.Store(true)
}

func (s *sshd) start() {
	if s.cancel != nil {
		return
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: s.port})
	must(s.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = func() {
		_ = listener.Close()
		cancel()
	}
	s.serving.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			s.serving.Go(func() { s.serve(ctx, conn) })
		}
	})
}

func (s *sshd) serve(ctx context.Context, conn *net.TCPConn) {
	defer conn.Close()
	socket, err := conn.File()
	if err != nil {
		s.t.Error(err)
		return
	}
	defer socket.Close()
	cmd := s.machine.command(ctx, "sshd", "-i", "-f", filepath.Join(s.dir, "sshd_config"), "-E", filepath.Join(s.dir, "sshd.log"))
	if s.asks.Load() {
		cmd.Args = append(cmd.Args, askingOptions...)
	}
	cmd.Stdin, cmd.Stdout = socket, socket
	// A signal would not reach the children that share the socket.
	cmd.Cancel = func() error {
		_ = conn.CloseWrite()
		return conn.CloseRead()
	}
	_ = cmd.Run() // it fails whenever the client hangs up; the log says why
}

func (s *sshd) stop() {
	if s.cancel != nil {
		s.cancel()
		s.cancel = nil
		s.serving.Wait()
	}
}
