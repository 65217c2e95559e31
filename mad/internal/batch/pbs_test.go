package batch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
)

// scripted returns an environment in which each program is the shell's commands that are given for it.
func scripted(t *testing.T, programs map[string]string) []string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range programs {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return []string{"PATH=" + dir}
}

// directivesOf joins a script's directives with "|".
func directivesOf(script, marker string) string {
	var found []string
	for line := range strings.Lines(script) {
		if directive, ok := strings.CutPrefix(line, marker+" "); ok {
			found = append(found, strings.TrimSpace(directive))
		}
	}
	return strings.Join(found, "|")
}

// queueLines gives each queue's name, status, free and all cores, minutes, largest node and features.
func queueLines(queues []host.Queue) (lines []string) {
	for _, q := range queues {
		n := func(name string) int { return int(q.Attributes[name].Number) }
		lines = append(lines, fmt.Sprintf("%s %s %d/%d %dmin %dx%dMx%d [%s]", q.Name, q.Attributes[host.QueueStatus].Text,
			n(host.QueueFreeNodeCount), n(host.QueueNodeCount), n(host.QueueMaxTime),
			n(host.QueueNodeCores), n(host.QueueNodeMemMB), n(host.QueueNodeGPUs), q.Attributes[host.QueueFeatures].Text))
	}
	return lines
}

// The file of PBS Professional's settings is there, or is not.
const asPro, asTorque = "PBS_CONF_FILE=/dev/null", "PBS_CONF_FILE=/nonexistent"

func TestPBSScript(t *testing.T) {
	const common = "-N j|-q q|-S /bin/sh|-o /dev/null|-j oe|-m n|-r n|"
	large := job.Resources{Cores: 6, GPUs: 2, Memory: 1000, Walltime: 100*3600 + 61}
	mpi := job.Resources{Cores: 6, Ranks: 3, GPUs: 2, Memory: 1000}
	tests := []struct {
		name          string
		options, drop []string
		resources     job.Resources
		pro, torque   string
	}{
		{name: "least", pro: "-l select=1:ncpus=1", torque: "-l nodes=1:ppn=1"},
		{
			name: "one node", resources: large,
			pro:    "-l select=1:ncpus=6:mem=1000mb:ngpus=2|-l walltime=100:02:00",
			torque: "-l nodes=1:ppn=6:gpus=2|-l mem=1000mb|-l walltime=100:02:00",
		},
		{
			name: "MPI", resources: mpi,
			pro:    "-l select=2:ncpus=2:mpiprocs=1:mem=334mb:ngpus=1+1:ncpus=2:mpiprocs=1:mem=334mb",
			torque: "-l nodes=2:ppn=2:gpus=1+1:ppn=2|-l mem=1000mb",
		},
		{name: "dropped", resources: large, drop: []string{"mem", "gpus", "walltime"}, pro: "-l select=1:ncpus=6", torque: "-l nodes=1:ppn=6"},
		{
			name: "no select", resources: large, drop: []string{"select", "walltime"},
			pro: "-l ncpus=6|-l ngpus=2|-l mem=1000mb", torque: "-l nodes=1:ppn=6:gpus=2|-l mem=1000mb",
		},
		{
			name: "the site's memory", resources: large, options: []string{"-l mem=4gb"}, drop: []string{"walltime"},
			pro: "-l ncpus=6|-l ngpus=2|-l mem=4gb", torque: "-l nodes=1:ppn=6:gpus=2|-l mem=4gb",
		},
		{
			name: "the site's nodes", resources: large, options: []string{"-l nodes=2"}, drop: []string{"walltime"},
			pro: "-l mem=1000mb|-l nodes=2", torque: "-l mem=1000mb|-l nodes=2",
		},
		{
			name: "overridden", resources: large, options: []string{"-lselect=2,walltime=5:00", "-A", "my project"},
			pro: `-l select=2,walltime=5:00|-A "my project"`, torque: `-l select=2,walltime=5:00|-A "my project"`,
		},
	}
	for _, tt := range tests {
		for branch, want := range map[string]string{asPro: tt.pro, asTorque: tt.torque} {
			system := mustOpen(t, "pbs", Settings{Env: []string{branch}, Options: tt.options, Drop: tt.drop})
			if got := directivesOf(system.Script(Job{Name: "j", Queue: "q", Resources: tt.resources}), "#PBS"); got != common+want {
				t.Errorf("%s with %s:\n got %s\nwant %s", tt.name, branch, got, common+want)
			}
		}
	}
}

func TestPBSBadSettings(t *testing.T) {
	wantRefused(t, "pbs", map[string]Settings{
		"not an option of qsub": {Options: []string{"--account=a"}},
		"on one line":           {Options: []string{"-A a\n#PBS -h"}},
		"PBS_DEFAULT=SERVER":    {Options: []string{"-q long@far"}},
		"choose from name":      {Drop: []string{"time"}},
	})
}

func TestPBSSubmitter(t *testing.T) {
	for out, want := range map[string]Handle{
		"17.head.example.org\n": "17.head.example.org", "0.head\n": "0.head", "17\n": "17",
		"Hours left:\n42\n3.5\n17.pbs-01\n": "17.pbs-01", "17.a\n18.a\n": "", "17[].head\n": "", "": "",
	} {
		if got, err := pbsSubmitter.handle(out); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q and %v, want %q", out, got, err, want)
		}
	}
	for message, want := range map[string]job.Blame{
		"would exceed queue generic's per-user limit":                                       job.BlameBusy,
		"submit error (Maximum number of jobs already in queue for user MSG=total is 50)":   job.BlameBusy,
		"Connection refused; qsub: cannot connect to server head (errno=111)":               job.BlameBusy,
		"submit error (Can not establish connection)":                                       job.BlameBusy,
		"trqauthd unable to authorize user. Possible transient failure":                     job.BlameBusy,
		"Job violates queue and/or server resource limits":                                  job.BlameUnfit,
		"submit error (Job exceeds queue resource limits MSG=cannot locate feasible nodes)": job.BlameUnfit,
		"Job rejected by all possible destinations":                                         job.BlameUnfit,
		"Unknown resource: ngpus":                                                           job.BlameUnfit,
		"Bad UID for job execution":                                                         job.BlameSite,
		"Invalid Account":                                                                   job.BlameSite,
		"submit error (Premature End of File)":                                              "",
		"Batch protocol error":                                                              "",
		"submit error (Time out)":                                                           "",
	} {
		if got := blameOf(pbsSubmitter.refusal(&commandError{program: "qsub", message: message})); got != want {
			t.Errorf("%q: got %q, want %q", message, got, want)
		}
	}
}

// entryLine gives what an entry says, less its handle and name.
func entryLine(e Entry) string {
	words := []string{[]string{Waiting: "waiting", Running: "running", Over: "over"}[e.State], e.Reason}
	for word, is := range map[string]bool{"HELD": e.Held, "HOPELESS": e.Hopeless, "FAILED": e.Failed} {
		if is {
			words = append(words, word)
		}
	}
	if e.Fault != nil {
		words = append(words, e.Fault.Cause)
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), ", ")
}

func TestPBSStates(t *testing.T) {
	tests := []struct {
		branch           *pbsBranch
		attributes, want string
	}{
		{pbsPro, "Q;comment = Not Running: Insufficient amount of reso\n\turce: ncpus", "waiting, Not Running: Insufficient amount of resource: ncpus"},
		{pbsPro, "Q;comment = Can Never Run: no such node", "waiting, Can Never Run: no such node, HOPELESS"},
		{pbsPro, "H;Hold_Types = s;comment = job held, too many failed attempts to run", "waiting, held with Hold_Types = s: job held, too many failed attempts to run, HELD"},
		{torque, "W", "waiting"},
		{torque, "T", "waiting"},
		{pbsPro, "R;Variable_List = f=() {\n    job_state = F\n}", "running"},
		{pbsPro, "E;Exit_status = 0", "running"},
		{pbsPro, "S", "running"},
		{pbsPro, "M", "running"},
		{pbsPro, "?", "running"},
		{pbsPro, "F;substate = 92;Exit_status = 0", "over"},
		{pbsPro, "F;substate = 93;Exit_status = 1", "over, FAILED"},
		{pbsPro, "F;substate = 91;Exit_status = 0", "over, cancelled at the site"},
		{pbsPro, "F;Exit_status = -29", "over, " + job.CauseTimeLimit},
		{pbsPro, "F;Exit_status = -27", "over, " + job.CauseOutOfMemory},
		{pbsPro, "F;Exit_status = -20", "over, node failed"},
		{pbsPro, "F;Exit_status = -11", "over, FAILED"},
		{torque, "C;exit_status = -11", "over, " + job.CauseTimeLimit},
		{torque, "C;exit_status = -10", "over, " + job.CauseOutOfMemory},
		{torque, "C;exit_status = 271", "over, cancelled at the site"},
		{torque, "C;exit_status = 143", "over, cancelled at the site"},
		{torque, "C;exit_status = 15", "over, FAILED"},
		{torque, "C;exit_status = 137;Resource_List.walltime = 00:01:00;resources_used.walltime = 00:01:02", "over, " + job.CauseTimeLimit},
		{torque, "C", "over, cancelled at the site"},
		{torque, "C;exit_status = 271;Resource_List.walltime = 120:00:00;resources_used.walltime = 120:00:31", "over, " + job.CauseTimeLimit},
		{torque, "C;exit_status = 0;Resource_List.walltime = 00:01:00;resources_used.walltime = 00:01:02", "over"},
	}
	for _, tt := range tests {
		out := "Job Id: 7.head\n    Job_Name = gw-a\n    job_state = " + strings.ReplaceAll(tt.attributes, ";", "\n    ") + "\n\n"
		entries, err := tt.branch.parseQstat(out, []string{"7.head"})
		if err != nil || entries[0].Name != "gw-a" || entryLine(entries[0]) != tt.want {
			t.Errorf("%s, %q: got %+v and %v, want %s", tt.branch.name, tt.attributes, entries, err, tt.want)
		}
	}
}

func TestPBSList(t *testing.T) {
	const (
		two     = `case $* in *-H*) echo 'qselect: PBS is not configured to maintain job history' >&2;; *) echo 1.h; echo '5[].h'; echo 2.h; esac`
		secondQ = `printf 'Job Id: 2.h\n    job_state = Q\n\n'`
	)
	tests := []struct{ name, qselect, qstat, want string }{
		{"no jobs", "", "exit 1", ""},
		{"no history", two, `[ "$*" = '-f -E 1.h 2.h' ] && ` + secondQ, "1.h running;2.h waiting;"},
		{"history", `case $* in *-H\ -tm.gt.????????????) echo 2.h; esac`, `[ "$*" = '-f -E -x 2.h' ] && ` + secondQ, "2.h waiting;"},
		{"a banner", "echo Welcome; " + two, `[ "$*" = '-f -E 1.h 2.h' ] && echo Welcome && ` + secondQ, "1.h running;2.h waiting;"},
		{"in both lists", "printf '2.h\\r\\n'", `[ "$*" = '-f -E -x 2.h' ] && ` + secondQ, "2.h waiting;"},
		{"only arrays", "echo '5[].h'; echo 6-1.h", "exit 1", ""},
		{"one ends meanwhile", two, secondQ + "; echo 'qstat: Unknown Job Id 1.h' >&2; exit 153", "1.h running;2.h waiting;"},
		{"server down", "echo 'qselect: cannot connect to server h' >&2; exit 1", "", "error"},
		{"server down meanwhile", two, secondQ + "; echo 'qstat: cannot connect to server h' >&2; exit 1", "error"},
		{"other IDs", "echo 'job one'", "", "error"},
		{"a table", two, "echo '1.h  gw-a  me  0 Q batch'", "error"},
	}
	for _, tt := range tests {
		env := append(scripted(t, map[string]string{"qselect": tt.qselect, "qstat": tt.qstat}), asPro)
		if got := listLine(t, mustOpen(t, "pbs", Settings{Env: env})); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestPBSCancel(t *testing.T) {
	for complaint, harmless := range map[string]bool{
		"Job already in exit state": true, "Job is being recycled": true, "Job not found": true,
		"Unauthorized Request": false, "cannot connect to server h": false,
	} {
		env := scripted(t, map[string]string{"qdel": "echo qdel: " + complaint + " $1 >&2; exit 1"})
		if err := mustOpen(t, "pbs", Settings{Env: env}).Cancel(t.Context(), []Handle{"7.h"}); (err == nil) != harmless {
			t.Errorf("%s: got %v", complaint, err)
		}
	}
}

func listLine(t *testing.T, system System) (line string) {
	entries, err := system.List(t.Context())
	if err != nil {
		return "error"
	}
	for _, e := range entries {
		line += fmt.Sprintf("%s %s;", e.Handle, entryLine(e))
	}
	return line
}

const (
	pbsServerSample = "Server: head\n    default_queue = work\n    resources_max.walltime = 168:00:00\n"
	pbsQueuesSample = `Queue: gpu
    queue_type = Execution
    resources_max.walltime = 120:00:00
    hasnodes = True
    enabled = True
    started = True

Queue: work
    queue_type = Route
    enabled = True
    started = True

Queue: big
    queue_type = Execution
    default_chunk.ncpus = 1
    default_chunk.Qlist = big
    enabled = True
    started = False

Queue: inner
    queue_type = Execution
    from_route_only = True
    enabled = True
    started = True

Queue: old
    queue_type = Execution
    resources_default.neednodes = ib
    enabled = False
    started = True
`
	proNodesSample = `g1
     state = free
     resources_available.mem = 64gb
     resources_available.ncpus = 16
     resources_available.ngpus = 4
     resources_assigned.ncpus = 6
     queue = gpu

b1
     state = job-busy
     resources_available.mem = 1073741824b
     resources_available.ncpus = 32
     resources_available.Qlist = small,big
     resources_assigned.ncpus = 32

c1
     state = state-unknown,down
     resources_available.mem = <various>
     resources_available.ncpus = 8
`
	torqueNodesSample = `t1
     state = free
     np = 12
     properties = ib,avx
     jobs = 0-2,5/17.head, 7/18.head,8/19-1.head
     status = rectime=1,jobs=17.head 18.head,state=free,physmem=2097152kb,availmem=9999999kb
     gpus = 1

t2
     state = offline
     np = 8
     status = state=free,physmem=1048576kb
`
)

func TestPBSQueues(t *testing.T) {
	for nodes, want := range map[string][]string{
		proNodesSample: {
			"work up 10/56 10080min 32x65536Mx4 []", "gpu up 10/16 7200min 16x65536Mx4 []", "big stopped 0/32 10080min 32x1024Mx0 []",
			"inner routed 0/40 10080min 32x1024Mx0 []", "old disabled 0/0 10080min 0x0Mx0 []",
		},
		torqueNodesSample: {
			"work up 6/20 10080min 12x2048Mx1 [avx,ib]", "gpu up 0/0 7200min 0x0Mx0 []", "big stopped 0/0 10080min 0x0Mx0 []",
			"inner routed 0/20 10080min 12x2048Mx1 [avx,ib]", "old disabled 0/12 10080min 12x2048Mx1 [avx,ib]",
		},
	} {
		queues, err := parsePBSQueues(pbsServerSample, pbsQueuesSample, nodes)
		if diff := cmp.Diff(want, queueLines(queues)); err != nil || diff != "" {
			t.Errorf("error %v (-want +got):\n%s", err, diff)
		}
	}
	if _, err := parsePBSQueues("", "Queue  Memory CPU Time\nwork   --     --\n", ""); err == nil {
		t.Error("a table was taken for a cluster with no queues")
	}
}

func TestPBSWithNoNodes(t *testing.T) {
	for complaint, want := range map[string]string{"Server has no node list": "q up 0/0 0min 0x0Mx0 []", "cannot connect to server h": ""} {
		queues, err := mustOpen(t, "pbs", Settings{Env: scripted(t, map[string]string{
			"qstat":    `printf 'Queue: q\n    enabled = True\n    started = True\n'`,
			"pbsnodes": "echo pbsnodes: " + complaint + " >&2; exit 1",
		})}).Queues(t.Context())
		if got := strings.Join(queueLines(queues), ""); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q and %v, want %q", complaint, got, err, want)
		}
	}
}

func TestPBSAllocation(t *testing.T) {
	tests := []struct {
		name, env, attributes string
		want                  Allocation
		narrowed              string
	}{
		{
			"PBS Professional", "NCPUS=8 OMP_NUM_THREADS=8 CUDA_VISIBLE_DEVICES=GPU-a,GPU-b",
			"Resource_List.nodect = 1;Resource_List.mem = 2gb;Resource_List.walltime = 02:00:00;resources_used.walltime = 00:30:00",
			Allocation{Cores: 8, Memory: 2048, GPUs: []string{"GPU-a", "GPU-b"}, Left: 90 * time.Minute},
			"NCPUS=2 OMP_NUM_THREADS=2",
		},
		{
			"Torque on two nodes", "PBS_NUM_PPN=4 PBS_NP=8 PBS_NUM_NODES=2 OMP_NUM_THREADS=1",
			"Resource_List.nodect = 2;Resource_List.mem = 2gb;Resource_List.walltime = 02:00:00;Walltime.Remaining = 600",
			Allocation{Cores: 4, Left: 10 * time.Minute},
			"PBS_NP=2 PBS_NUM_PPN=2 PBS_NUM_NODES=1",
		},
		{"no limits", "NCPUS=2", "resources_used.walltime = 00:30:00", Allocation{Cores: 2}, ""},
	}
	for _, tt := range tests {
		env := scripted(t, map[string]string{"qstat": "echo 'Job Id: 7.h\n    " + strings.ReplaceAll(tt.attributes, ";", "\n    ") + "'"})
		system := Around(append(env, strings.Fields("PBS_JOBID=7.h PBS_JOBCOOKIE=c PBS_QUEUE=q "+tt.env)...))
		tt.want.Handle, tt.want.Queue = "7.h", "q"
		if diff := cmp.Diff(tt.want, system.Allocation(t.Context()), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tt.name, diff)
		}
		if got := strings.Join(system.Narrow(job.Resources{Cores: 2}, nil), " "); got != tt.narrowed {
			t.Errorf("%s: narrowed by %q, want %q", tt.name, got, tt.narrowed)
		}
		if !system.Owns("PBS_NODEFILE") || system.Owns("PBS_DEFAULT") {
			t.Error("it should own a job's variables, and not the site's")
		}
	}
}

func FuzzPBSJobs(f *testing.F) {
	f.Add("7.head\n8[].head\n9\n", "Job Id: 7.head\n    Job_Name = a\n\tb\n    job_state = H\n\nJob Id: 9\n    job_state = C\n    exit_status = -11\n")
	f.Fuzz(func(t *testing.T, qselect, qstat string) {
		ids, _ := parseQselect(qselect)
		entries, err := torque.parseQstat(qstat, ids)
		if err == nil && len(entries) != len(ids) {
			t.Errorf("%d jobs have %d entries", len(ids), len(entries))
		}
		for _, e := range entries {
			if !isID(e.Handle[:1]) || e.Fault != nil && e.State != Over || e.Reason != "" && e.State != Waiting {
				t.Errorf("%+v makes no sense", e)
			}
		}
	})
}

func FuzzPBSQueues(f *testing.F) {
	f.Add(pbsQueuesSample, proNodesSample)
	f.Add(pbsQueuesSample, torqueNodesSample)
	f.Fuzz(func(t *testing.T, qstat, pbsnodes string) {
		queues, _ := parsePBSQueues(pbsServerSample, qstat, pbsnodes)
		wantSoundQueues(t, queues)
	})
}

func wantSoundQueues(t *testing.T, queues []host.Queue) {
	t.Helper()
	for _, q := range queues {
		if free := q.Attributes[host.QueueFreeNodeCount].Number; q.Name == "" || free < 0 || free > q.Attributes[host.QueueNodeCount].Number {
			t.Errorf("%+v makes no sense", q)
		}
	}
}
