package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A Cluster is a Slurm controller with one node, n1, which claims to have 8
// cores, 4000 MB, 2 GPUs and the feature "fast". Its default partition, batch,
// allows 60 minutes. Finished jobs stay listed until the test ends. It serves
// every [Account].
type Cluster struct {
	// Env is what Slurm's commands need in their environment, as NAME=value, to
	// reach this cluster.
	Env []string

	t          testing.TB
	dir        string
	controller post
}

// Slurm starts a cluster, which stops when the test ends. The extra lines are
// added to its slurm.conf.
func Slurm(t testing.TB, name string, extra ...string) *Cluster {
	t.Helper()
	return startSlurm(t, name, post{Here, newPort()}, post{Here, newPort()}, extra...)
}

func startSlurm(t testing.TB, name string, controller, node post, extra ...string) *Cluster {
	t.Helper()
	require(t, "slurmctld", "slurmd", "sbatch", "squeue", "sinfo", "scancel", "scontrol")
	account, err := user.Current()
	must(t, err)
	dir := OpenDir(t)
	conf := filepath.Join(dir, "slurm.conf")
	text := fmt.Sprintf(slurmConfig, name, dir, account.Username, controller.port, node.port, controller.Name, controller.Address, node.Name, node.Address)
	writeFile(t, conf, text+strings.Join(extra, "\n")+"\n")
	// Slurm wants a device for each GPU, and never looks at what it is.
	writeFile(t, filepath.Join(dir, "gres.conf"), "Name=gpu File=/dev/zero\nName=gpu File=/dev/full\n")
	for _, sub := range []string{"state", "spool"} {
		must(t, os.Mkdir(filepath.Join(dir, sub), 0o755))
	}

	c := &Cluster{Env: []string{"SLURM_CONF=" + conf}, t: t, dir: dir, controller: controller}
	c.serve(controller.Machine, "slurmctld", "-D", "-c")
	c.serve(node.Machine, "slurmd", "-D", "-N", "n1")
	Eventually(t, "the node of "+name+" is idle", func() bool {
		state, _ := c.command(t.Context(), controller.Machine, "sinfo", "--noheader", "--format=%t").Output()
		return string(state) == "idle\n"
	})
	t.Cleanup(func() {
		for _, uid := range slices.Compact(slices.Sorted(slices.Values(c.Squeue("--format=%U")))) {
			c.Run("scancel", "--user="+uid)
		}
		Eventually(t, name+" has no jobs left", func() bool { return len(c.Squeue()) == 0 })
	})
	return c
}

// Run runs one of Slurm's commands, which must succeed, and returns its output.
func (c *Cluster) Run(program string, args ...string) string {
	c.t.Helper()
	var stderr strings.Builder
	cmd := c.command(context.Background(), c.controller.Machine, program, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(stdout)
}

// Scontrol runs scontrol and returns its output.
func (c *Cluster) Scontrol(args ...string) string {
	c.t.Helper()
	return c.Run("scontrol", args...)
}

// Squeue runs squeue with no header and returns its rows.
func (c *Cluster) Squeue(args ...string) []string {
	c.t.Helper()
	out := c.Run("squeue", append([]string{"--noheader"}, args...)...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == '\n' })
}

// Block makes the cluster look full for ever: its partition stays up and takes
// jobs, but starts none.
func (c *Cluster) Block() {
	c.t.Helper()
	c.Scontrol("update", "NodeName=n1", "State=DRAIN", "Reason=blocked")
}

// Unblock undoes Block.
func (c *Cluster) Unblock() {
	c.t.Helper()
	c.Scontrol("update", "NodeName=n1", "State=UNDRAIN")
}

func (c *Cluster) command(ctx context.Context, m Machine, program string, args ...string) *exec.Cmd {
	cmd := m.command(ctx, program, args...)
	// Nothing else, so that the tester's own Slurm settings have no say.
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, c.Env...)
	cmd.Dir = c.dir
	return cmd
}

// serve runs one of Slurm's daemons until the test ends.
func (c *Cluster) serve(m Machine, program string, args ...string) {
	c.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	cmd := c.command(ctx, m, program, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = time.Second
	c.t.Cleanup(func() {
		cancel()
		_ = cmd.Wait()
	})
	must(c.t, cmd.Start())
}

const slurmConfig = `ClusterName=%[1]s
SlurmctldHost=%[6]s(%[7]s)
SlurmctldPort=%[4]d
SlurmdPort=%[5]d
SlurmUser=%[3]s
SlurmdUser=%[3]s
AuthType=auth/none
CredType=cred/none
StateSaveLocation=%[2]s/state
SlurmdSpoolDir=%[2]s/spool
SlurmctldPidFile=%[2]s/slurmctld.pid
SlurmdPidFile=%[2]s/slurmd.pid
SlurmctldLogFile=%[2]s/slurmctld.log
SlurmdLogFile=%[2]s/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
ReturnToService=2
MinJobAge=3600
KillWait=2
GresTypes=gpu
NodeName=n1 NodeHostname=%[8]s NodeAddr=%[9]s CPUs=8 RealMemory=4000 Gres=gpu:2 Features=fast
PartitionName=batch Nodes=n1 Default=YES MaxTime=60 State=UP
`
