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

	"github.com/gridwright/gridwright/internal/job"
)

func openGridEngine(t *testing.T, s Settings) *gridEngine {
	t.Helper()
	return mustOpen(t, "gridengine", s).(*gridEngine)
}

const sgeQueueConfigs = `qname                 all.q
pe_list               make fill,[@big=make fill \
                      smp]
qname                 pairs.q
pe_list               two club
qname                 serial.q
pe_list               NONE
`

// sampleCell has the complexes, each as a name, a type, a relation and the rest of its row.
func sampleCell(complexes ...string) *sgeCell {
	var table strings.Builder
	for _, row := range complexes {
		name, rest, _ := strings.Cut(row, " ")
		fmt.Fprintln(&table, name, name, rest, 0)
	}
	cell := newSGECell(table.String(), sgeQueueConfigs)
	for _, pe := range [][4]string{
		{"make", "$round_robin", "TRUE", "NONE"},
		{"fill", "$fill_up", "TRUE", "NONE"},
		{"smp", "$pe_slots", "FALSE", "NONE"},
		{"two", "2", "FALSE", "NONE"},
		{"club", "$pe_slots", "FALSE", "members"},
	} {
		cell.define(fmt.Sprintf("pe_name %s\nslots 64\nallocation_rule %s\ncontrol_slaves %s\nuser_lists %s\n", pe[0], pe[1], pe[2], pe[3]))
	}
	return cell
}

func TestGridEngineScript(t *testing.T) {
	g := openGridEngine(t, Settings{Options: []string{"-P", "proj", "-clear"}})
	g.cell.Store(sampleCell())
	got := g.Script(Job{Name: "gw-1", Queue: "all.q", Resources: job.Resources{Cores: 2, Walltime: 61}, Dir: "/a $HOME", Command: []string{"gw", "x"}})
	const want = `#!/bin/sh
#$ -clear
#$ -N gw-1
#$ -q all.q
#$ -S /bin/sh
#$ -wd /
#$ -o /dev/null
#$ -j y
#$ -r n
#$ -notify
#$ -pe smp 2
#$ -l h_rt=120
#$ -w e
#$ -P proj
exec /bin/sh -c 'cd "$0" && exec "$@" >>batch.out 2>&1' '/a $HOME' gw x
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestGridEngineRequests(t *testing.T) {
	const free, perSlot, perJob = "mem_free MEMORY <= YES NO 0", "mem_free MEMORY <= YES YES 0", "mem_free MEMORY <= YES JOB 0"
	cores := func(n int) job.Resources { return job.Resources{Cores: n} }
	ranks := func(n int) job.Resources { return job.Resources{Cores: n, Ranks: n} }
	memory, gpus := job.Resources{Cores: 3, Memory: 1000}, job.Resources{Cores: 3, GPUs: 2}
	for name, tt := range map[string]struct {
		job                      Job
		complexes, options, drop []string
		want                     string
	}{
		"one core":                 {job: Job{Resources: cores(1)}, want: "-w e"},
		"threads":                  {job: Job{Resources: cores(4)}, want: "-pe smp 4; -w e"},
		"ranks":                    {job: Job{Resources: ranks(4)}, want: "-pe fill 4; -w e"},
		"a fixed rule, open":       {job: Job{Queue: "pairs.q", Resources: cores(2)}, want: "-pe two 2; -w e"},
		"a fixed rule, too small":  {job: Job{Queue: "pairs.q", Resources: cores(4)}, want: "-pe club 4; -w e"},
		"ranks by a fixed rule":    {job: Job{Queue: "pairs.q", Resources: ranks(6)}, want: "-pe two 6; -w e"},
		"no environment":           {job: Job{Queue: "serial.q", Resources: cores(2)}, want: "unfit"},
		"too many slots":           {job: Job{Resources: ranks(65)}, want: "unfit"},
		"the site's queue":         {job: Job{Resources: cores(2)}, options: []string{"-q pairs.q"}, want: "-pe two 2; -w e"},
		"a name":                   {job: Job{Resources: ranks(4)}, options: []string{"-pe make"}, want: "-pe make 4; -w e"},
		"a name for others":        {job: Job{Resources: cores(4)}, options: []string{"-pe make"}, want: "-pe smp 4; -w e"},
		"a name, and one core":     {job: Job{Resources: cores(1)}, options: []string{"-pe", "smp"}, want: "-w e"},
		"a name as the last hope":  {job: Job{Queue: "serial.q", Resources: cores(4)}, options: []string{"-pe make"}, want: "-pe make 4; -w e"},
		"a pattern":                {job: Job{Resources: ranks(4)}, options: []string{"-pe 'mpi*'"}, want: "-pe mpi* 4; -w e"},
		"a count":                  {job: Job{Resources: memory}, complexes: []string{perSlot}, options: []string{"-pe", "smp", "4-8"}, want: "-l mem_free=250M; -w e; -pe smp 4-8"},
		"no environment is wanted": {job: Job{Resources: memory}, complexes: []string{perSlot}, drop: []string{"pe"}, want: "-l mem_free=1000M; -w e"},

		"memory for each slot": {job: Job{Resources: memory}, complexes: []string{perSlot}, want: "-pe smp 3; -l mem_free=334M; -w e"},
		"memory for the job":   {job: Job{Resources: memory}, complexes: []string{perJob}, want: "-pe smp 3; -l mem_free=1000M; -w e"},
		"memory as a load":     {job: Job{Resources: memory}, complexes: []string{free, "h_vmem MEMORY <= YES NO 0"}, want: "-pe smp 3; -l mem_free=1000M"},
		"memory in two ways": {
			job: Job{Resources: memory}, complexes: []string{free, "m_mem_free MEMORY <= YES YES 0", "h_vmem MEMORY <= FORCED NO 0"},
			want: "-pe smp 3; -l m_mem_free=334M; -l h_vmem=683M; -w e",
		},
		"a default too small for the runner": {complexes: []string{"h_vmem MEMORY <= YES YES 1G"}, want: "-l h_vmem=2048M; -w e"},
		"a default that will do":             {complexes: []string{"h_vmem MEMORY <= YES YES 4G"}, want: "-w e"},
		"the site's memory":                  {job: Job{Resources: memory}, complexes: []string{perSlot}, options: []string{"-l mf=2G,arch=x"}, want: "-pe smp 3; -l mf=2G,arch=x"},

		"GPUs for the host":   {job: Job{Resources: gpus}, complexes: []string{"gpu RSMAP <= YES HOST 0"}, want: "-pe smp 3; -l gpu=2; -w e"},
		"GPUs for each slot":  {job: Job{Resources: gpus}, complexes: []string{"gpu BOOL == YES NO 0", "ngpus INT <= YES YES 0"}, want: "-pe smp 3; -l ngpus=0.6666; -w e"},
		"named, for each":     {job: Job{Resources: gpus}, complexes: []string{"gpu RSMAP <= YES YES 0"}, want: "-pe smp 3; -l gpu=1; -w e"},
		"nodes to avoid":      {job: Job{Avoid: []string{"n1", "a|b", "n2.x"}}, want: "-l hostname=!(n1|n2.x); -w e"},
		"the site's own host": {job: Job{Avoid: []string{"n1"}}, options: []string{"-l h=big*"}, want: "-l h=big*"},
	} {
		text, err := openGridEngine(t, Settings{Options: tt.options, Drop: tt.drop}).request(tt.job, sampleCell(tt.complexes...))
		var got []string
		for line := range strings.Lines(text) {
			if f := strings.Fields(line); len(f) > 1 && slices.Contains([]string{"-pe", "-l", "-w"}, f[1]) {
				got = append(got, strings.Join(f[1:], " "))
			}
		}
		if blameOf(err) == job.BlameUnfit {
			got = []string{"unfit"}
		}
		if strings.Join(got, "; ") != tt.want {
			t.Errorf("%s: got %q, want %q", name, strings.Join(got, "; "), tt.want)
		}
	}
}

func TestGridEngineBadSettings(t *testing.T) {
	wantRefused(t, "gridengine", map[string]Settings{
		"not an option of qsub": {Options: []string{"--account=x"}},
		"on one line":           {Options: []string{"-P x\nrm y"}},
		"an array":              {Options: []string{"-t 1-5"}},
		"choose from":           {Drop: []string{"time"}},
	})
}

func TestGridEngineAnswers(t *testing.T) {
	for out, want := range map[string]Handle{
		"17\n": "17", "17.1-3:1\n": "17", "Hours left:\n42\nYour job 17 (\"a (b)\") has been submitted\n": "17", "42\n17\n": "", "": "",
	} {
		if got, _ := sgeQsub.handle(out); got != want {
			t.Errorf("%q gives %q, want %q", out, got, want)
		}
	}
	for said, want := range map[string]job.Blame{
		"job rejected: only 5 jobs are allowed per user (current job count: 5)":   job.BlameBusy,
		`unable to contact qmaster using port 6444 on host "m"`:                   job.BlameBusy,
		"error: no suitable queues":                                               job.BlameUnfit,
		"job rejected: no project assigned to job":                                job.BlameSite,
		`denied: host "h" is no submit host`:                                      job.BlameSite,
		"failed receiving gdi request response for mid=1 (got syncron message).":  "",
		"error: commlib error: got read error (closing \"m/qmaster/1\") Exiting.": "",
	} {
		if got := blameOf(sgeQsub.refusal(&commandError{program: "qsub", message: "Unable to run job: " + said})); got != want {
			t.Errorf("%q is blamed on %q, want %q", said, got, want)
		}
	}
}

func sgeListing(body ...string) string {
	return "<?xml version='1.0'?>\n<job_info  xmlns:xsd=\"qstat.xsd\">\n<queue_info>\n" + strings.Join(body, "\n") + "\n</queue_info>\n<job_info>\n</job_info>\n</job_info>\n"
}

func sgeJob(id, name, state string) string {
	return fmt.Sprintf("<job_list state=\"x\">\n<JB_job_number>%s</JB_job_number>\n<JB_name>%s</JB_name>\n<state>%s</state>\n</job_list>", id, name, state)
}

// sgeInstance has 8 slots, of which 2 are in use. A resource is name=value.
func sgeInstance(name, kinds, state, resources string, jobs ...string) string {
	text := fmt.Sprintf("<Queue-List>\n<name>%s</name>\n<qtype>%s</qtype>\n<slots_used>2</slots_used>\n<slots_resv>0</slots_resv>\n<slots_total>8</slots_total>\n", name, kinds)
	if state != "" {
		text += "<state>" + state + "</state>\n"
	}
	for resource := range strings.FieldsSeq(resources) {
		name, value, _ := strings.Cut(resource, "=")
		text += fmt.Sprintf("<resource name=%q type=\"qf\">%s</resource>\n", name, value)
	}
	return text + strings.Join(jobs, "\n") + "</Queue-List>"
}

func TestGridEngineStates(t *testing.T) {
	for want, states := range map[string]string{
		"waiting": "qw Rq w", "held": "hqw hRwq hRq Eqw Ehqw EhRqw", "running": "r t Rr hr s S T Rs tS new", "deleted": "dr dt dRr ds",
	} {
		for state := range strings.FieldsSeq(states) {
			e, got := sgeEntry("1", "n", state), "running"
			switch {
			case e.Fault != nil && e.State == Running:
				got = "deleted"
			case e.State == Waiting && e.Held && strings.Contains(e.Reason, state):
				got = "held"
			case e.State == Waiting:
				got = "waiting"
			}
			if got != want || e.State == Over {
				t.Errorf("%s gives %+v, want it %s", state, e, want)
			}
		}
	}
}

func TestGridEngineListing(t *testing.T) {
	whole := sgeListing(sgeJob("1", "a&amp;b", "r"), sgeJob("x", "lost", "r"), sgeJob("3", "caf\xe9 & <", "qw"), sgeJob("4", "n", ""), sgeJob("5", "e", "Eqw"), sgeJob("6", "h", "hqw"))
	got, err := parseSGEJobs(whole)
	explainSGEHolds(got, `=====
job_number:                 5
error reason          1:      01/02/2026 03:04:05 [1000:77]: error: can't chdir to /x: No such file or directory
=====
job_number:                 6
jid_predecessor_list (req):  1,2
jid_predecessor_list:       1
`)
	want := []Entry{
		{Handle: "1", Name: "a&b", State: Running},
		{Handle: "3", Name: "caf\xe9 &"},
		{Handle: "4", Name: "n", State: Running},
		{Handle: "5", Name: "e", Held: true, Reason: "in an error state (Eqw): can't chdir to /x: No such file or directory"},
		{Handle: "6", Name: "h", Held: true, Reason: "on hold (hqw): it waits for job 1"},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
	for _, out := range []string{"", "job-ID prior name\n1 0.5 a\n", "<Data><Job></Job></Data>", strings.TrimSuffix(whole, "</job_info>\n")} {
		if _, err := parseSGEJobs(out); err == nil {
			t.Errorf("%q was taken for a list", out)
		}
	}
}

var sgeSampleQueues = sgeListing(
	sgeInstance("long@a", "BP", "au", "seq_no=9 slots=6 h_rt=2:00:00:00"),
	sgeInstance("long@b", "BP", "", "seq_no=9 slots=3 h_rt=48:00:00 mem_total=1.500G", sgeJob("1", "n", "r")),
	sgeInstance("long@c", "BP", "a", "seq_no=9 slots=6 h_rt=01:00:00 mem_total=489.848M"),
	sgeInstance("short@a", "BIP", "", "seq_no=1 slots=6 h_rt=01:00:00 s_rt=00:29:59"),
	sgeInstance("", "B", "", ""),
	sgeInstance("login@a", "IP", "", "seq_no=10 slots=6 h_rt=infinity"),
	sgeInstance("off@a", "B", "d", "seq_no=10 slots=6 h_rt=00:00:30"),
)

func TestGridEngineQueueSums(t *testing.T) {
	queues, err := parseSGEQueues(sgeSampleQueues, map[string]int{"long": 4})
	want := []string{"short up 6/8 29min 8x0Mx0 []", "long up 3/24 2880min 8x1536Mx4 []", "login interactive 0/8 0min 8x0Mx0 []", "off disabled 0/8 1min 8x0Mx0 []"}
	if diff := cmp.Diff(want, queueLines(queues)); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

// The node may not ask qstat, which is not in its PATH.
func TestGridEngineInsideAJob(t *testing.T) {
	spool := t.TempDir()
	for name, text := range map[string]string{"config": "", "hosts": "n10.x 5 q@n10.x UNDEFINED\nn1.x 2 q@n1.x UNDEFINED\nn1.x 1 p@n1.x UNDEFINED\n"} {
		if err := os.WriteFile(filepath.Join(spool, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Chtimes(filepath.Join(spool, "config"), time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	system := Around([]string{
		"JOB_ID=7", "SGE_JOB_SPOOL_DIR=" + spool, "QUEUE=q", "HOSTNAME=n1", "NHOSTS=2", "NSLOTS=8", "PE=mpi", "PE_HOSTFILE=" + spool + "/hosts", "SGE_HGR_gpu=gpu1 gpu3",
	})
	if diff := cmp.Diff(Allocation{Handle: "7", Queue: "q", Node: "n1", Cores: 3, GPUs: []string{"1", "3"}}, system.Allocation(t.Context())); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]string{"NSLOTS=2", "NHOSTS=1", "PE", "PE_HOSTFILE", "SGE_HGR_gpu=gpu3"}, system.Narrow(job.Resources{Cores: 2}, []string{"3"})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for asked, want := range map[job.Seconds]bool{0: false, 3590: true, 3600: true, 3601: false} {
		if got := system.(Warner).Overran(t.Context(), asked); got != want {
			t.Errorf("after an hour of %v, Overran is %t", asked, got)
		}
	}
	if !system.Owns("NSLOTS") || !system.Owns("SGE_O_HOME") || system.Owns("PATH") {
		t.Error("it owns the wrong variables")
	}
	if Around([]string{"JOB_ID=7", "SGE_ROOT=/sge"}) != nil {
		t.Error("a login with a JOB_ID is taken for a job")
	}
}

func FuzzGridEngineJobs(f *testing.F) {
	f.Add(sgeListing(sgeJob("1", "a&amp;b", "dr"), sgeJob("2", "\xe9<", "Eqw")), "job_number: 2\nerror reason 1: x\n")
	f.Fuzz(func(t *testing.T, out, details string) {
		entries, err := parseSGEJobs(out)
		if err == nil && !strings.Contains(out, "</job_info>") {
			t.Error("output with no end was taken for a list")
		}
		explainSGEHolds(entries, details)
		for _, e := range entries {
			if !isID(e.Handle) || e.State == Over || e.Held != (e.Reason != "") || e.Held && e.State != Waiting {
				t.Errorf("%+v makes no sense", e)
			}
		}
	})
}

func FuzzGridEngineQueues(f *testing.F) {
	f.Add(sgeSampleQueues, "h_vmem v MEMORY <= YES YES 1e999G 0\ngpu g INT <= YES YES 0 0\n", sgeQueueConfigs)
	f.Fuzz(func(t *testing.T, out, complexes, configs string) {
		queues, _ := parseSGEQueues(out, nil)
		wantSoundQueues(t, queues)
		cell := newSGECell(complexes, configs)
		requests, _ := cell.resources(job.Resources{Memory: 100, GPUs: 1}, 3)
		for _, word := range append(requests, cell.allOffered()...) {
			if strings.HasPrefix(word, "-") || strings.ContainsAny(word, " \r\n#") {
				t.Errorf("%q is not one plain word", word)
			}
		}
	})
}
