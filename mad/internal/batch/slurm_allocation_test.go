package batch

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/testbed"
)

// variables splits text into an environment. $ stands for SLURM_.
func variables(text string) []string { return strings.Fields(strings.ReplaceAll(text, "$", "SLURM_")) }

const onNode = "$JOB_ID=7 SLURMD_NODENAME=n1 "

func TestAround(t *testing.T) {
	for env, inJob := range map[string]bool{
		"": false, "$CONF=/c $JOB_ID=": false, "$JOB_ID=7": true, "$JOB_ID=7 $CLUSTERS=all SBATCH_CLUSTERS=a,b": true,
	} {
		if got := Around(variables(env)); (got != nil) != inJob {
			t.Errorf("%q: got %v", env, got)
		}
	}
	if got := newSystem(t, Settings{}).Allocation(t.Context()); !cmp.Equal(got, Allocation{}) {
		t.Errorf("outside a job: %+v", got)
	}
}

func TestAllocation(t *testing.T) {
	const three = "$CPUS_ON_NODE=8 $MEM_PER_NODE=900 $STEP_TASKS_PER_NODE=1(x2),3,1 $NODEID=2 $STEP_GPUS=2,3 CUDA_VISIBLE_DEVICES=0,1 "
	for _, tt := range []struct {
		name, env string
		cores     int
		memory    job.Megabytes
		gpus      []string
	}{
		{name: "nothing is told"},
		{name: "nonsense", env: "$CPUS_ON_NODE=-4 $MEM_PER_NODE=lots $STEP_TASKS_PER_NODE=(x,0 $LOCALID=9"},
		{name: "all memory", env: "$CPUS_ON_NODE=4 $MEM_PER_NODE=0", cores: 4},
		{name: "inherited memory", env: "$CPUS_ON_NODE=4 $MEM_PER_NODE=9000 $MEM_PER_CPU=100", cores: 4, memory: 400},
		{
			name: "memory for each GPU", env: "$MEM_PER_GPU=100 $GPUS_ON_NODE=2 $JOB_GPUS=2,3 CUDA_VISIBLE_DEVICES=0,1",
			memory: 200, gpus: []string{"0", "1"},
		},
		{name: "the user's own mask", env: "CUDA_VISIBLE_DEVICES=0"},
		{name: "AMD", env: "$JOB_GPUS=5 ROCR_VISIBLE_DEVICES=0", gpus: []string{"0"}},
		{
			name: "one process on each node", env: "$JOB_CPUS_PER_NODE=4,2 $CPUS_ON_NODE=2 $MEM_PER_CPU=10 $STEP_TASKS_PER_NODE=1(x2) $NODEID=1",
			cores: 2, memory: 20,
		},
		{name: "first of three", env: three + "$LOCALID=0", cores: 3, memory: 300, gpus: []string{"0"}},
		{name: "second of three", env: three + "$LOCALID=1", cores: 3, memory: 300, gpus: []string{"1"}},
		{name: "third of three", env: three + "$LOCALID=2", cores: 2, memory: 300},
		{name: "GPUs of its own", env: three + "$LOCALID=2 $GPUS_PER_TASK=2", cores: 2, memory: 300, gpus: []string{"0", "1"}},
		{name: "more processes than cores", env: "$CPUS_ON_NODE=1 $STEP_TASKS_PER_NODE=2 $LOCALID=1", cores: 1},
	} {
		t.Run(tt.name, func(t *testing.T) {
			want := Allocation{Handle: "7", Node: "n1", Cores: tt.cores, Memory: tt.memory, GPUs: tt.gpus}
			got := Around(variables(onNode + "PATH=/none " + tt.env)).Allocation(t.Context())
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestTimeLeft(t *testing.T) {
	end := func(in time.Duration) string { return fmt.Sprint("$JOB_END_TIME=", time.Now().Add(in).Unix()) }
	for _, tt := range []struct {
		name, env, squeue string
		want              time.Duration
	}{
		{name: "told", env: end(5 * time.Hour), squeue: "echo '7|1:00:00'", want: 5 * time.Hour},
		{name: "extended", env: end(-time.Hour), squeue: "echo '7|1:00:00'", want: time.Hour},
		{name: "in an array", squeue: "echo 'Welcome\n8|1:00:00\n7|2-03:00:00'", want: 51 * time.Hour},
		{name: "unlimited", squeue: "echo '7|UNLIMITED'"},
		{name: "no controller", squeue: "exit 1"},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "squeue"), []byte("#!/bin/sh\n"+tt.squeue+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		got := Around(append(variables(onNode+tt.env), "PATH="+dir)).Allocation(t.Context())
		if got.Left.Round(time.Hour) != tt.want {
			t.Errorf("%s: %s are left, want %s", tt.name, got.Left, tt.want)
		}
	}
}

func TestNarrow(t *testing.T) {
	const (
		oneCore = "$CPUS_PER_TASK=1 $CPUS_ON_NODE=1 $JOB_CPUS_PER_NODE=1 "
		gpus    = oneCore + "$GPUS_ON_NODE=3 $GPUS=3 CUDA_VISIBLE_DEVICES=GPU-a,GPU-b,GPU-c ROCR_VISIBLE_DEVICES=0,1,2 "
	)
	for _, tt := range []struct {
		name, env string
		resources job.Resources
		gpus      []string
		want      string
	}{
		{name: "the same", env: oneCore + "$MEM_PER_CPU=100"},
		{
			name: "cores", env: "$CPUS_ON_NODE=8 SRUN_CPUS_PER_TASK=8 $TRES_PER_TASK=cpu=8", resources: job.Resources{Cores: 2},
			want: "$CPUS_PER_TASK=2 $CPUS_ON_NODE=2 $JOB_CPUS_PER_NODE=2 SRUN_CPUS_PER_TASK=2 $TRES_PER_TASK",
		},
		{name: "memory", env: oneCore + "$MEM_PER_CPU=100", resources: job.Resources{Memory: 50}, want: "$MEM_PER_NODE=50 $MEM_PER_CPU"},
		{name: "no memory", env: oneCore + "$MEM_PER_NODE=100", want: "$MEM_PER_NODE"},
		{
			name: "GPUs", env: gpus + "$JOB_GPUS=4,6,7", gpus: []string{"GPU-a", "GPU-c"},
			want: "$GPUS $GPUS_ON_NODE=2 $JOB_GPUS=4,7",
		},
		{
			name: "GPUs of a step", env: gpus + "$JOB_GPUS=3,4,6,7 $STEP_GPUS=4,6,7", gpus: []string{"GPU-b"},
			want: "$GPUS $GPUS_ON_NODE=1 $JOB_GPUS=6 $STEP_GPUS=6",
		},
		{
			name: "all masks", env: gpus + "$JOB_GPUS=4,6,7 GPU_DEVICE_ORDINAL=0,1,2", gpus: []string{"GPU-b"},
			want: "$GPUS $GPUS_ON_NODE=1 $JOB_GPUS=6 GPU_DEVICE_ORDINAL=1",
		},
		{
			name: "AMD's masks", env: oneCore + "$JOB_GPUS=4,6,7 ROCR_VISIBLE_DEVICES=4,6,7 GPU_DEVICE_ORDINAL=4,6,7", gpus: []string{"6", "7"},
			want: "$GPUS_ON_NODE=2 $JOB_GPUS=6,7 ROCR_VISIBLE_DEVICES=6,7 CUDA_VISIBLE_DEVICES=0,1 GPU_DEVICE_ORDINAL=0,1",
		},
		{name: "no GPU", env: gpus + "$JOB_GPUS=4,6,7", want: "$GPUS $GPUS_ON_NODE $JOB_GPUS ROCR_VISIBLE_DEVICES=-1"},
		{
			name: "one of several nodes", env: oneCore + "$NNODES=2 $NTASKS=2 $PROCID=1 $JOB_NODELIST=n[0-1] $STEP_ID=0",
			want: "$NNODES=1 $NTASKS=1 $PROCID=0 $JOB_NODELIST=n1 $STEP_ID",
		},
	} {
		got := Around(variables(onNode+tt.env)).Narrow(tt.resources, tt.gpus)
		if diff := cmp.Diff(variables(tt.want), got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tt.name, diff)
		}
	}
}

func TestSlurmAllocations(t *testing.T) {
	t.Parallel()
	cluster := testbed.Slurm(t, "allocations")
	system := connect(t, cluster, Settings{})
	// environments runs a job that leaves environments in the named files, and goes on.
	environments := func(r job.Resources, script string) (Handle, func(name string) []string) {
		dir := t.TempDir()
		h := submit(t, system, Job{Name: "a", Dir: dir, Resources: r, Command: []string{"sh", "-c", script + "; touch done; exec sleep 100"}})
		testbed.Eventually(t, "the job has run its steps", func() bool {
			_, err := os.Stat(filepath.Join(dir, "done"))
			return err == nil
		})
		return h, func(name string) []string {
			text, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil {
				t.Fatal(err)
			}
			return strings.Split(string(text), "\n")
		}
	}

	small := job.Resources{Cores: 2, GPUs: 1, Memory: 100}
	h, env := environments(small, "env >script")
	alone := newJobVariables(env("script"))
	cluster.Run("scancel", string(h))

	h, env = environments(job.Resources{Cores: 4, GPUs: 2, Memory: 400, Walltime: 1800}, `env >script
		srun -c2 --gres=gpu:1 env >less
		srun --gres=none env >none
		srun -n2 -c2 sh -c 'env >shared$SLURM_LOCALID'
		srun -n2 -c2 --gpus-per-task=1 sh -c 'env >bound$SLURM_LOCALID'`)
	for name, want := range map[string]Allocation{
		"script":  {Cores: 4, Memory: 400, GPUs: []string{"0", "1"}},
		"less":    {Cores: 2, Memory: 400, GPUs: []string{"0"}},
		"none":    {Cores: 4, Memory: 400},
		"shared0": {Cores: 2, Memory: 200, GPUs: []string{"0"}},
		"shared1": {Cores: 2, Memory: 200, GPUs: []string{"1"}},
		"bound0":  {Cores: 2, Memory: 200, GPUs: []string{"0"}},
		"bound1":  {Cores: 2, Memory: 200, GPUs: []string{"1"}},
	} {
		want.Handle, want.Queue, want.Node, want.Left = h, "batch", "n1", 30*time.Minute
		got := Around(env(name)).Allocation(t.Context())
		got.Left = got.Left.Round(10 * time.Minute)
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}

	narrowed := newJobVariables(env("script"))
	for _, edit := range Around(env("script")).Narrow(small, []string{"0"}) {
		name, value, set := strings.Cut(edit, "=")
		if narrowed[name] = value; !set {
			delete(narrowed, name)
		}
	}
	for _, v := range []jobVariables{alone, narrowed} {
		maps.DeleteFunc(v, func(name, _ string) bool {
			return !system.Owns(name) ||
				slices.Contains(variables("CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES $JOB_ID $JOBID $TASK_PID $SUBMIT_DIR $JOB_START_TIME $JOB_END_TIME"), name)
		})
	}
	if diff := cmp.Diff(alone, narrowed); diff != "" {
		t.Errorf("(-a job of its own +narrowed):\n%s", diff)
	}

	got := Around(strings.Split(cluster.Run("salloc", "env"), "\n")).Allocation(t.Context())
	if got.Handle == "" || !cmp.Equal(got, Allocation{Handle: got.Handle, Queue: "batch", Elsewhere: true}) {
		t.Errorf("in the shell of salloc: %+v", got)
	}
}
