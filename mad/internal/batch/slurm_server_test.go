package batch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/testbed"
)

// usersDefaults would each break a command that obeyed them.
var usersDefaults = []string{
	"SBATCH_JOB_NAME=other", "SBATCH_PARTITION=none", "SBATCH_OUTPUT=/dev/null", "SBATCH_WAIT=1", "SBATCH_ARRAY_INX=1-2",
	"SQUEUE_FORMAT2=jobid", "SQUEUE_NAMES=other", "SQUEUE_PARTITION=none", "SINFO_PARTITION=none",
	"SCANCEL_NAME=other", "SCANCEL_STATE=SUSPENDED",
}

func connect(t *testing.T, c *testbed.Cluster, s Settings) System {
	t.Helper()
	s.Env = slices.Concat([]string{"PATH=" + os.Getenv("PATH")}, c.Env, usersDefaults)
	return newSystem(t, s)
}

func submit(t *testing.T, system System, j Job) Handle {
	t.Helper()
	h, err := system.Submit(t.Context(), j)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// await returns the job's entry once it is in the state.
func await(t *testing.T, system System, h Handle, state State) (found Entry) {
	t.Helper()
	testbed.Eventually(t, "job "+string(h)+" reaches its state", func() bool {
		entries, err := system.List(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return slices.ContainsFunc(entries, func(e Entry) bool {
			found = e
			return e.Handle == h && e.State == state
		})
	})
	return found
}

func TestSlurmKeepsAwkwardBytes(t *testing.T) {
	t.Parallel()
	system := connect(t, testbed.Slurm(t, "bytes"), Settings{})
	args := []string{"", "a b", `'"\`, "$HOME `id` %j", "x\r\ny", "x\n#SBATCH --hold\n#PBS -h\n", "\xff"}
	for _, name := range []string{`a b'c"d$HOME #e`, "100%j%%", `back\slash%x`, "two %j\n#SBATCH --hold\r\nlines"} {
		dir := filepath.Join(t.TempDir(), name)
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		h := submit(t, system, Job{Name: "bytes", Dir: dir, Command: append([]string{"sh", "-c", `printf '<%s>' "$PWD" "$@"`, "sh"}, args...)})
		await(t, system, h, Over)
		got, err := os.ReadFile(filepath.Join(dir, OutputFile))
		if want := "<" + dir + "><" + strings.Join(args, "><") + ">"; string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestSlurmLifeOfAJob(t *testing.T) {
	t.Parallel()
	cluster := testbed.Slurm(t, "life")
	system := connect(t, cluster, Settings{})
	if entries, err := system.List(t.Context()); len(entries) != 0 || err != nil {
		t.Errorf("at first: %v, %v", entries, err)
	}
	cluster.Block()
	name := strings.Repeat("token", 12)
	h := submit(t, system, Job{Name: name, Queue: "batch", Dir: t.TempDir(), Command: []string{"sleep", "100"}})
	testbed.Eventually(t, "the job says why it waits", func() bool { return await(t, system, h, Waiting).Reason != "" })
	cluster.Unblock()
	if e := await(t, system, h, Running); e.Name != name {
		t.Errorf("name %q, want %q", e.Name, name)
	}
	for range 2 {
		if err := system.Cancel(t.Context(), []Handle{"9999", h}); err != nil {
			t.Error(err)
		}
		if e := await(t, system, h, Over); e.Fault == nil || e.Fault.Blame != job.BlameLost {
			t.Errorf("a cancelled job has the fault %v", e.Fault)
		}
	}
}

func TestSlurmIsGivenTheResources(t *testing.T) {
	t.Parallel()
	cluster := testbed.Slurm(t, "resources")
	cluster.Block()
	for _, tt := range []struct {
		options   []string
		resources job.Resources
		want      []string
	}{
		{
			resources: job.Resources{Cores: 3, GPUs: 2, Memory: 200, Walltime: 90},
			want:      []string{"NumTasks=1", "CPUs/Task=3", "MinMemoryNode=200M", "TimeLimit=00:02:00", "gpu:2", "Requeue=0"},
		},
		{
			resources: job.Resources{Cores: 4, Ranks: 2, GPUs: 1, Memory: 200},
			want:      []string{"NumTasks=2", "CPUs/Task=2", "MinMemoryCPU=50M", "TresPerJob="},
		},
		{
			options:   []string{"-t", "7", "--mem-per-cpu=10M", `--comment=a "b" #c\d'`},
			resources: job.Resources{Cores: 1, Memory: 200, Walltime: 90},
			want:      []string{"TimeLimit=00:07:00", "MinMemoryCPU=10M", `Comment=a "b" #c\d'`},
		},
	} {
		system := connect(t, cluster, Settings{Options: tt.options})
		h := submit(t, system, Job{Name: "r", Dir: t.TempDir(), Resources: tt.resources, Command: []string{"true"}})
		record := cluster.Scontrol("show", "job", string(h))
		for _, want := range tt.want {
			if !strings.Contains(record, want) {
				t.Errorf("%s is not in\n%s", want, record)
			}
		}
	}
}

func TestSlurmRefusals(t *testing.T) {
	t.Parallel()
	cluster := testbed.Slurm(t, "refusals", "EnforcePartLimits=ALL", "PartitionName=closed Nodes=n1 State=DRAIN")
	for _, tt := range []struct {
		job     Job
		options []string
		blame   job.Blame
		words   string
	}{
		{job: Job{Queue: "none"}, blame: job.BlameSite, words: "Invalid partition name"},
		{job: Job{Queue: "closed"}, blame: job.BlameSite, words: "inactive or drain"},
		{options: []string{"--no-such-option"}, blame: job.BlameSite, words: "no-such-option"},
		{job: Job{Resources: job.Resources{Memory: 99000}}, blame: job.BlameUnfit, words: "Memory"},
		{job: Job{Resources: job.Resources{Cores: 99}}, blame: job.BlameUnfit, words: "submission failed"},
		{job: Job{Resources: job.Resources{GPUs: 9}}, blame: job.BlameUnfit, words: "submission failed"},
		{job: Job{Resources: job.Resources{Walltime: 99000}}, blame: job.BlameUnfit, words: "time limit"},
		{job: Job{Avoid: []string{"n1"}}, blame: job.BlameUnfit, words: "node configuration is not available"},
		{job: Job{Avoid: []string{"n9"}}, blame: job.BlameSite, words: "Invalid node name"},
	} {
		tt.job.Name, tt.job.Dir, tt.job.Command = "refused", t.TempDir(), []string{"true"}
		_, err := connect(t, cluster, Settings{Options: tt.options}).Submit(t.Context(), tt.job)
		if blameOf(err) != tt.blame || !strings.Contains(err.Error(), tt.words) {
			t.Errorf("%+v: got %v with blame %q", tt, err, blameOf(err))
		}
	}
}

func TestSlurmSaysWhatIsHopeless(t *testing.T) {
	t.Parallel()
	cluster := testbed.Slurm(t, "hopeless", "PartitionName=off Nodes=n1 State=DOWN", "PartitionName=lean Nodes=n1 MaxMemPerNode=100")
	cluster.Block()
	system := connect(t, cluster, Settings{})
	tests := []struct {
		job      Job
		reason   string
		hopeless bool
	}{
		{Job{Resources: job.Resources{Cores: 99}}, "PartitionConfig", true},
		{Job{Resources: job.Resources{Walltime: 99000}}, "PartitionTimeLimit", true},
		{Job{Queue: "lean", Resources: job.Resources{Memory: 200}}, "MaxMemPerLimit", true},
		{Job{Queue: "off"}, "PartitionDown", false},
		{Job{}, "DRAINED", false},
	}
	var handles []Handle
	for _, tt := range tests {
		tt.job.Name, tt.job.Dir, tt.job.Command = "waits", t.TempDir(), []string{"true"}
		handles = append(handles, submit(t, system, tt.job))
	}
	for i, tt := range tests {
		var e Entry
		testbed.Eventually(t, "a job waits for "+tt.reason, func() bool {
			e = await(t, system, handles[i], Waiting)
			return strings.Contains(e.Reason, tt.reason)
		})
		if e.Hopeless != tt.hopeless {
			t.Errorf("%s: hopeless is %t", e.Reason, e.Hopeless)
		}
	}
}

func TestSlurmQueues(t *testing.T) {
	t.Parallel()
	cluster := testbed.Slurm(t, "queues", "PartitionName=a_very_long_name_for_a_partition Nodes=n1 State=INACTIVE", "PartitionName=secret Nodes=n1 Hidden=YES")
	system := connect(t, cluster, Settings{})
	queues, err := system.Queues(t.Context())
	if err != nil || len(queues) != 3 {
		t.Fatalf("got %v, %v", queues, err)
	}
	want := host.Queue{Name: "batch", Attributes: host.Attributes{
		"QUEUE_NAME": host.Text("batch"), "QUEUE_STATUS": host.Text("up"), "QUEUE_DISPATCHTYPE": host.Text("batch"),
		"QUEUE_NODECOUNT": host.Number(8), "QUEUE_FREENODECOUNT": host.Number(8), "QUEUE_MAXTIME": host.Number(60),
		"QUEUE_FEATURES": host.Text("fast"), "QUEUE_NODE_CORES": host.Number(8), "QUEUE_NODE_MEM_MB": host.Number(4000),
		"QUEUE_NODE_GPUS": host.Number(2),
	}}
	if diff := cmp.Diff(want, queues[0]); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	statuses := map[string]string{}
	for _, q := range queues[1:] {
		statuses[q.Name] = q.Attributes[host.QueueStatus].Text
	}
	if diff := cmp.Diff(map[string]string{"a_very_long_name_for_a_partition": "inactive", "secret": "hidden"}, statuses); diff != "" {
		t.Errorf("statuses (-want +got):\n%s", diff)
	}

	cluster.Block()
	queues, err = system.Queues(t.Context())
	if err != nil || queues[0].Attributes[host.QueueFreeNodeCount] != host.Number(0) {
		t.Errorf("with the node drained: %v, %v", queues, err)
	}
}
