package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A Fortress is a [Cluster] whose login node and compute node each have a network
// namespace of their own, with a wire between the two. None leads to the tests' namespace:
// the only way in is the socket that the login node's sshd is handed, and there is no way out.
type Fortress struct {
	*Cluster
	SSH *SSHHost
	// Login runs sshd and slurmctld, and Compute runs slurmd.
	Login, Compute Machine
	// Scratch is a directory whose content only the compute node sees. All other files are shared.
	Scratch string
}

// A Firewall says what the login node lets in from the compute node.
type Firewall bool

// The firewalls. The second answers nothing else, not even with a refusal.
const (
	AllPorts  Firewall = false
	SlurmOnly Firewall = true
)

// Fortify starts a Fortress, which stops when the test ends.
func Fortify(t testing.TB, name string, firewall Firewall) *Fortress {
	t.Helper()
	require(t, "ip", "unshare", "nsenter", "bash")
	f := &Fortress{Scratch: OpenDir(t)}
	controller, node := newPort(), newPort()
	var rules string
	if firewall == SlurmOnly {
		rules = fmt.Sprintf(slurmOnlyRules, controller, node)
	}
	login, compute := wire(t, f.Scratch, rules)
	f.Login = Machine{"login", loginAddress, enterer(login)}
	f.Compute = Machine{"n1", computeAddress, append(enterer(compute), "--mount")}
	f.Cluster = startSlurm(t, name, post{f.Login, controller}, post{f.Compute, node})
	f.SSH = startSSH(t, f.Login)
	return f
}

const loginAddress, computeAddress = "192.0.2.1", "192.0.2.2"

// wiring runs in the login node's namespaces, makes the compute node's, and prints a
// process of those. It is one script because, without root, only the maker of a namespace
// and its children have the right to furnish it.
const wiring = `hostname login
compute=$(unshare --net --uts --mount sh -ec '
	hostname n1
	mount -t tmpfs tmpfs "$2"
	ip link add eth0 type veth peer name eth0 netns $1
	ip address add ` + computeAddress + `/24 dev eth0
	ip link set lo up
	ip link set eth0 up
	sleep infinity >/dev/null 2>&1 &
	echo $!' compute $$ "$1")
ip address add ` + loginAddress + `/24 dev eth0
ip link set lo up
ip link set eth0 up
%s
echo $compute
exec sleep infinity
`

// slurmOnlyRules leave the login node no route for anything but the answers of slurmctld
// and its calls to slurmd.
const slurmOnlyRules = `ip rule add priority 1 ipproto tcp sport %d table main
ip rule add priority 2 ipproto tcp dport %d table main
ip rule add priority 3 blackhole`

// wire returns a process of each node. They hold its namespaces until the test ends.
func wire(t testing.TB, scratch, rules string) (login, compute int) {
	t.Helper()
	args := []string{"--net", "--uts", "sh", "-ec", fmt.Sprintf(wiring, rules), "login", scratch}
	if os.Getuid() != 0 {
		args = slices.Insert(args, 0, "--map-current-user", "--keep-caps")
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(context.Background(), "unshare", args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH") + ":/usr/sbin"}
	cmd.Stderr, cmd.SysProcAttr = &stderr, &syscall.SysProcAttr{Setpgid: true}
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	end := func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	}
	if _, err := fmt.Fscanln(stdout, &compute); err != nil {
		end()
		skip(t, "two network namespaces cannot be wired: "+strings.TrimSpace(stderr.String()))
	}
	t.Cleanup(end)
	return cmd.Process.Pid, compute
}

// enterer returns the words that run a program in the network of a process.
func enterer(pid int) []string {
	words := []string{"nsenter", "--target", strconv.Itoa(pid), "--net", "--uts"}
	if os.Getuid() != 0 {
		words = append(words, "--user", "--preserve-credentials")
	}
	return words
}

// A Machine is a network and a host name.
type Machine struct {
	Name, Address string

	enter []string
}

// Here is the machine of the tests themselves, and of all servers but a [Fortress].
var Here = Machine{Name: "localhost", Address: "127.0.0.1"}

// Reaches reports whether the machine gets a TCP connection to the port within two
// seconds. As a busy one may not, wait for a yes with [Eventually].
func (m Machine) Reaches(address string, port int) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	return m.command(ctx, "bash", "-c", fmt.Sprintf(": <>/dev/tcp/%s/%d", address, port)).Run() == nil
}

func (m Machine) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	words := slices.Concat(m.enter, []string{find(program)}, args)
	return exec.CommandContext(ctx, words[0], words[1:]...)
}

// A post is where a server listens.
type post struct {
	Machine
	port int
}
