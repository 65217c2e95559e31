package gwd_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/testbed"
)

func TestRepeatedKeyMakesOneJob(t *testing.T) {
	r := newRig(t, fourSlots)
	request := r.array(3, "true")
	request.Key = "once"
	var senders sync.WaitGroup
	for range 8 {
		senders.Go(func() {
			if got, err := r.Submit(t.Context(), request); err != nil || got.FirstID != 0 || got.Count != 3 {
				t.Errorf("got %+v, %v; want 3 jobs from 0", got, err)
			}
		})
	}
	senders.Wait()
	r.wait(r.submit(request))
	r.stop()
	r.start()
	if got := r.submit(request).FirstID; got != 0 {
		t.Errorf("after a restart the key gave job %d, want 0", got)
	}
	if got := r.submit(held(r.script("true"))).FirstID; got != 3 {
		t.Errorf("the next job is %d, want 3", got)
	}
}

func TestListsSpanPagesAndSubmissions(t *testing.T) {
	r := newRig(t, fourSlots)
	r.wait(r.submit(r.script("true")))              // job 0
	big := r.submit(held(r.array(5000, "true")))    // 1 to 5000
	r.wait(r.submit(r.script("exit 3")))            // 5001
	r.wait(r.submit(r.array(2, "exit ${TASK_ID}"))) // 5002 and 5003
	r.control(client.Kill, jobs(7, 4321))
	r.control(client.Dismiss, jobs(0, 7))

	id := func(j client.Job) client.JobID { return j.ID }
	if all := collect(r, r.Jobs(t.Context(), client.Filter{}), id); len(all) != 5004 || all[5003] != 5003 {
		t.Errorf("listed %d jobs, want 5004 in order", len(all))
	}
	ended := []client.State{client.Done, client.Killed}
	for name, tc := range map[string]struct {
		filter client.Filter
		want   []client.JobID
	}{
		"by state":    {client.Filter{States: ended}, []client.JobID{0, 7, 4321, 5001, 5002, 5003}},
		"undismissed": {client.Filter{States: ended, Undismissed: true}, []client.JobID{4321, 5001, 5002, 5003}},
		"failed":      {client.Filter{Failed: true}, []client.JobID{5001, 5003}},
		"from an ID":  {client.Filter{States: ended, FirstID: 4321}, []client.JobID{4321, 5001, 5002, 5003}},
		"past all":    {client.Filter{FirstID: 6000}, nil},
		"in an array": {client.Filter{States: ended, Selection: big.Selection()}, []client.JobID{7, 4321}},
		"overlapping": {client.Filter{Selection: client.Selection{Jobs: []client.JobID{5003, 9, 9}, Arrays: []client.ArrayID{1}}}, []client.JobID{9, 5002, 5003}},
	} {
		if diff := cmp.Diff(tc.want, collect(r, r.Jobs(t.Context(), tc.filter), id)); diff != "" {
			t.Errorf("jobs %s:\n%s", name, diff)
		}
	}

	first := func(s client.Submission) client.JobID { return s.FirstID }
	for name, tc := range map[string]struct {
		selection client.Selection
		recent    int
		want      []client.JobID
	}{
		"all":        {recent: -1, want: []client.JobID{5002, 5001, 1, 0}},
		"one recent": {recent: 1, want: []client.JobID{5002, 1}},
		"unfinished": {recent: 0, want: []client.JobID{1}},
		"of tasks":   {jobs(10, 20, 5003), -1, []client.JobID{5002, 1}},
		"none live":  {jobs(0, 5001), 0, nil},
	} {
		if diff := cmp.Diff(tc.want, collect(r, r.Submissions(t.Context(), tc.selection, tc.recent), first)); diff != "" {
			t.Errorf("submissions %s:\n%s", name, diff)
		}
	}

	var many client.Selection
	for i := range 15_000 {
		many.Jobs = append(many.Jobs, client.JobID(i%3))
	}
	if got := collect(r, r.Jobs(t.Context(), client.Filter{Selection: many}), id); len(got) != 3 {
		t.Errorf("a long selection listed %v, want 3 jobs", got)
	}
}

func TestEachTaskGetsItsRow(t *testing.T) {
	r := newRig(t, fourSlots)
	request := held(r.array(3000, `printf %s "$GW_ROW_word"`))
	request.Array.Columns = []string{"word"}
	word := func(i int) string { return fmt.Sprint(i, strings.Repeat("x", 200)) }
	for i := range request.Array.Count {
		request.Array.Rows = append(request.Array.Rows, []string{word(i)})
	}
	r.submit(held(r.script("true"))) // so that IDs and indexes differ
	r.submit(request)
	r.stop()
	r.start()
	some := jobs(1, 700, 3000)
	r.control(client.Release, some)
	_, err := r.Wait(t.Context(), client.Wait{Selection: some}, nil)
	r.check(err)
	for _, id := range some.Jobs {
		if got := r.stdout(id); got != word(int(id-1)) {
			t.Errorf("job %d printed %.20q, want the row of task %d", id, got, id-1)
		}
	}
}

func TestWaitForAny(t *testing.T) {
	r := newRig(t, fourSlots)
	a := r.submit(held(r.array(3, "true")))
	for _, id := range []client.JobID{2, 0} {
		r.control(client.Release, jobs(id))
		got, err := r.Wait(t.Context(), client.Wait{Selection: a.Selection(), Any: true}, nil)
		if err != nil || got.Job == nil || *got.Job != id {
			t.Fatalf("got %+v, %v; want job %d", got, err, id)
		}
		r.control(client.Dismiss, jobs(id))
	}
}

func TestWaitAndLogRideOutARestart(t *testing.T) {
	r := newRig(t, fourSlots)
	j := r.submit(r.script("echo before; " + untilOpen + "; echo after"))
	begun := make(chan struct{}, 2)
	out := &announcer{first: sync.OnceFunc(func() { begun <- struct{}{} })}
	var followers sync.WaitGroup
	followers.Go(func() {
		if err := r.Log(t.Context(), j.FirstID, client.Stdout, true, out); err != nil {
			t.Error(err)
		}
	})
	followers.Go(func() {
		first := sync.OnceFunc(func() { begun <- struct{}{} })
		got, err := r.Wait(t.Context(), client.Wait{Selection: j.Selection()}, func(client.Progress) { first() })
		if err != nil || got.Tally.Succeeded != 1 {
			t.Errorf("the wait gave %+v, %v", got, err)
		}
	})
	<-begun
	<-begun
	r.stop()
	r.open()
	r.start()
	followers.Wait()
	if got := out.text.String(); got != "before\nafter\n" {
		t.Errorf("followed %q", got)
	}
}

func TestTheTailOfALog(t *testing.T) {
	r := newRig(t, fourSlots)
	j := r.submit(r.script("seq 100000; " + untilOpen + "; echo after"))
	testbed.Eventually(t, "the job has counted", func() bool { return strings.HasSuffix(r.stdout(j.FirstID), "\n100000\n") })
	for _, want := range []string{"99\n100000\n", "000\nafter\n"} { // from the site, and then from home
		out := &announcer{first: sync.OnceFunc(r.open)}
		if err := r.LogTail(t.Context(), j.FirstID, client.Stdout, 10, out); err != nil || !strings.HasPrefix(out.text.String(), want) {
			t.Errorf("got %.40q, %v; want %q", out.text.String(), err, want)
		}
		r.wait(j)
	}
}

// An announcer is a writer that tells of its first write.
type announcer struct {
	text  strings.Builder
	first func()
}

func (a *announcer) Write(p []byte) (int, error) {
	defer a.first()
	return a.text.Write(p)
}

func TestRetryOfAFinishedParentFreesItsChild(t *testing.T) {
	r := newRig(t, fourSlots)
	parent := r.submit(r.script("test -e gate"))
	r.wait(parent)
	request := r.script("echo child")
	request.After = []client.Dependency{{Condition: client.AfterSuccess, Job: &parent.FirstID}}
	child := r.submit(request)
	if got := r.wait(child); got.Blocked != 1 {
		t.Fatalf("the child's wait gave %+v, want it blocked", got)
	}
	r.stop()
	r.start()
	r.open()
	r.control(client.Retry, parent.Selection())
	if got := r.wait(child); got.Succeeded != 1 {
		t.Errorf("after the retry the child's wait gave %+v", got)
	}
	if history, err := r.History(t.Context(), parent.FirstID); err != nil || len(history) != 2 || *history[0].ExitCode != 1 {
		t.Errorf("the parent's history is %+v, %v; want two attempts", history, err)
	}
}

func TestReload(t *testing.T) {
	r := newRig(t, "sites: [{name: old, slots: 1}]")
	running, waiting := r.submit(r.script(untilOpen+"; echo $GW_HOSTNAME")), r.submit(r.script("echo $GW_HOSTNAME"))
	r.awaitState(running.FirstID, client.Running)

	r.configure("sites: [{name: old, slot: 2}]")
	if err := r.Reload(t.Context()); err == nil || !strings.Contains(err.Error(), "config.yaml:1") {
		t.Errorf("reloading a mistake gave %v, want its line", err)
	}

	r.configure("sites: [{name: new}]")
	r.check(r.Reload(t.Context()))
	r.wait(waiting)
	r.open()
	r.wait(running)
	if got := r.stdout(running.FirstID) + r.stdout(waiting.FirstID); got != "old\nnew\n" {
		t.Errorf("the jobs ran on %q, want old and then new", got)
	}
}

func TestEditOfASiteLosesNoJob(t *testing.T) {
	for name, edited := range map[string]string{
		"workdir": "sites: [{name: here, workdir: HOME/work/other}]",
		"name":    "sites: [{name: there}]",
	} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " restart ", restart), func(t *testing.T) {
				r := newRig(t, fourSlots)
				first := r.submit(r.script(untilOpen))
				r.awaitState(first.FirstID, client.Running)
				if r.configure(strings.ReplaceAll(edited, "HOME", string(r.home))); restart {
					r.stop()
					r.start()
				} else {
					r.check(r.Reload(t.Context()))
				}
				second := r.submit(r.script("true"))
				r.open()
				for _, receipt := range []client.Receipt{first, second} {
					r.wait(receipt)
					if j, err := r.Job(t.Context(), receipt.FirstID); err != nil || !j.Succeeded() || j.Attempts != 1 {
						t.Errorf("got %+v, %v; want success at the first attempt", j, err)
					}
				}
			})
		}
	}
}

func TestTaskByTaskChildSeesItsParentsFile(t *testing.T) {
	r := newRig(t, fourSlots)
	parents := r.submit(held(r.array(2, "mkdir -p parts/.gw-other; touch parts/${TASK_ID}")))
	request := r.array(2, "ls -A parts")
	request.Template.Workdir, request.Template.InputFiles = "", []client.Transfer{{Source: "parts"}}
	request.After = []client.Dependency{{Condition: client.AfterEach, Array: parents.ArrayID}}
	children := r.submit(request)
	for task, want := range []string{"0\n", "0\n1\n"} {
		r.control(client.Release, jobs(client.JobID(task)))
		child := children.FirstID + client.JobID(task)
		if r.awaitState(child, client.Done); r.stdout(child) != want {
			t.Errorf("task %d saw %q, want %q", task, r.stdout(child), want)
		}
	}
}

func TestOutputCannotReachTheDaemonsDescriptors(t *testing.T) {
	r := newRig(t, fourSlots)
	r.check(os.Symlink("/dev/stderr", filepath.Join(r.dir, "link")))
	request := r.array(2, "echo hello")
	request.Template.StdoutFile = new("${to}")
	request.Array.Columns, request.Array.Rows = []string{"to"}, [][]string{{"/dev/fd/9"}, {"link"}}
	r.wait(r.submit(request))
	for j, err := range r.Jobs(t.Context(), client.Filter{}) {
		if r.check(err); j.State != client.Failed || !strings.Contains(j.Reason, "would be the daemon's") {
			t.Errorf("job %d is %s: %s", j.ID, j.State, j.Reason)
		}
	}
}

func TestBadRequests(t *testing.T) {
	r := newRig(t, fourSlots)
	raw := &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return home.Dial(ctx, r.home.Socket())
	}}}
	const job = `"home": "/", "template": {"command": ["true"]`
	for _, tc := range []struct {
		route, body string
		code        client.Code
		words       string
	}{
		{"POST /v1/jobs", `{`, client.Invalid, "read the request"},
		{"POST /v1/jobs", `{` + job + `, "core": 2}}`, client.Invalid, `unknown field "core"`},
		{"POST /v1/jobs", `{` + job + `, "walltime": "1h"}}`, client.Invalid, "template.walltime cannot be this string"},
		{"POST /v1/jobs", `{` + job + `}, "not_before": "18:00"}`, client.Invalid, `"18:00" is not a time`},
		{"POST /v1/jobs", `{` + job + `}} {}`, client.Invalid, "more than one value"},
		{"POST /v1/jobs", `{` + job + `, "rank": "1 +"}}`, client.Invalid, "RANK"},
		{"POST /v1/jobs", `{` + job + `}, "array": {"count": 0}}`, client.Invalid, "from 1 to"},
		{"POST /v1/jobs", `{` + job + `}, "after": [{"condition": "done", "job": 0}]}`, client.UnknownJob, "no job 0"},
		{"POST /v1/jobs", `{` + job + `}, "after": [{"condition": "done", "array": -1}]}`, client.UnknownArray, "no array -1"},
		{"POST /v1/control", `{"action": "explode", "jobs": [0]}`, client.Invalid, "unknown action"},
		{"POST /v1/control", `{"action": "kill"}`, client.Invalid, "no job or array"},
		{"POST /v1/wait", `{"arrays": [4]}`, client.UnknownArray, "no array 4"},
		{"GET /v1/jobs?state=asleep", "", client.Invalid, `no state "asleep"`},
		{"GET /v1/jobs/x/why", "", client.Invalid, "not a whole number"},
		{"GET /v1/jobs/0/log?stream=stdin", "", client.Invalid, `no stream "stdin"`},
		{"POST /v1/hosts/there/reconnect", "", client.UnknownHost, `no site "there"`},
	} {
		method, path, _ := strings.Cut(tc.route, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, "http://gwd"+path, strings.NewReader(tc.body))
		r.check(err)
		resp, err := raw.Do(request)
		r.check(err)
		var got client.Error
		r.check(errors.Join(json.NewDecoder(resp.Body).Decode(&got), resp.Body.Close()))
		if resp.StatusCode < 400 || got.Code != tc.code || !strings.Contains(got.Message, tc.words) {
			t.Errorf("%s %s: got %d %+v, want %s with %q", tc.route, tc.body, resp.StatusCode, got, tc.code, tc.words)
		}
	}
	if got := r.submit(held(r.script("true"))).FirstID; got != 0 {
		t.Errorf("the first good request made job %d: a refused one used up IDs", got)
	}
}

func TestClientWithoutADaemon(t *testing.T) {
	c, err := client.New(client.Options{Home: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := c.Status(t.Context()); !errors.Is(err, client.ErrNoDaemon) {
		t.Errorf("got %v, want ErrNoDaemon", err)
	}
}
