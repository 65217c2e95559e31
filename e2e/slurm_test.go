package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/internal/words"
)

func TestResourcesAndOptionsReachSlurm(t *testing.T) {
	t.Parallel()
	plain := slurmSite(t, "plain")
	picky := &site{
		Name: "picky", Driver: "slurm", Env: plain.Env,
		DropDirectives: []string{"mem"}, SubmitOptions: []string{"--time=7", "--comment=for the site"},
	}
	u := newUser(t, plain, picky)
	record := func(name string) string {
		id := u.sh("printf $SLURM_JOB_ID", only(name), "--cores=3", "--gpus=1", "--memory=200M", "--walltime=50m")
		u.gw("wait", id)
		return plain.cluster.Scontrol("show", "job", u.gw("logs", id))
	}
	wantWords(t, record("plain"), "NumCPUs=3", "gpu:1", "MinMemoryNode=200M", "TimeLimit=00:50:00", "Requeue=0")
	wantWords(t, record("picky"), "NumCPUs=3", "MinMemoryNode=0 ", "TimeLimit=00:07:00", "Comment=for the site")

	wantWords(t, u.gw("submit", "--dry-run", "--memory=1G", "--", "true"), "#SBATCH --mem=1024M", "#SBATCH --time=7")
	if jobs := plain.cluster.Squeue("--states=all"); len(jobs) != 2 || len(u.jobs()) != 2 {
		t.Errorf("after a dry run Slurm has %q", jobs)
	}
}

func TestJobCancelledAtTheSiteRunsAgain(t *testing.T) {
	t.Parallel()
	s := slurmSite(t, "cluster")
	u := newUser(t, s)
	u.write("task.sh", u.recorded(u.gate()+"; echo $SLURM_JOB_ID"))
	s.cluster.Block()
	id := u.submit("--", "./task.sh", "0")

	testbed.Eventually(t, "the job waits in Slurm", func() bool { return len(s.cluster.Squeue()) == 1 })
	s.cluster.Run("scancel", "1")
	s.cluster.Unblock()
	u.awaitStarts(1)
	s.cluster.Run("scancel", "2")
	u.awaitStarts(2)
	u.openGate()
	u.gw("wait", id)

	history := u.history(id)
	if got := u.gw("logs", id); got != "3\n" || len(history) != 3 || history[0].Reason != "lost" || history[1].Reason != "lost" {
		t.Errorf("the job printed %q, after the attempts %+v", got, history)
	}
}

func TestKillWithdrawsAWaitingJob(t *testing.T) {
	t.Parallel()
	s := slurmSite(t, "cluster")
	s.cluster.Block()
	u := newUser(t, s)
	id := u.sh("true")
	testbed.Eventually(t, "the job waits in Slurm", func() bool { return len(s.cluster.Squeue()) == 1 })
	u.gw("kill", id)
	u.fails("wait", id)
	testbed.Eventually(t, "Slurm has cancelled it", func() bool { return len(s.cluster.Squeue("--states=CANCELLED")) == 1 })
}

func TestRefusedSbatchIsShownWhileOthersGoOn(t *testing.T) {
	t.Parallel()
	refusing := slurmSite(t, "refusing").behindSSH(t)
	refusing.SubmitOptions, refusing.Attributes = []string{"--reservation=none"}, []string{"SPEED=9"}
	u := newUser(t, localSite("here", 2), refusing)
	const complaint = "Requested reservation is invalid"

	u.gw("wait", u.sh("true", "-n", "6", "--rank=SPEED"))
	u.says(complaint, "host")
	stuck := u.sh("true", only("refusing"))
	u.says(complaint, "why", stuck)

	refusing.SubmitOptions = nil
	u.configure(localSite("here", 2), refusing)
	u.gw("reload")
	u.gw("wait", stuck)
}

// Slurm has limits for each user only with an accounting database, so a wrapper
// gives its words for one.
func TestSubmitLimitOnlyMeansFull(t *testing.T) {
	t.Parallel()
	s := slurmSite(t, "cluster")
	lifted := filepath.Join(t.TempDir(), "lifted")
	s.wrap(t, "sbatch", "if [ ! -e "+words.Quote(lifted)+` ]; then
	echo "sbatch: error: QOSMaxSubmitJobPerUserLimit
sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)" >&2
	exit 1
fi`)
	u := newUser(t, s)
	// Any failure that counted would end this job.
	u.write("once.jt", "EXECUTABLE = /bin/sh\nNUMBER_OF_RETRIES = 1\nRESCHEDULE_ON_FAILURE = no\n")
	id := u.submit("once.jt")
	testbed.Eventually(t, "the site is full", func() bool { return u.host("cluster").State == client.HostFull })
	u.says("QOSMaxSubmitJobPerUserLimit", "why", id)
	u.write(lifted, "")
	u.gw("wait", id)
}

func TestSubmitWithNoAnswerIsNotRepeated(t *testing.T) {
	t.Parallel()
	s := slurmSite(t, "cluster")
	s.wrap(t, "sbatch", `"$sbatch" --comment=unanswered "$@" >/dev/null
echo "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation" >&2
exit 1`)
	u := newUser(t, s)
	u.write("task.sh", u.recorded(""))
	u.gw("wait", u.submit("-n", "3", "--", "./task.sh", "${TASK_ID}"))
	u.wantEachRanOnce(3)
	if jobs := s.cluster.Squeue("--states=all", "--format=%k"); !slices.Equal(jobs, slices.Repeat([]string{"unanswered"}, 3)) {
		t.Errorf("Slurm has %q", jobs)
	}
}

func TestJobsAreFollowedWithEveryDirectiveDropped(t *testing.T) {
	t.Parallel()
	s := slurmSite(t, "cluster")
	s.DropDirectives = []string{"job-name", "partition", "chdir", "output", "no-requeue", "nodes", "ntasks", "cpus-per-task"}
	s.cluster.Block()
	u := newUser(t, s)
	id := u.sh("true")
	u.says("the batch system says", "why", id)
	s.cluster.Unblock()
	u.gw("wait", id)
	if jobs := s.cluster.Squeue("--states=all"); len(jobs) != 1 {
		t.Errorf("Slurm has %q", jobs)
	}
}

func TestMPIRanksStartThroughTheLauncher(t *testing.T) {
	t.Parallel()
	s := slurmSite(t, "cluster")
	s.MPILauncher = "srun"
	u := newUser(t, s)
	id := u.sh("echo $SLURM_PROCID/$SLURM_NTASKS", "--type=mpi", "--np=3", "--memory=300M")
	u.gw("wait", id)
	if ranks := slices.Sorted(strings.FieldsSeq(u.gw("logs", id))); !slices.Equal(ranks, []string{"0/3", "1/3", "2/3"}) {
		t.Errorf("the ranks are %q", ranks)
	}
}

func TestHiddenPartitionIsUsedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	s := slurmSite(t, "cluster")
	s.cluster.Scontrol("update", "PartitionName=batch", "Hidden=YES")
	u := newUser(t, s)
	id := u.sh("true")
	u.says("hidden", "why", id)
	s.Attributes = []string{"QUEUE_STATUS[batch]=up"}
	u.configure(s)
	u.gw("reload")
	u.gw("wait", id)
}
