package testbed

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

func TestOnlyLoopbackIsUp(t *testing.T) {
	require(t)
	interfaces, err := net.Interfaces()
	must(t, err)
	for _, i := range interfaces {
		if up, loopback := i.Flags&net.FlagUp != 0, i.Flags&net.FlagLoopback != 0; up != loopback {
			t.Errorf("interface %s has the flags %s", i.Name, i.Flags)
		}
	}
}

func TestOrphansAreReaped(t *testing.T) {
	require(t)
	pid, err := exec.CommandContext(t.Context(), "sh", "-c", "true & printf $!").Output()
	must(t, err)
	Eventually(t, "the orphan is gone", func() bool {
		_, err := os.Stat("/proc/" + string(pid))
		return err != nil
	})
}

// The test runs itself again, so it also shows that flags, output and exit
// status pass through Main.
func TestSkipsAreListedAndFailInCI(t *testing.T) {
	if missing := os.Getenv("TESTBED_MISSING"); missing != "" {
		require(t, missing)
		return
	}
	skips := filepath.Join(t.TempDir(), "skips")
	writeFile(t, skips, "")
	rerun := func(ci string) ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "TESTBED_MISSING=no-such-server", "TESTBED_SKIPS="+skips, "CI="+ci)
		return cmd.CombinedOutput()
	}
	const reason = "no-such-server is not installed"

	if out, err := rerun(""); err != nil {
		t.Errorf("outside CI: %v\n%s", err, out)
	}
	if listed, _ := os.ReadFile(skips); string(listed) != "skipped "+t.Name()+": "+reason+"\n" {
		t.Errorf("the list of skips is %q", listed)
	}
	if out, err := rerun("true"); err == nil || !strings.Contains(string(out), reason) {
		t.Errorf("in CI: error %v, want a failure that gives the reason\n%s", err, out)
	}
}

func TestSSHStopsAndStarts(t *testing.T) {
	t.Parallel()
	host := SSH(t)
	ssh := func(command string) *exec.Cmd {
		return exec.CommandContext(t.Context(), "ssh", slices.Concat(host.Options, []string{host.Destination, command})...)
	}
	session := ssh("echo $HOME; cat")
	_, err := session.StdinPipe()
	must(t, err)
	stdout, err := session.StdoutPipe()
	must(t, err)
	must(t, session.Start())
	if home, _ := bufio.NewReader(stdout).ReadString('\n'); home != host.Home+"\n" {
		t.Errorf("HOME = %q, want %q", home, host.Home)
	}

	host.Stop()
	if session.Wait() == nil {
		t.Error("the open session ended well")
	}
	if ssh("true").Run() == nil {
		t.Error("a stopped host took a login")
	}
	host.Start()
	must(t, ssh("true").Run())
}

func TestBlockedClusterStartsNothing(t *testing.T) {
	t.Parallel()
	free, blocked := Slurm(t, "free"), Slurm(t, "blocked")
	blocked.Block()
	completes := func(c *Cluster) func() bool {
		return func() bool { return len(c.Squeue("--states=COMPLETED")) == 1 }
	}
	blocked.Run("sbatch", "--gres=gpu:1", "--wrap=true")
	free.Run("sbatch", "--wrap=true")
	Eventually(t, "the free cluster has run its job", completes(free))
	if states := blocked.Squeue("--format=%T"); !slices.Equal(states, []string{"PENDING"}) {
		t.Errorf("the blocked cluster's jobs are %q", states)
	}
	blocked.Unblock()
	Eventually(t, "the other has run its job", completes(blocked))
}
