package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
)

// mark is in every text that is ann's.
const mark = "anns-own"

// A probe is a request that reaches for what is ann's, or the administrator's. Its path
// follows the route's up to the first wildcard.
type probe struct {
	path, body string
	// want is the status that a stranger gets. With 200, the answer must show nothing of ann's.
	want int
}

func denied(path, body string) probe { return probe{path, body, http.StatusForbidden} }
func blind(path string) probe        { return probe{path, "", http.StatusOK} }

// probes covers every route. Ann's jobs are 0, done; 1, running; 2, held; 3 and 4, the held
// array 0; 5 and 6, the failed array 1; and 7, of the running workflow 0. Job 8 is bob's.
func probes(ann string, token client.Token) map[string][]probe {
	const request = `{"home": "/", "template": {"command": ["true"]}, `
	dependents := []probe{
		denied("", request+`"after": [{"condition": "done", "job": 0}]}`),
		denied("", request+`"after": [{"condition": "success", "job": 8}, {"condition": "success", "job": 1}]}`),
		denied("", request+`"after": [{"condition": "success", "array": 0}]}`),
		denied("", request+`"array": {"count": 2}, "after": [{"condition": "each", "array": 1}]}`),
	}
	var controls, waits, purges []probe
	for _, jobs := range []string{`"jobs": [0]`, `"jobs": [1]`, `"jobs": [8, 2]`, `"jobs": [3]`, `"jobs": [7]`, `"arrays": [0]`, `"jobs": [8], "arrays": [1]`} {
		for _, action := range []client.Action{client.Kill, client.Hold, client.Release, client.Retry, client.Migrate, client.Stop, client.Suspend, client.Resume, client.Dismiss} {
			controls = append(controls, denied("", fmt.Sprintf(`{"action": %q, %s}`, action, jobs)))
		}
		controls = append(controls, denied("", `{"action": "alter", "priority": 5, `+jobs+`}`))
		waits = append(waits, denied("", "{"+jobs+"}"), denied("", `{"any": true, `+jobs+"}"))
		purges = append(purges, denied("", "{"+jobs+"}"), denied("", `{"dry_run": true, `+jobs+"}"))
	}
	toJobs := func(rest, body string) (list []probe) {
		for id := range 8 {
			list = append(list, denied(fmt.Sprint(id, rest), body))
		}
		return list
	}
	ofJobs := func(rest string) []probe { return toJobs(rest, "") }
	admins := []probe{denied("", "")}
	return map[string][]probe{
		"POST /v1/jobs":    append(dependents, denied("", request+`"priority": 20}`)),
		"POST /v1/preview": dependents,
		"GET /v1/jobs": {
			blind(""), blind("?session=" + mark), blind("?state=running"),
			denied("?job=0", ""), denied("?job=8&job=4", ""), denied("?array=0", ""), denied("?flow=0", ""), denied("?user="+ann, ""), denied("?job=1&follow=true", ""),
		},
		"GET /v1/timelines": {
			blind(""), blind("?session=" + mark), denied("?job=8&job=4", ""), denied("?array=0", ""), denied("?flow=0", ""), denied("?user="+ann, ""),
		},
		"GET /v1/logs": {
			blind(""), blind("?failed=true"), denied("?job=8&job=0", ""), denied("?array=1", ""), denied("?flow=0", ""), denied("?user="+ann, ""),
		},
		"GET /v1/submissions":       {blind(""), blind("?recent=20&unfinished=200"), denied("?job=0", ""), denied("?array=1", ""), denied("?user="+ann, "")},
		"GET /v1/jobs/{id}":         ofJobs(""),
		"GET /v1/jobs/{id}/history": ofJobs("/history"),
		"GET /v1/jobs/{id}/why":     append(ofJobs("/why"), blind("8/why")),
		"GET /v1/jobs/{id}/log":     append(ofJobs("/log"), ofJobs("/log?stream=stderr&follow=true")...),
		"POST /v1/control":          append(controls, probe{"", `{"action": "migrate", "from": "here"}`, http.StatusOK}),
		"POST /v1/wait":             waits,
		"POST /v1/purge":            append(purges, probe{"", `{"all": true}`, http.StatusOK}, denied("", `{"all": true, "all_users": true}`)),
		"GET /v1/gone":              {blind("?job=8"), denied("?job=8&job=0", "")},

		"POST /v1/jobs/{id}/attach": toJobs("/attach", "{}"),
		"POST /v1/jobs/{id}/exec":   toJobs("/exec", `{"command": ["true"]}`),

		"POST /v1/flows":             {denied("", `{"source": "a", "home": "/", "priority": 20, "steps": [{"name": "a", "template": {"command": ["true"]}}]}`)},
		"GET /v1/flows":              {blind(""), blind("?source=" + mark)},
		"GET /v1/flows/{id}":         {denied("0", ""), denied("0?wait=true", "")},
		"POST /v1/flows/{id}/cancel": {denied("0/cancel", "")},

		"GET /v1/hosts":                   {blind("")},
		"GET /v1/sources":                 {blind("")},
		"GET /v1/hosts/{name}/history":    {blind("here/history")},
		"POST /v1/hosts/{name}/reconnect": {blind("here/reconnect")},
		"POST /v1/hosts/{name}/drain":     {denied("here/drain", "")},
		"POST /v1/hosts/{name}/resume":    {denied("closed/resume", "")},
		"GET /v1/hosts/{name}/login":      {{"here/login", "", http.StatusBadRequest}},
		"POST /v1/hosts/{name}/login":     {{"here/login", "", http.StatusBadRequest}},

		"GET /v1/status":       {blind("")},
		"GET /v1/pilots":       {blind("")},
		"POST /v1/pilots/stop": {{"", `{"all": true}`, http.StatusOK}},
		"GET /v1/presets":      {blind("")},
		"POST /v1/reload":      admins,
		"GET /v1/check":        admins,
		"GET /v1/backup":       admins,
		"POST /v1/stop":        admins,

		"GET /v1/accounting": {blind("?by=user"), denied("?user="+ann, "")},
		"GET /v1/users":      {blind("")},

		"POST /v1/tokens":             {denied("", `{"user": "`+ann+`"}`), denied("", `{"user": "root"}`)},
		"GET /v1/tokens":              {blind("")},
		"POST /v1/tokens/{id}/revoke": {denied(token.ID+"/revoke", "")},

		"GET /v1/health": {blind("")},
		"GET /metrics":   admins,

		"GET /v1/vitals":       {blind("")},
		"GET /v1/vitals/sites": {blind(""), blind("?site=here")},
	}
}

// documentedRoutes returns those of the manual, which the daemon's tests hold to its table.
func documentedRoutes(t *testing.T) (routes []string) {
	t.Helper()
	manual, err := os.ReadFile("../docs/http.md")
	must(t, err)
	for _, match := range regexp.MustCompile("(?m)^\\| `([A-Z]+ /[^`]*)`").FindAllSubmatch(manual, -1) {
		routes = append(routes, string(match[1]))
	}
	return slices.Sorted(slices.Values(routes))
}

func TestEveryRouteHasAProbe(t *testing.T) {
	if diff := cmp.Diff(documentedRoutes(t), slices.Sorted(maps.Keys(probes("", client.Token{})))); diff != "" {
		t.Errorf("the manual's routes (-) and the probes (+):\n%s", diff)
	}
}

// A guarded centre listens on the network too, and holds the jobs that probes names.
type guarded struct {
	*centre
	listener testbed.Listener
	// token is ann's.
	token client.Token
}

func newGuarded(t *testing.T) guarded {
	t.Helper()
	g := guarded{centre: newCentre(t), listener: testbed.TLS(t)}
	sections := fmt.Sprintf("shared: {admin_group: $admins}\nremote: {listen: %q, cert: %s, key: %s}\n", g.listener.Address, g.listener.Certificate, g.listener.Key)
	sites := []*site{localSite("here", 4), localSite("closed", 1)}
	g.open(sections, sites...)
	g.gw("site", "drain", "closed")
	g.set(sections, append(sites, localSite("unread", 1))...) // shows a reload

	ann := g.ann.socket()
	submit := func(script string, r client.Request) {
		r.Home, r.Session, r.Template = g.ann.dir, mark, client.Template{Name: mark, Command: []string{"sh", "-c", "echo " + mark + "; " + script}}
		ann.submit(r)
	}
	submit("", client.Request{Key: mark})
	submit(g.ann.gate(), client.Request{})
	submit("", client.Request{Hold: true})
	submit("", client.Request{Hold: true, Array: &client.Array{Count: 2}})
	submit("false", client.Request{Array: &client.Array{Count: 2}})
	fetch[client.Flow](ann, "POST /v1/flows", g.ann.plan(g.ann.gate()))
	g.bob.submit("--hold", "--", "true")
	g.ann.fails("wait", "0", "5", "6")
	g.ann.awaitState("1", client.Running)
	g.ann.awaitState("7", client.Running)
	g.token = fetch[client.Token](ann, "POST /v1/tokens", asJSON(t, client.TokenRequest{Name: mark}))
	return g
}

// plan returns a workflow of one task. Its source and its key are the same for all users.
func (u *user) plan(script string) string {
	step := client.Step{Name: mark, Template: client.Template{Command: []string{"sh", "-c", script}}}
	return asJSON(u.t, client.Plan{Source: mark, Key: "plan", Home: u.dir, Steps: []client.Step{step}})
}

// network returns a door to the TLS listener.
func (g guarded) network(token string) door {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(g.read(g.listener.Certificate)))
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	g.t.Cleanup(transport.CloseIdleConnections)
	return door{g.t, &http.Client{Transport: transport}, "https://" + g.listener.Address, token}
}

func (u *user) newToken() client.Token {
	u.t.Helper()
	return fetch[client.Token](u.socket(), "POST /v1/tokens", "{}")
}

// A survey is all that a request could change, as root sees it.
type survey struct {
	Daemon  client.Status
	Jobs    []client.Job
	Flows   string
	Tokens  []client.Token
	Hosts   []string
	Drivers int32
}

func (g guarded) survey() survey {
	g.t.Helper()
	s := survey{
		Daemon: ask[client.Status](g.user, "daemon", "status"), Jobs: g.jobs(), Tokens: ask[[]client.Token](g.user, "token", "list"),
		Flows: g.carol.socket().send("GET /v1/flows", "").body, Drivers: g.drivers(g.ann)[0].Pid,
	}
	for _, h := range ask[[]client.Host](g.ann, "host") {
		s.Hosts = append(s.Hosts, fmt.Sprint(h.Name, " ", h.State == client.HostDrained))
	}
	return s
}

func (g guarded) wantUnchanged(before survey) {
	g.t.Helper()
	if diff := cmp.Diff(before, g.survey(), cmpopts.IgnoreFields(client.Job{}, "ExecSeconds")); diff != "" || len(before.Jobs) != 9 {
		g.t.Errorf("of %d jobs and the rest, before (-) and after (+):\n%s", len(before.Jobs), diff)
	}
}

// walk calls visit with every probe and its whole request.
func (g guarded) walk(visit func(request string, p probe)) {
	all := probes(g.ann.account.Name, g.token)
	for _, route := range slices.Sorted(maps.Keys(all)) {
		start, _, _ := strings.Cut(route, "{")
		for _, p := range all[route] {
			visit(start+p.path, p)
		}
	}
}

func (g guarded) leaks(r reply) bool {
	logged := base64.StdEncoding.EncodeToString([]byte(mark + "\n"))
	return strings.Contains(r.body, mark) || strings.Contains(r.body, logged) || strings.Contains(r.body, g.ann.account.Name) && r.status == http.StatusOK
}

func TestEveryRouteRefusesTheWrongUser(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	// On the socket a token means nothing.
	socket := g.bob.socket()
	socket.token = g.token.Secret
	doors := map[string]door{"on the socket": socket, "by token": g.network(g.bob.newToken().Secret)}
	before := g.survey()
	for how, d := range doors {
		g.walk(func(request string, p probe) {
			if r := d.send(request, p.body); r.status != p.want || g.leaks(r) {
				t.Errorf("%s %s, %s: %+v, want %d", request, p.body, how, r, p.want)
			}
		})
		g.wantUnchanged(before)
	}

	// The questions are sound: those who may ask them get answers, in which a leak would show.
	for who, d := range map[string]door{"an admin": g.carol.socket(), "an admin's token": g.network(g.carol.newToken().Secret)} {
		telling := 0
		g.walk(func(request string, p probe) {
			if !strings.HasPrefix(request, "GET") || strings.Contains(request, "=true") || p.want == http.StatusBadRequest {
				return
			}
			r := d.send(request, p.body)
			if g.leaks(r) {
				telling++
			}
			if r.status != http.StatusOK {
				t.Errorf("%s, by %s: %+v", request, who, r)
			}
		})
		if telling < 30 {
			t.Errorf("only %d of the answers to %s tell of ann", telling, who)
		}
	}
	g.carol.gw("kill", "1")
	g.ann.awaitState("1", client.Killed)
}

func TestEveryRouteNeedsATokenOnTheNetwork(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	revoked := g.carol.newToken()
	fetch[client.Status](g.network(revoked.Secret), "GET /v1/status", "")
	g.carol.gw("token", "revoke", revoked.ID)
	expired := fetch[client.Token](g.carol.socket(), "POST /v1/tokens", `{"lifetime": 1}`)
	testbed.Eventually(t, "the token has expired", func() bool { return time.Now().After(expired.ExpiresAt) })

	before := g.survey()
	for kind, token := range map[string]string{
		"no": "", "a revoked": revoked.Secret, "an expired": expired.Secret, "the ID of a": g.token.ID, "most of a": g.token.Secret[:len(g.token.Secret)-1],
	} {
		d := g.network(token)
		g.walk(func(request string, p probe) {
			if r := d.send(request, p.body); r.status != http.StatusUnauthorized || g.leaks(r) {
				t.Errorf("%s %s, with %s token: %+v", request, p.body, kind, r)
			}
		})
	}
	g.wantUnchanged(before)
	if r := g.run("grep", "-rlaF", "-e", g.token.Secret, g.state); r.status != 1 {
		t.Errorf("looking for a token in the daemon's files: %+v", r)
	}
}

func TestKeysSessionsAndSourcesAreEachUsersOwn(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	bob := g.bob.socket()
	following := bob.begin("GET /v1/jobs?follow=true&session="+mark, "")
	defer following.Body.Close()

	flow := fetch[client.Flow](bob, "POST /v1/flows", g.bob.plan("true"))
	if hers := fetch[client.Flow](g.ann.socket(), "GET /v1/flows/0", ""); flow.ID == hers.ID || hers.State != client.FlowRunning {
		t.Errorf("with the source and key of %+v, bob got %+v", hers, flow)
	}
	g.ann.openGate()
	g.ann.gw("wait", "1", "7")

	request := client.Request{Key: mark, Session: mark, Home: g.bob.dir, Template: client.Template{Command: []string{"true"}}}
	his := bob.submit(request).FirstID
	var first client.Job
	if err := json.NewDecoder(following.Body).Decode(&first); err != nil || first.ID != his || first.User != g.bob.account.Name {
		t.Errorf("bob's session, of job %d, begins with %+v, %v", his, first, err)
	}
	g.killDaemon()
	g.start()
	if again, hers := g.bob.socket().submit(request).FirstID, g.ann.socket().submit(request).FirstID; again != his || hers != 0 {
		t.Errorf("the key gives bob job %d and ann job %d, want %d and 0", again, hers, his)
	}
}

func TestRemoteCommandsActAsTheTokensUser(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	// Root at the other end, whom the daemon would refuse.
	remote := g.member(g.bob.account)
	remote.account, remote.state = nil, g.path("unused")
	r := remote.run("env", "GW_SERVER="+g.listener.Address, "GW_CA_FILE="+g.listener.Certificate, "GW_TOKEN="+g.bob.newToken().Secret,
		g.program, "submit", "--wait", "--", "id", "-un")
	if r.stdout != g.bob.account.Name+"\n" || r.status != 0 {
		t.Errorf("a job sent with bob's token: %+v", r)
	}
}
