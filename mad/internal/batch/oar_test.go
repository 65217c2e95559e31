package batch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/words"
)

// oarnodesOf prints nodes of 4 resources each, whose IDs count from 1. In a node's
// properties, $r is that ID, $h counts pairs of resources, and $i counts within the node.
func oarnodesOf(nodes ...string) string {
	var table []string
	for n, properties := range nodes {
		for i := range 4 {
			id := 4*n + i + 1
			own := strings.NewReplacer("$r", fmt.Sprint(id), "$h", fmt.Sprint((id+1)/2), "$i", fmt.Sprint(i)).Replace(properties)
			table = append(table, fmt.Sprintf(`"%d" : {"resource_id":%[1]d, "network_address":"n%d", "type":"default", "state":"Alive", %s}`, id, n, own))
		}
	}
	return "{\n" + strings.Join(table, ",\n") + "\n}\n"
}

// mixedOAR has two small nodes, and a large one with two GPUs.
var mixedOAR = oarnodesOf(
	`"host":"n0", "core":$r, "gpu":null, "memnode":4000`,
	`"host":"n1", "core":$r, "gpu":0, "memnode":4000`,
	`"host":"n2", "core":$r, "gpu":$h, "memnode":16000`,
)

func printing(text string) string { return "printf %s " + words.Quote(text) }

// seeingOAR returns a system that has asked for its queues.
func seeingOAR(t *testing.T, s Settings, oarnodes, oarstat string) (System, []host.Queue, error) {
	t.Helper()
	s.Env = scripted(t, map[string]string{"oarnodes": printing(oarnodes), "oarstat": printing(oarstat)})
	system := mustOpen(t, "oar", s)
	queues, err := system.Queues(t.Context())
	return system, queues, err
}

func TestOARScript(t *testing.T) {
	plain := []string{"name", "directory", "stdout", "stderr", "checkpoint"}
	large := job.Resources{Cores: 2, Memory: 8000, Walltime: 90}
	tests := []struct {
		name, oarnodes string
		options, drop  []string
		job            Job
		want           string
	}{
		{
			name: "least", drop: []string{}, job: Job{Name: "j", Queue: "default"},
			want: "--name j|--directory /|--stdout /dev/null|--stderr /dev/null|--checkpoint 30|-l /host=1/core=1",
		},
		{name: "a queue", job: Job{Queue: "besteffort"}, want: "--queue besteffort|-l /host=1/core=1"},
		{name: "one node", job: Job{Resources: large}, want: "-l /host=1/core=2,walltime=0:02:30|-p memnode NOT IN ('4000')"},
		{name: "memory that all have", job: Job{Resources: job.Resources{Memory: 4000, Walltime: 200000}}, want: "-l /host=1/core=1,walltime=55:34:20"},
		{name: "a GPU", job: Job{Resources: job.Resources{Cores: 1, GPUs: 1}}, want: "-l /host=1/gpu=1|-p gpu <> '0'"},
		{name: "more cores than a GPU has", job: Job{Resources: job.Resources{Cores: 3, GPUs: 1}}, want: "-l /host=1/gpu=2|-p gpu <> '0'"},
		{name: "MPI", job: Job{Resources: job.Resources{Cores: 10, Ranks: 10}}, want: "-l /core=10"},
		{name: "MPI with threads", job: Job{Resources: job.Resources{Cores: 8, Ranks: 4}}, want: "-l /host=2/core=4"},
		{name: "MPI with memory", job: Job{Resources: job.Resources{Cores: 6, Ranks: 6, Memory: 9000}}, want: "-l /host=3/core=2"},
		{name: "nodes to avoid", job: Job{Avoid: []string{"n0", "it's", "n1"}}, want: "-l /host=1/core=1|-p network_address NOT IN ('n0', 'n1')"},
		{name: "no properties", oarnodes: oarnodesOf(`"cpuset":"$i"`), job: Job{Resources: large}, want: "-l /network_address=1/resource_id=2,walltime=0:02:30"},
		{
			name: "cores numbered on each node", oarnodes: oarnodesOf(`"core":$i`, `"core":$i`),
			job: Job{Resources: job.Resources{Cores: 8, Ranks: 8}}, want: "-l /resource_id=8",
		},
		{
			name: "gigabytes", oarnodes: oarnodesOf(`"core":"$r", "mem":"4"`, `"core":"$r", "mem":"64"`),
			job: Job{Resources: large}, want: "-l /network_address=1/core=2,walltime=0:02:30|-p mem NOT IN ('4')",
		},
		{name: "dropped", drop: append([]string{"mem", "walltime"}, plain...), job: Job{Resources: large}, want: "-l /host=1/core=2"},
		{name: "all dropped", drop: oarsubSyntax.generated, job: Job{Queue: "q", Resources: large}},
		{name: "the site's time", options: []string{"-l walltime=12"}, job: Job{Resources: job.Resources{Walltime: 1}}, want: "-l /host=1/core=1,walltime=12"},
		{
			name: "the site's hierarchies", options: []string{"-l", "/nodes=1", "--resource={cluster='a'}"}, job: Job{Resources: job.Resources{Walltime: 60}},
			want: "-l /nodes=1,walltime=0:02:00|-l {cluster='a'}/host=1/core=1,walltime=0:02:00",
		},
		{
			name: "the site's properties", options: []string{`-p "a=1 OR b=2"`, "-tbesteffort", "--project", "p"}, job: Job{Resources: large},
			want: "-t besteffort|--project p|-l /host=1/core=2,walltime=0:02:30|-p (a=1 OR b=2) AND memnode NOT IN ('4000')",
		},
	}
	for _, tt := range tests {
		if tt.drop == nil {
			tt.drop = plain
		}
		if tt.oarnodes == "" {
			tt.oarnodes = mixedOAR
		}
		system, _, err := seeingOAR(t, Settings{Options: tt.options, Drop: tt.drop}, tt.oarnodes, "")
		if got := directivesOf(system.Script(tt.job), "#OAR"); err != nil || got != tt.want {
			t.Errorf("%s: got %q, %v\nwant %q", tt.name, got, err, tt.want)
		}
	}
}

func TestOARRefusesSettings(t *testing.T) {
	wantRefused(t, "oar", map[string]Settings{
		"choose from name":     {Drop: []string{"time"}},
		"not an option":        {Options: []string{"besteffort"}},
		"site's reservation":   {Options: []string{"-r 2030-01-01 00:00:00"}},
		"with -I":              {Options: []string{"-I"}},
		"with --array":         {Options: []string{"--array=3"}},
		"not the ID of a job;": {Reservation: "course"},
	})
	for _, k := range kinds {
		if _, err := New(k.name, Settings{Reservation: "12"}); (err == nil) != k.reserves {
			t.Errorf("%s with a reservation: %v", k.name, err)
		}
	}
}

func TestLoginCommand(t *testing.T) {
	for _, name := range []string{"plain", `a b'c"d$HOME !! #e`, "100%s`id`", `back\\slash\n`, "two\nlines\r", "é\xff"} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(`printf %s "$0"`), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, login := range []string{"sh", "bash", "tcsh", "zsh", "fish"} {
			out, err := exec.CommandContext(t.Context(), login, "-c", loginCommand(path)).Output()
			if !errors.Is(err, exec.ErrNotFound) && string(out) != path {
				t.Errorf("%s ran %q (%v), want %q", login, out, err, path)
			}
		}
	}
}

func TestOarsub(t *testing.T) {
	const notices = "echo '[ADMISSION RULE] Set default walltime to 7200.'\n"
	tests := []struct {
		oarsub string
		want   Handle
		blame  job.Blame
	}{
		{oarsub: "echo OAR_JOB_ID=17", want: "17"},
		{oarsub: "echo '# Filtering out exotic resources'; echo OAR_JOB_ID=17", want: "17"},
		{oarsub: "echo OAR_JOB_ID=-5"},
		{oarsub: "echo OAR_JOB_ID=17; echo '[ERROR] Cannot connect to executor head:6666. Job is killed.' >&2; exit 9"},
		{oarsub: "echo 'There are not enough resources for your request' >&2; echo OAR_JOB_ID=-5; exit 8", blame: job.BlameUnfit},
		{oarsub: "echo 'Bad resource request (column \"x\" does not exist)' >&2; echo OAR_JOB_ID=-5; exit 8", blame: job.BlameSite},
		{oarsub: "echo \"# Error: queue 'x' does not exist\" >&2; exit 248", blame: job.BlameSite},
		{oarsub: "echo '[ADMISSION RULE] Error: you cannot have more than 50 waiting jobs' >&2; exit 254", blame: job.BlameBusy},
		{oarsub: "echo '[ADMISSION RULE] Error: inner job is requesting an invalid container id.' >&2; exit 254", blame: job.BlameBusy},
		{oarsub: "echo '[ADMISSION RULE] The maximum walltime is 1 hour' >&2; exit 254", blame: job.BlameUnfit},
		{oarsub: `case $* in *walltime=2:00:00*) echo OAR_JOB_ID=18;; *) echo 'Walltime too big' >&2; exit 254; esac`, want: "18"},
	}
	for _, tt := range tests {
		env := scripted(t, map[string]string{"oarnodes": printing(mixedOAR), "oarsub": notices + tt.oarsub})
		h, err := mustOpen(t, "oar", Settings{Env: env}).Submit(t.Context(), Job{Name: "j", Dir: t.TempDir(), Resources: job.Resources{Walltime: 7200}})
		if h != tt.want || blameOf(err) != tt.blame || (err == nil) != (h != "") {
			t.Errorf("%s: got %q and %v (%s), want %q and blame %q", tt.oarsub, h, err, blameOf(err), tt.want, tt.blame)
		}
	}
}

func oarEventsOf(events ...string) string {
	for i, event := range events {
		kind, description, _ := strings.Cut(event, ": ")
		events[i] = fmt.Sprintf(`{"type":%q, "description":%q, "date":1}`, kind, description)
	}
	return `"events":[` + strings.Join(events, ",") + "]"
}

func TestOARStates(t *testing.T) {
	const (
		byAda, byOAR = "FRAG_JOB_REQUEST: User ada requested to frag the job 7", "FRAG_JOB_REQUEST: User oar requested to frag the job 7"
		warned       = "CHECKPOINT: User oar (sarko) requested a checkpoint on the job 7 on n1"
	)
	for fields, want := range map[string]string{
		`"state":"Waiting", "message":"R=1,W=0:2:0,J=B,N=j (Karma=0.000,quota_ok)"`: "waiting",
		`"state":"Waiting", "message":"Cannot find enough resources"`:               "waiting, Cannot find enough resources",
		`"state":"Waiting", "scheduledStart":"2000000000"`:                          "waiting, planned for " + time.Unix(2e9, 0).Format(oarDate),
		`"state":"Launching", "scheduledStart":2000000000`:                          "waiting",
		`"state":"Hold"`: "waiting, Hold, HELD",
		`"state":"Hold", ` + oarEventsOf("HOLD_WAITING_JOB: User root launched oarhold"): "waiting, User root launched oarhold, HELD",

		`"state":"Running"`:                           "running",
		`"state":"Suspended"`:                         "running",
		`"state":"toError"`:                           "running",
		`"state":"Dreaming"`:                          "running",
		`"state":["Error"]`:                           "running",
		`"state":"Finishing", ` + oarEventsOf(warned): "running, time limit",

		`"state":"Finishing", ` + oarEventsOf("CHECKPOINT: Checkpoint requested on n1"): "running, time limit", // as 2.6 has it

		`"state":"Terminated", "exit_code":0`:                                      "over",
		`"state":"Terminated", "exit_code":"768"`:                                  "over, FAILED",
		`"state":"Terminated", "exit_code":0, "types":7`:                           "over",
		`"state":"Terminated", ` + oarEventsOf(warned):                             "over, time limit",
		`"state":"Terminated", ` + oarEventsOf("CHECKPOINT: User ada requested"):   "over",
		`"state":"Error", "exit_code":null, ` + oarEventsOf(byOAR, "WALLTIME: 60"): "over, time limit",
		`"state":"Error", ` + oarEventsOf("BESTEFFORT_KILL: kill", byOAR):          "over, preempted",
		`"state":"Error", ` + oarEventsOf(byOAR):                                   "over, node failed",
		`"state":"Error", ` + oarEventsOf("PROLOGUE_ERROR: error"):                 "over, node failed",
		`"state":"Error", ` + oarEventsOf(byAda):                                   "over, cancelled at the site",
		`"state":"Error", ` + oarEventsOf("WORKING_DIRECTORY: Cannot go"):          "over, OAR could not run the job",
		`"state":"Error", "message":"Inner job: container 3 does not exist, ..."`:  "over, outside the reservation",
	} {
		jobs, err := parseOarstat(`{"7":{` + fields + `}}`)
		if got := entryLine(jobs["7"].entry("7")); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", fields, got, err, want)
		}
	}
}

func TestOARList(t *testing.T) {
	const running = `{"7":{"state":"Running"}}`
	for oarstat, want := range map[string]string{
		"": "",
		printing("Maintenance on day 17\n" + running):                                                    "7 running;",
		printing(`{"10":{"state":"Terminated"}, "x":{}, "9":"what", "-1":null}`):                         "9 running;10 over;",
		`case $* in *--sql*) echo 'DBD::Pg::st execute failed' >&2;; *) ` + printing(running) + "; esac": "7 running;",
		printing("Job id    S User\n--------- - ----\n7         R ada\n"):                                "error",
		printing(`{"7":{"state":"Runn`):                                                                  "error",
		printing(`{"items":[{"id":7}]}`):                                                                 "error",
		"echo 'DB connection error, exiting.' >&2; exit 255":                                             "error",
	} {
		if got := listLine(t, mustOpen(t, "oar", Settings{Env: scripted(t, map[string]string{"oarstat": oarstat})})); got != want {
			t.Errorf("%s: got %q, want %q", oarstat, got, want)
		}
	}
}

func TestOARQueues(t *testing.T) {
	tests := []struct {
		name, oarnodes string
		settings       Settings
		want           string
	}{
		{name: "mixed", oarnodes: mixedOAR, want: "default up 12/12 0min 4x16000Mx2 []"},
		{name: "named", oarnodes: mixedOAR, settings: Settings{Queues: []string{"b", "a"}}, want: "b up 12/12 0min 4x16000Mx2 [];a up 12/12 0min 4x16000Mx2 []"},
		{name: "by an option", oarnodes: mixedOAR, settings: Settings{Options: []string{"-q long"}}, want: "long up 12/12 0min 4x16000Mx2 []"},
		{name: "threads", oarnodes: oarnodesOf(`"core":$h, "mem":8, "gpu":"YES"`), want: "default up 2/2 0min 2x8192Mx0 []"},
		{
			name: "states", want: "default up 4/20 0min 4x0Mx0 []",
			oarnodes: oarnodesOf(`"jobs":"3, 4"`, `"drain":"YES"`, `"state":"Suspected"`, `"state":"Dead"`, `"type":"licence"`,
				`"state":"Absent", "available_upto":0`, `"state":"Absent", "available_upto":2147483646`),
		},
		{name: "OAR 3", oarnodes: `[{"id":1, "network_address":"n", "type":"default", "state":"Alive"}, 5]`, want: "default up 1/1 0min 1x0Mx0 []"},
		{name: "no nodes", oarnodes: "/!\\ No nodes to display...\n"},
		{name: "all dead", oarnodes: oarnodesOf(`"state":"Dead"`)},
	}
	for _, tt := range tests {
		_, queues, err := seeingOAR(t, tt.settings, tt.oarnodes, "")
		if got := strings.Join(queueLines(queues), ";"); got != tt.want || (err == nil) != (got != "") {
			t.Errorf("%s: got %q, %v; want %q", tt.name, got, err, tt.want)
		}
	}
}

func TestOARLease(t *testing.T) {
	start := time.Unix(2e9, 0)
	l := newLease("3", oarJob{State: "Running", StartTime: "2000000000", Walltime: "3600"})
	tests := []struct {
		after, wanted time.Duration
		minutes       int
		// granted is 0 for a job that is refused.
		granted time.Duration
	}{
		{0, time.Minute, 58, 2 * time.Minute},
		{9 * time.Minute, 0, 49, 45 * time.Minute},
		{10*time.Minute + 30*time.Second, 48 * time.Minute, 47, 48*time.Minute + 30*time.Second},
		{12 * time.Minute, 48 * time.Minute, 46, 0},
		{57*time.Minute + time.Second, time.Second, 0, 0},
		{2 * time.Hour, 0, 0, 0},
	}
	for _, tt := range tests {
		now := start.Add(tt.after)
		var granted time.Duration
		if fault := l.refuses(job.Resources{Walltime: job.Seconds(tt.wanted.Seconds())}, now); fault == nil {
			granted = l.grant(tt.wanted, oarMargin, now)
		} else if fault.Blame != job.BlameBusy {
			t.Errorf("%+v: %v is somebody's fault", tt, fault)
		}
		if l.minutes(now) != tt.minutes || granted != tt.granted || (l.closed(now) == "") != (tt.minutes > 0) {
			t.Errorf("%+v: got %d minutes, a grant of %s, and the status %q", tt, l.minutes(now), granted, l.closed(now))
		}
	}

	waiting := oarJob{State: "Waiting", Types: []string{"inner=3"}, Wanted: `-l "{type = 'default'}/host=1/core=1,walltime=0:30:0" `}
	for after, want := range map[time.Duration]bool{29 * time.Minute: false, 31 * time.Minute: true} {
		var e Entry
		if l.judge(&e, waiting, start.Add(after)); e.Held != want || (e.Fault != nil) != want {
			t.Errorf("after %s, a job of half an hour is %+v", after, e)
		}
	}
}

// A node that has no oarstat.
func TestOARAllocationFromFiles(t *testing.T) {
	name, _ := os.Hostname()
	line := func(node string, core int, device string) string {
		return fmt.Sprintf(" type = 'default' , network_address = '%s' , core = '%d' , gpu = '%[2]d' , gpudevice = '%s' \n", node, core, device)
	}
	tests := []struct {
		properties string
		want       Allocation
	}{
		{"", Allocation{}},
		{line("far", 1, "") + line(name+".example.org", 2, "1") + line(name+".example.org", 2, "1"), Allocation{Node: name + ".example.org", Cores: 1, GPUs: []string{"1"}}},
		{line("alias", 1, "/dev/nvidia0") + line("alias", 2, "/dev/nvidia2 /dev/dri/card3") + line("far", 3, "3"), Allocation{Node: "alias", Cores: 2, GPUs: []string{"0", "2"}}},
	}
	for _, tt := range tests {
		path := filepath.Join(t.TempDir(), "7")
		if err := os.WriteFile(path, []byte(tt.properties), 0o600); err != nil {
			t.Fatal(err)
		}
		env := append(scripted(t, nil), "OAR_JOB_ID=7", "OAR_JOB_WALLTIME_SECONDS=3600", "OAR_NODEFILE="+path, "OAR_RESOURCE_PROPERTIES_FILE="+path)
		got := Around(env).Allocation(t.Context())
		if got.Left > time.Hour-oarWarning || got.Left < time.Hour/2 {
			t.Errorf("%s of an hour are left", got.Left)
		}
		tt.want.Handle, tt.want.Left = "7", got.Left
		if diff := cmp.Diff(tt.want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func FuzzOarsub(f *testing.F) {
	f.Add("[ADMISSION RULE] Set default walltime to 7200.\nOAR_JOB_ID=12\n")
	f.Add("OAR_JOB_ID=-5\n")
	f.Fuzz(func(t *testing.T, out string) {
		if h, err := steady(t, oarsub.handle, out); err == nil && (!isID(h) || !strings.Contains(out, "="+string(h))) {
			t.Errorf("%q is not an ID that oarsub printed", h)
		}
	})
}

func FuzzOarstat(f *testing.F) {
	f.Add(`{"7":{"state":"Error", "exit_code":768, "walltime":"60", ` + oarEventsOf("WALLTIME: x") + `}, "8":{"state":"Hold"}}`)
	f.Add(`{"9":{"state":"Waiting", "types":["container"], "reserved_resources":{"1":{"current_state":"Alive"}}, "scheduledStart":5}}`)
	f.Fuzz(func(t *testing.T, out string) {
		jobs, err := parseOarstat(out)
		if err == nil && len(jobs) == 0 && strings.TrimSpace(out) != "" && !strings.Contains(out, "}") {
			t.Error("text was taken for a list")
		}
		for h, j := range jobs {
			if e := j.entry(h); !isID(h) || e.Held && e.State != Waiting || e.State == Over && !slices.Contains([]string{"Terminated", "Error"}, j.State) {
				t.Errorf("%+v makes no sense", e)
			}
		}
	})
}

func FuzzOarnodes(f *testing.F) {
	f.Add(mixedOAR, uint8(6), uint8(3), uint8(1))
	f.Add(`[{"id":1, "network_address":"n", "type":"default", "state":"Absent", "mem":"8", "gpu":"YES"}]`, uint8(1), uint8(0), uint8(0))
	f.Fuzz(func(t *testing.T, out string, cores, ranks, gpus uint8) {
		resources, _ := parseOarnodes(out)
		c := newOARCluster(resources, nil)
		wantSoundQueues(t, []host.Queue{c.queue("q", time.Unix(1, 0)).describe()})
		r := job.Resources{Cores: int(cores), Ranks: int(ranks), GPUs: int(gpus)}
		if s := c.divide(r); max(1, s.nodes)*s.cores < r.Cores || max(1, s.nodes)*s.gpus < r.GPUs || strings.Contains(c.hierarchy(s), "=0") {
			t.Errorf("%+v is asked for as %s", r, c.hierarchy(s))
		}
	})
}
