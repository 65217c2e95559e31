package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
)

// A webServer is the user's gw web.
type webServer struct {
	URL, Token string
	Port       int
}

// web starts gw web. It ends with the test, and must do so cleanly.
func (u *user) web() (s webServer) {
	u.t.Helper()
	cmd := u.command(u.t.Context(), u.program, "web", "--json")
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 0
	out, err := cmd.StdoutPipe()
	must(u.t, err)
	must(u.t, cmd.Start())
	u.t.Cleanup(func() {
		if _ = cmd.Wait(); !cmd.ProcessState.Success() {
			u.t.Errorf("after Ctrl-C, gw web ended with %s", cmd.ProcessState)
		}
	})
	must(u.t, json.NewDecoder(out).Decode(&s))
	return s
}

// get returns the status and the words of a view, or with a form those of a control.
func (s webServer) get(t *testing.T, path, form string) string {
	t.Helper()
	method := http.MethodGet
	if form != "" {
		method = http.MethodPost
	}
	r, err := http.NewRequestWithContext(t.Context(), method, fmt.Sprintf("http://127.0.0.1:%d/%s", s.Port, path), strings.NewReader(form))
	must(t, err)
	r.Header = http.Header{"Authorization": {"Bearer " + s.Token}, "Content-Type": {"application/x-www-form-urlencoded"}}
	resp, err := http.DefaultClient.Do(r)
	must(t, err)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	must(t, err)
	return resp.Status + ": " + strings.Join(strings.Fields(regexp.MustCompile("<[^>]*>").ReplaceAllString(string(page), " ")), " ")
}

// A dashboard is a browser on the user's gw web. It ends with the test.
type dashboard struct {
	*testbed.Browser
	webServer
}

func (u *user) dashboard() *dashboard {
	u.t.Helper()
	d := &dashboard{testbed.Chromium(u.t), u.web()}
	d.Visit(d.URL)
	d.Await("#sites", "up")
	return d
}

// open goes to what a command would name so, by the keyboard.
func (d *dashboard) open(name string) { d.Press("/" + name + testbed.Enter) }

// press clicks on a control, once that applies.
func (d *dashboard) press(action client.Action) {
	d.Click(fmt.Sprintf(`.controls button[value=%s][aria-disabled=false]`, action))
}

// wantNoErrors fails on any exception, failed request or breach of the page's policy so far.
func (d *dashboard) wantNoErrors(t *testing.T) {
	t.Helper()
	if errors := d.Errors(); len(errors) > 0 {
		t.Errorf("the browser's console has:\n%s", strings.Join(errors, "\n"))
	}
}

func TestDashboardFollowsAnArray(t *testing.T) {
	t.Parallel()
	u := newUser(t, localSite("here", 2))
	d := u.dashboard()
	d.Await("#submissions", "No jobs yet")
	u.write("task", "#!/bin/sh\n"+u.until("go$1")+"\n[ $1 != 1 ] || [ -e mended ] || exit 3\n")
	u.submit("-n", "6", "--name=sweep", "--", "./task", "${TASK_ID}")
	letGo := func(tasks ...int) {
		for _, task := range tasks {
			u.write(fmt.Sprint("go", task), "")
		}
	}
	d.Await("#submissions", "a0 sweep running 0 / 6")
	d.Await("#sites", "here local up 0 / 2 2 0")

	// The focus stays on the array's row while the page changes.
	d.Press("jj")
	letGo(0, 1)
	d.Await("#submissions", "2 / 6 in ")
	d.Await("#submissions", "1 failed: exit code 3")
	d.Press(testbed.Enter)
	d.Await(".legend", "1 succeeded 1 failed 2 running 2 pending")
	d.Await("#graph svg", "job 1 failed: exit code 3")

	d.press(client.Hold)
	d.Await("#result", "Held 2 jobs.")
	letGo(2, 3)
	d.Await(".legend", "3 succeeded 1 failed 2 held")
	d.Click(`#list .tabs a[href$="=failed"]`)
	d.Await("#list [aria-current=true]", "failed")
	if got := d.Text("#list tbody th"); got != "1" {
		t.Errorf("the failed jobs are %q", got)
	}
	u.write("mended", "")
	d.press(client.Retry)
	d.Await(".legend", "4 succeeded 2 held")
	d.press(client.Release)
	d.Await(".legend", "4 succeeded 2 running")

	// A kill asks first, and Enter alone says no.
	d.press(client.Kill)
	d.Await("#confirm[open]", "Kill 2 unfinished tasks of a0?")
	d.Press(testbed.Enter)
	letGo(4)
	d.Await(".legend", "5 succeeded 1 running")
	d.press(client.Kill)
	d.Await("#confirm[open]", "Kill")
	d.Press(testbed.Tab + testbed.Enter)
	d.Await(".legend", "5 succeeded 1 killed")
	d.wantNoErrors(t)

	// The page neither undoes a stop of the daemon, nor needs a reload after it.
	u.gw("daemon", "stop")
	d.Await("#trouble", "goes on once one runs")
	u.fails("daemon", "status")
	u.submit("--name=later", "--", "true")
	d.Press("o")
	d.Await("#submissions", "later succeeded")

	// The focus stays on a row that another passes.
	older, newer := u.submit("--hold", "--name=older", "--", "true"), u.submit("--hold", "--name=newer", "--", "true")
	d.Await("#submissions tbody tr:first-child", "newer")
	d.Press("jjj")
	u.gw("kill", newer)
	d.Await("#submissions tbody tr:first-child", "older")
	if got := d.Text(":focus"); got != older {
		t.Errorf("the focus was on job %s, and is on %q", older, got)
	}
}

func TestDashboardMigratesAJobByAClick(t *testing.T) {
	t.Parallel()
	u := newMover(t, nil, localSite("here", 1), localSite("other", 1), sshSite(t, "box", 1))
	id := u.counter("")
	u.awaitStint(1)
	d := u.dashboard()
	d.Click(`#submissions a[href="#/jobs/` + id + `"]`)
	d.Await("#where", "here")
	d.Click(`select[name=to] option[value=box]`)
	d.press(client.Migrate)
	d.Await("#result", "Moving 1 job")
	d.Await("#where", "box")
	u.awaitStint(2)
	u.finishUnbroken(id, "here", "box")
	u.wantHistory(id, "here user", "box exit")
	d.Await(".subject .state", "succeeded")
	if got := d.Text("#attempts tbody th"); got != "here/default box/default" {
		t.Errorf("the attempts were at %q", got)
	}

	u.gw("site", "drain", "box")
	d.open("box")
	d.Await("#load", "closed to jobs until gw site resume box")
	d.wantNoErrors(t)
}

func TestDashboardKeepsTextAsText(t *testing.T) {
	t.Parallel()
	const image = `<img src=x onerror="top.bad=1">`
	hostile := `<script>top.bad=1</script>` + image
	u := newUser(t, localSite("here", 2))
	d := u.dashboard()
	wantText := func(selector string) {
		t.Helper()
		d.Await(selector, hostile)
		if got := d.Eval(`[top.bad, document.querySelectorAll("main script, main img").length]`); got != ",0" {
			t.Errorf("at %s, what has run and the elements that were made are %q", selector, got)
		}
	}
	u.write("say", "#!/bin/sh\necho \"$1\"; echo \"$1\" >&2\n"+u.gate()+"\necho more; exit 1\n")
	u.submit("-n", "1", "--name", hostile, "--", "./say", hostile)
	wantText("#submissions")
	d.open("a0")
	wantText("h1")
	wantText("#list")
	d.open("a0[0]")
	wantText("#stdout")
	wantText("#stderr")
	u.openGate()
	d.Await("#stdout", hostile+" more")
	if got := d.Eval("document.title"); !strings.Contains(got, hostile) {
		t.Errorf("the title is %q", got)
	}

	hostile = image + ".yaml" // a file's name has no slash
	u.write(hostile, "steps:\n  first: {run: test -e "+u.path("mended")+"}\n  second: {after: [first], run: 'true'}\n")
	u.fails("flow", "run", hostile)
	d.open("w0")
	wantText("h1")
	d.Await("figure.steps svg", "firstfailed secondblocked")
	u.write("mended", "")
	d.press(client.Retry)
	d.Await(".legend", "2 succeeded")
	d.wantNoErrors(t)

	d.open(hostile)
	d.Await("#trouble", `no site is named "<img`)
}

func TestDashboardKeepsOthersOut(t *testing.T) {
	t.Parallel()
	u := newUser(t, localSite("here", 1))
	id := u.submit("--hold", "--name=secret", "--", "true")
	d := u.dashboard()
	d.Await("#submissions", "secret")
	origin, token, _ := strings.Cut(d.URL, "/#token=")
	if got := d.Eval("location.href"); strings.Contains(got, token) {
		t.Errorf("the token stays in the address, %s", got)
	}

	// Light and dark follow the system, until a key says otherwise.
	var papers []string
	for _, change := range []func(){func() { d.Prefer("light") }, func() { d.Prefer("dark") }, func() { d.Press("t") }} {
		change()
		papers = append(papers, d.Eval("getComputedStyle(document.body).backgroundColor"))
	}
	if papers[0] == papers[1] || papers[0] != papers[2] {
		t.Errorf("light, dark and switched, the page is %q", papers)
	}

	// Another server of this machine is another origin. Its page gets nowhere even with the token.
	var cookies []string
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { cookies = append(cookies, r.Header["Cookie"]...) }))
	d.Visit(other.URL)
	kill := fmt.Sprintf(`method: "POST", body: new URLSearchParams("action=kill&kind=job&id=%s")`, id)
	bearer := fmt.Sprintf(`headers: {Authorization: "Bearer %s"}`, token)
	try := func(url, options string) string {
		return d.Eval(fmt.Sprintf(`fetch(%q, {%s}).then(r => r.status, () => "refused")`, url, options))
	}
	got := []string{try(origin+"/view/", bearer), try(origin+"/control", kill+", "+bearer), try(origin+"/control", kill+`, mode: "no-cors"`)}
	if other.Close(); len(cookies) > 0 || !slices.Equal(got, []string{"refused", "refused", "refused"}) {
		t.Errorf("another origin got the cookies %q, and the answers %q", cookies, got)
	}

	d.Visit(fmt.Sprintf("http://%s:%d/#token=%s", testbed.Rebound, d.Port, token))
	d.Await("body", "answers only as localhost")
	d.Visit(fmt.Sprintf("http://localhost:%d/", d.Port))
	d.Await("#trouble", "needs its token")
	if state := u.jobs(id)[0].State; state != client.Held {
		t.Errorf("the job is %s", state)
	}
}

func TestDashboardAndTopOnASharedDaemon(t *testing.T) {
	t.Parallel()
	c := newCentre(t)
	c.open("shared: {admin_group: $admins}\n", localSite("here", 2))
	id := c.ann.sh("echo "+mark+"; sleep 1000", "--name="+mark)
	c.ann.submit("--hold", "-n", "2", "--name="+mark, "--", "true")
	c.bob.submit("--hold", "--name=bobs", "--", "true")
	c.ann.awaitState(id, client.Running)
	bob, admin := c.bob.web(), c.carol.web()

	for _, path := range []string{"view/", "view/jobs", "view/jobs/3", "view/sites", "view/sites/here"} {
		if page := bob.get(t, path, ""); !strings.HasPrefix(page, "200") || strings.Contains(page, mark) {
			t.Errorf("at %s, bob gets %s", path, page)
		}
	}
	wantWords(t, bob.get(t, "view/", ""), " 1 unfinished", "bobs")
	wantWords(t, bob.get(t, "view/jobs/"+id, ""), "403 Forbidden")
	wantWords(t, bob.get(t, "view/arrays/0", ""), "403 Forbidden")
	wantWords(t, bob.get(t, "control", "action=kill&kind=job&id="+id), "403 Forbidden")
	if frame := c.bob.gw("top"); !strings.Contains(frame, " 1 unfinished job\n") || strings.Contains(frame, mark) {
		t.Errorf("bob's gw top shows\n%s", frame)
	}

	wantWords(t, c.carol.gw("top"), " 4 unfinished jobs: 1 running\n", c.ann.account.Name, c.bob.account.Name)
	wantWords(t, admin.get(t, "view/", ""), " 4 unfinished")
	wantWords(t, admin.get(t, "view/jobs", ""), c.ann.account.Name+" "+mark, c.bob.account.Name+" bobs")
	testbed.Eventually(t, "the admin sees ann's output", func() bool { return strings.Contains(admin.get(t, "view/jobs/"+id, ""), "Standard output "+mark) })
	wantWords(t, admin.get(t, "control", "action=hold&kind=array&id=0"), "409 Conflict: There is no job here to hold")
	wantWords(t, admin.get(t, "control", "action=migrate&kind=array&id=0"), "409 Conflict: No task can move")
	wantWords(t, admin.get(t, "control", "action=kill&kind=job&id="+id), "200 OK: Killed 1 job")
	c.ann.awaitState(id, client.Killed)
}
