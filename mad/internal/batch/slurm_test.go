package batch

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
)

func newSystem(t *testing.T, s Settings) System {
	t.Helper()
	system, err := New("slurm", s)
	if err != nil {
		t.Fatal(err)
	}
	return system
}

func blameOf(err error) job.Blame {
	if fault, ok := errors.AsType[*job.Fault](err); ok {
		return fault.Blame
	}
	return ""
}

func TestScript(t *testing.T) {
	const common = "--job-name=j|--partition=q|--chdir=/d|--output=/d/batch.out|--no-requeue|"
	large := job.Resources{Cores: 6, GPUs: 2, Memory: 1000, Walltime: 61}
	mpi := large
	mpi.Ranks = 3
	tests := []struct {
		name      string
		settings  Settings
		resources job.Resources
		want      string
	}{
		{name: "least", want: common + "--nodes=1|--ntasks=1|--cpus-per-task=1"},
		{name: "one node", resources: large, want: common + "--nodes=1|--ntasks=1|--cpus-per-task=6|--mem=1000M|--gres=gpu:2|--time=2"},
		{name: "MPI", resources: mpi, want: common + "--ntasks=3|--cpus-per-task=2|--mem-per-cpu=167M|--gpus=2|--time=2"},
		{
			name: "dropped", resources: large, settings: Settings{Drop: []string{"mem", "--gres", "-N", "ntasks"}},
			want: common + "--cpus-per-task=6|--time=2",
		},
		{name: "in a reservation", settings: Settings{Drop: sbatchSyntax.generated, Reservation: "course"}, want: "--reservation=course"},
		{name: "all dropped", resources: large, settings: Settings{Drop: sbatchSyntax.generated}},
		{name: "all dropped for MPI", resources: mpi, settings: Settings{Drop: sbatchSyntax.generated}},
		{
			name: "overridden", resources: large, settings: Settings{Options: []string{"-t5", "--mem-per-cpu=1G", "--gpus-per-node", "1"}},
			want: common + "--nodes=1|--ntasks=1|--cpus-per-task=6|-t 5|--mem-per-cpu=1G|--gpus-per-node=1",
		},
		{
			name:     "ways to write options",
			settings: Settings{Drop: sbatchSyntax.generated, Options: []string{"-A", "a", "-q b", "--mail-type END", "--exclusive", `--comment=x #"y\`}},
			want:     `-A a|-q b|--mail-type=END|--exclusive|--comment="x #\"y\\"`,
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			want := "#!/bin/sh\n"
			if tt.want != "" {
				want += "#SBATCH " + strings.ReplaceAll(tt.want, "|", "\n#SBATCH ") + "\n"
			}
			want += "exec gw 'a b'\n"
			got := newSystem(t, tt.settings).Script(Job{Name: "j", Queue: "q", Dir: "/d", Resources: tt.resources, Command: []string{"gw", "a b"}})
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestBadSettings(t *testing.T) {
	wantRefused(t, "slurm", map[string]Settings{
		`no directive "memory"`:        {Drop: []string{"memory"}},
		`"account=x" is not an option`: {Options: []string{"account=x"}},
		`"b" is not an option`:         {Options: []string{"--qos=a", "b"}},
		"on one line":                  {Options: []string{"--comment=a\nrm x"}},
		"several Slurm clusters":       {Options: []string{"-M", "a,b"}},
	})
	if _, err := New("loadleveler", Settings{}); err == nil {
		t.Error("an unknown kind was accepted")
	}
}

func TestSlurmEnv(t *testing.T) {
	got, err := slurmEnv(
		[]string{"PATH=/bin", "SBATCH_WAIT=1", "SBATCH_ACCOUNT=mine", "SBATCH_QOS=low", "SQUEUE_FORMAT=%i", "SLURM_CONF=/c"},
		choices{syntax: sbatchSyntax, options: []option{{"-q", "high"}, {"--clusters", "east"}}},
	)
	if want := []string{"PATH=/bin", "SBATCH_ACCOUNT=mine", "SLURM_CONF=/c", "SLURM_CLUSTERS=east"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestOwns(t *testing.T) {
	system := newSystem(t, Settings{})
	for name, want := range map[string]bool{"SLURM_JOB_ID": true, "SLURMD_NODENAME": true, "CUDA_VISIBLE_DEVICES": true, "PATH": false, "SLURMY": false} {
		if got := system.Owns(name); got != want {
			t.Errorf("Owns(%s) = %t", name, got)
		}
	}
}

func TestParseSbatch(t *testing.T) {
	for out, want := range map[string]Handle{
		"123\n":                     "123",
		" 123\r\n":                  "123",
		"123;east\n":                "123",
		"Submitted batch job 123\n": "123",
		"Submitted batch job 123 on cluster east\n":       "123",
		"42 hours are left\n123\nMaintenance on day 17\n": "123",
		"Hours left:\n42\nSubmitted batch job 123\n":      "123",
		"Hours left:\n42\n123\n":                          "",
		"Job 123 may start soon\n":                        "",
		"":                                                "",
	} {
		if got, err := sbatch.handle(out); got != want || (err != nil) != (want == "") || blameOf(err) != "" {
			t.Errorf("%q: got %q, %v; want %q", out, got, err, want)
		}
	}
}

func TestSbatchRefusal(t *testing.T) {
	const policy = "Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
	for message, want := range map[string]job.Blame{
		"QOSMaxSubmitJobPerUserLimit; " + policy:   job.BlameBusy,
		"AssocGrpSubmitJobsLimit; " + policy:       job.BlameBusy,
		"MaxSubmitJobsPerAccount; " + policy:       job.BlameBusy,
		"QOSMaxWallDurationPerJobLimit; " + policy: job.BlameUnfit,
		"QOSMinGRES; " + policy:                    job.BlameUnfit,
		"AssocGrpCPUMinutesLimit; " + policy:       job.BlameSite,

		policy:                             job.BlameBusy,
		"Resource temporarily unavailable": job.BlameBusy,
		"Unable to contact slurm controller (connect failure)":       job.BlameBusy,
		"Requested node configuration is not available":              job.BlameUnfit,
		"Invalid account or account/partition combination specified": job.BlameSite,
		"Required partition not available (inactive or drain)":       job.BlameSite,
		"This centre wants a project code":                           job.BlameSite,
		"Socket timed out on send/recv operation":                    "",
		"Unable to contact slurm controller (receive failure)":       "",
	} {
		err := sbatch.refusal(&commandError{program: "sbatch", message: message})
		if blameOf(err) != want || !strings.Contains(err.Error(), message) {
			t.Errorf("%q: got %q with blame %q, want blame %q", message, err, blameOf(err), want)
		}
	}
}

func TestParseSqueue(t *testing.T) {
	got, err := parseSqueue(`Welcome | to | the | cluster
CLUSTER: east
JOBID|STATE|REASON|NAME
1|PENDING|Nodes required for job are DOWN, DRAINED or reserved|a
2|RUNNING|None|b|with|bars ` + "\xff" + `
3|COMPLETED|None|cut
in two
4_[0-9]|PENDING|JobHeldUser|array
5|RUNN
6|TIMEOUT|TimeLimit|c
7|OUT_OF_MEMORY|OutOfMemory|d
8|NODE_FAIL|NodeDown|e
9|COMPLETING|None|f
10|SOMETHING_NEW|None|g
`)
	want := []Entry{
		{Handle: "1", Name: "a", State: Waiting, Reason: "Nodes required for job are DOWN, DRAINED or reserved"},
		{Handle: "2", Name: "b|with|bars \xff", State: Running},
		{Handle: "3", Name: "cut", State: Over},
		{Handle: "6", Name: "c", State: Over, Fault: &job.Fault{Blame: job.BlameJob, Cause: job.CauseTimeLimit, Detail: "Slurm job 6 ended as TIMEOUT"}},
		{Handle: "7", Name: "d", State: Over, Fault: &job.Fault{Blame: job.BlameJob, Cause: job.CauseOutOfMemory, Detail: "Slurm job 7 ended as OUT_OF_MEMORY"}},
		{Handle: "8", Name: "e", State: Over, Fault: &job.Fault{Blame: job.BlameLost, Cause: "node failed", Detail: "Slurm job 8 ended as NODE_FAIL"}},
		{Handle: "9", Name: "f", State: Running},
		{Handle: "10", Name: "g", State: Running},
		{Handle: "5", State: Running},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
}

func TestStrangeOutputIsNotAnEmptyList(t *testing.T) {
	for _, out := range []string{"", "JOBID PARTITION NAME\n7 batch a\n"} {
		if _, err := parseSqueue(out); err == nil {
			t.Errorf("squeue output %q was accepted", out)
		}
		if _, err := parseSinfo(out, nil); err == nil {
			t.Errorf("sinfo output %q was accepted", out)
		}
	}
}

func TestParseSinfo(t *testing.T) {
	got, err := parseSinfo(`CLUSTER: east
gpu|up|7-00:00:00|mixed|8/56/0/64|32|256000|gpu:a100:4(S:0,1),gpu:t4:2,mps:600|nvlink,avx2
gpu|up|7-00:00:00|drained|0/0/48/48|48|128000|gpu:1|avx2
gpu|up|7-00:00:00|idle*|0/16/0/16|16|64000+|gpumem:80|(null)
gpu|up|7-00:00:00|idle|garbled|1|1|(null)|(null)
main*|up|infinite|idle~|0/16/0/16|8|4000|(null)|(null)
main*|up|infinite|maint|0/8/0/8|8|4000|(null)|(null)
off|down|30:00|idle|0/8/0/8|8|4000|(null)|(null)
old|inact|1:00:00|n/a|0/0/0/0|0|0|(null)|(null)
old|inact|1:00:00|n/a|0/0/0/99999999999999999999|0|0|(null)|(null)
*|up|30:00|idle|0/8/0/8|8|4000|(null)|(null)
secret|up|0:30|idle|0/8/0/8|8|4000|(null)|(null)
`, []string{"gpu", "main", "off", "old"})
	var want []host.Queue
	for _, p := range []queue{
		{name: "main", status: "up", cores: 24, freeCores: 16, largest: node{8, 4000, 0}},
		{
			name: "gpu", status: "up", maxMinutes: 10080, cores: 128, freeCores: 56,
			largest: node{48, 256000, 6}, features: []string{"avx2", "nvlink"},
		},
		{name: "off", status: "down", maxMinutes: 30, cores: 8, largest: node{8, 4000, 0}},
		{name: "old", status: "inactive", maxMinutes: 60},
		{name: "secret", status: "hidden", maxMinutes: 1, cores: 8, largest: node{8, 4000, 0}},
	} {
		want = append(want, p.describe())
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
}

func TestHopeless(t *testing.T) {
	for want, reasons := range map[bool][]string{
		true: {
			"PartitionConfig", "PartitionTimeLimit", "PartitionNodeLimit", "BadConstraints", "MaxMemPerLimit", "InvalidQOS",
			"QOSMaxWallDurationPerJobLimit", "QOSMaxGRESPerJob", "QOSMaxMemoryPerNode", "AssocMaxCpuMinutesPerJobLimit", "QOSMinGRES",
			"QOSNotAllowed", "Job's account not permitted to use this partition (gpu allows a not b)",
		},
		false: {
			"None", "Priority", "Resources", "PartitionDown", "PartitionInactive", "ReqNodeNotAvail, Reserved for maintenance",
			"JobHeldAdmin", "InvalidAccount", "QOSMaxJobsPerUserLimit", "QOSMaxCpuPerUserLimit", "QOSMaxNodePerUserLimit",
			"AssocMaxJobsLimit", "MaxNodePerAccount", "QOSGrpCPUMinutesLimit", "AssocGrpGRES",
		},
	} {
		for _, reason := range reasons {
			if got := slurmEntry("1", "PENDING", reason, "j").Hopeless; got != want {
				t.Errorf("%s: hopeless is %t", reason, got)
			}
		}
	}
}

func TestAvoid(t *testing.T) {
	for _, tt := range []struct {
		options, avoid []string
		want           string
	}{
		{avoid: []string{"n1", "gpu-2.east"}, want: "--exclude=n1,gpu-2.east"},
		{options: []string{"-x", "a[1-3]"}, want: `-x "a[1-3]"`},
		{options: []string{"--exclude=old", "-xa[1-3]"}, avoid: []string{"n1"}, want: `--exclude="a[1-3],n1"`},
		{options: []string{"--exclude=/etc/bad"}, avoid: []string{"n1"}, want: "--exclude=/etc/bad"},
		{avoid: []string{"", "n[1-9]", "a,b", "/etc/hosts", "-H", "a b", "n2\n", "n1"}, want: "--exclude=n1"},
	} {
		system := newSystem(t, Settings{Drop: sbatchSyntax.generated, Options: tt.options})
		if got := system.Script(Job{Avoid: tt.avoid}); got != "#!/bin/sh\n#SBATCH "+tt.want+"\nexec\n" {
			t.Errorf("%+v: got\n%s", tt, got)
		}
	}
}

func TestSlurmHolds(t *testing.T) {
	for _, tt := range []struct {
		state, reason, shown string
		held                 bool
	}{
		{"PENDING", "JobHeldAdmin", "JobHeldAdmin", true},
		{"PENDING", "JobHeldUser", "JobHeldUser", true},
		{"PENDING", "launch failed requeued held", "launch failed requeued held", true},
		{"REQUEUE_HOLD", "None", "REQUEUE_HOLD", true},
		{"RESV_DEL_HOLD", "Reservation", "Reservation", true},
		{"PENDING", "Priority", "Priority", false},
		{"RUNNING", "JobHeldAdmin", "", false},
	} {
		if e := slurmEntry("1", tt.state, tt.reason, "j"); e.Held != tt.held || e.Reason != tt.shown {
			t.Errorf("%s, %s: held is %t, for %q", tt.state, tt.reason, e.Held, e.Reason)
		}
	}
}
