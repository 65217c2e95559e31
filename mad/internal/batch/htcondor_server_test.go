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
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/mad/internal/shell"
)

// A condorUser is an ordinary account at a pool.
type condorUser struct {
	*testing.T
	account *testbed.Account
	pool    *testbed.Pool
	env     []string
}

// newCondorUser has each command run as the account, which is also given the files where it runs.
func newCondorUser(t *testing.T, settings ...string) condorUser {
	u := condorUser{T: t, account: testbed.Accounts(t, "ada")[0]}
	u.pool = testbed.HTCondor(t, settings...)
	as := fmt.Sprintf(`PATH=%s; [ ! -e batch.sh ] || chown %d batch.sh; exec setpriv --reuid=%[2]d --regid=%[2]d --clear-groups "${0##*/}" "$@"`,
		shell.Getenv(u.pool.Env, "PATH"), u.account.UID)
	path := scripted(t, map[string]string{"condor_submit": as, "condor_q": as, "condor_rm": as, "condor_status": as})
	u.env = append(shell.WithoutFunc(u.pool.Env, func(name string) bool { return name == "PATH" }), path...)
	return u
}

func (u condorUser) open(options ...string) System {
	return mustOpen(u.T, "htcondor", Settings{Env: u.env, Options: options})
}

// job returns one that runs a script, in a new directory with that name.
func (u condorUser) job(name, script string, args ...string) Job {
	j := Job{Name: "gw-test", Dir: filepath.Join(u.account.Home, name), Command: append([]string{"/bin/sh", "-c", script, "sh"}, args...)}
	u.account.Do(func() { _ = os.Mkdir(j.Dir, 0o700) }) // else its submit fails
	return j
}

// output waits until a job has printed a line with "end", and returns what came before.
func (u condorUser) output(j Job) (text string) {
	u.Helper()
	testbed.Eventually(u, "the job has printed all", func() (whole bool) {
		said, _ := os.ReadFile(filepath.Join(j.Dir, OutputFile))
		text, whole = strings.CutSuffix(string(said), "end\n")
		return whole
	})
	return text
}

func TestHTCondorRunsJobs(t *testing.T) {
	if !testbed.Heavy(t) {
		return
	}
	t.Parallel()
	u := newCondorUser(t)
	system := u.open()
	wantPool := func(want string) {
		t.Helper()
		testbed.Eventually(t, "the pool is "+want, func() bool {
			queues, _ := system.Queues(t.Context())
			return slices.Equal(queueLines(queues), []string{want})
		})
	}
	wantPool("pool up 8/8 0min 8x4000Mx2 []")
	if found := Detect(t.Context(), u.env); !slices.Equal(found, []string{"htcondor"}) {
		t.Errorf("found %q", found)
	}

	large := u.job("large", "env; echo end; exec sleep 600")
	large.Resources = job.Resources{Cores: 3, Memory: 1024, GPUs: 1, Walltime: 3600}
	h := submit(t, system, large)
	got := Around(strings.Split(u.output(large), "\n")).Allocation(t.Context())
	got.Left = got.Left.Round(10 * time.Minute)
	if diff := cmp.Diff(Allocation{Handle: h, Queue: "pool", Node: "localhost", Cores: 3, Memory: 1024, GPUs: []string{"0"}, Left: time.Hour}, got); diff != "" {
		t.Errorf("the allocation (-want +got):\n%s", diff)
	}
	wantPool("pool up 5/8 0min 8x4000Mx2 []")
	for range 2 {
		if err := system.Cancel(t.Context(), []Handle{"999.0", h}); err != nil {
			t.Error(err)
		}
		if e := await(t, system, h, Over); e.Name != "gw-test" || entryLine(e) != "over, cancelled at the site" {
			t.Errorf("after a cancel: %+v", e)
		}
	}

	args := []string{"", "a, b", `'"\`, "$(Cluster) $$(Memory) $ENV(HOME) `id`", "x\r\ny", "x\nqueue 5\n", "\xff"}
	for _, name := range []string{`a b,'c"$(Cluster) $ENV(HOME) #`, `$$[1] back\`} {
		j := u.job(name, `printf '<%s>' "$PWD" "$@"; echo end; exit 3`, args...)
		h = submit(t, system, j)
		if got, want := u.output(j), "<"+j.Dir+"><"+strings.Join(args, "><")+">"; got != want {
			t.Errorf("the job printed %q; want %q", got, want)
		}
		if e := await(t, system, h, Over); !e.Failed {
			t.Errorf("after exit 3: %+v", e)
		}
	}
	if err := system.Cancel(t.Context(), []Handle{h}); err != nil {
		t.Errorf("cancel a job that has ended: %v", err)
	}
	u.pool.Block()
	wantPool("pool up 0/8 0min 8x4000Mx2 []")
}

func TestHTCondorRefusals(t *testing.T) {
	if !testbed.Heavy(t) {
		return
	}
	t.Parallel()
	u := newCondorUser(t, "MAX_JOBS_PER_OWNER = 1", "SUBMIT_REQUIREMENT_NAMES = Small Group",
		"SUBMIT_REQUIREMENT_Small = RequestCpus < 5", `SUBMIT_REQUIREMENT_Small_REASON = "at most 4 cores"`,
		`SUBMIT_REQUIREMENT_Group = Project =!= "closed"`)
	refused := func(what string, system System, j Job, want job.Blame, inDetail string) {
		t.Helper()
		if _, err := system.Submit(t.Context(), j); blameOf(err) != want || !strings.Contains(fmt.Sprint(err), inDetail) {
			t.Errorf("%s: %v, blamed on %q; want %q, and %q in it", what, err, blameOf(err), want, inDetail)
		}
	}
	plain := u.job("plain", "true")
	wide, mpi, shy := plain, plain, plain
	wide.Resources.Cores, mpi.Resources.Ranks, shy.Avoid = 5, 9, []string{"localhost"}
	refused("a limit on size", u.open(), wide, job.BlameUnfit, "at most 4 cores")
	refused("more ranks than a slot has cores", u.open(), mpi, job.BlameUnfit, "9 cores in one slot")
	pilot := mpi
	pilot.Resources, pilot.Unmatched = job.Resources{Cores: 1, GPUs: 3}, true
	refused("a pilot with more than a slot has", u.open(), pilot, job.BlameUnfit, "3 GPUs in one slot")
	refused("no other node", u.open(), shy, job.BlameUnfit, "in one slot")
	refused("another requirement", u.open(`+Project = "closed"`), plain, job.BlameSite, "Group not met")
	refused("a bad expression", u.open("rank = (("), plain, job.BlameSite, "Parse error")
	refused("a macro in the path", u.open(), u.job("$$(Memory)", "true"), job.BlameSite, "in a path")
	h := submit(t, u.open("hold = true"), plain)
	if e := await(t, u.open(), h, Waiting); entryLine(e) != "waiting, submitted on hold at user's request, HELD" {
		t.Errorf("on hold: %+v", e)
	}
	refused("a limit on jobs", u.open(), plain, job.BlameBusy, "MAX_JOBS_PER_OWNER")

	u.pool.CrashAccessPoint()
	refused("no server", u.open(), plain, job.BlameBusy, "connect")
	if entries, err := u.open().List(t.Context()); err == nil {
		t.Errorf("with no server the list is %+v", entries)
	}
	if err := u.open().Cancel(t.Context(), []Handle{h}); err == nil {
		t.Error("with no server a cancel succeeds")
	}
}
