package web

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/client"
)

func TestWhoGetsIn(t *testing.T) {
	// With no daemon, a request that gets past the guards fails with 502.
	daemon, err := client.New(client.Options{Home: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	d := New(daemon, "sesame")
	defer d.Close()
	const in, kill = http.StatusBadGateway, "action=kill&kind=job&id=0"
	for name, c := range map[string]struct {
		path, form, host, token string
		header                  http.Header
		want                    int
	}{
		"the shell needs no token":  {path: "/", token: "none", want: http.StatusOK},
		"templates are not served":  {path: "/views/job.html", want: http.StatusNotFound},
		"a view":                    {path: "/view/jobs/0", want: in},
		"a control":                 {path: "/control", form: kill, want: in},
		"a view with another token": {path: "/view/", token: "sesam", want: http.StatusUnauthorized},
		"a control with another":    {path: "/control", form: kill, token: "sesame2", want: http.StatusUnauthorized},
		"a token in the query":      {path: "/view/?token=sesame", token: "none", want: http.StatusUnauthorized},
		"a control by GET":          {path: "/control?" + kill, want: http.StatusNotFound},
		"a forwarded port":          {path: "/view/", host: "LOCALHOST:9000", want: in},
		"IPv6":                      {path: "/view/", host: "[::1]:9000", want: in},
		"a rebound name":            {path: "/view/", host: "evil.test:8642", want: http.StatusMisdirectedRequest},
		"a name that begins well":   {path: "/", host: "127.0.0.1.evil.test", want: http.StatusMisdirectedRequest},
		"a name that ends well":     {path: "/", host: "evil.localhost", want: http.StatusMisdirectedRequest},
		"another site's form":       {path: "/control", form: kill, header: http.Header{"Sec-Fetch-Site": {"cross-site"}}, want: http.StatusForbidden},
		"another port's form":       {path: "/control", form: kill, header: http.Header{"Origin": {"http://127.0.0.1:1"}}, want: http.StatusForbidden},
		"an action with no button":  {path: "/control", form: "action=alter&kind=job&id=0", want: http.StatusBadRequest},
		"a migration of nothing":    {path: "/control", form: "action=migrate&id=0", want: http.StatusBadRequest},
		"a hold of a workflow":      {path: "/control", form: "action=hold&kind=flow&id=0", want: http.StatusBadRequest},
		"an ID below 0":             {path: "/control", form: "action=kill&kind=job&id=-1", want: http.StatusBadRequest},
	} {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, c.path, strings.NewReader(c.form))
		if c.header != nil {
			r.Header = c.header
		}
		if c.form != "" {
			r.Method = http.MethodPost
			r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		}
		if r.Host = cmp.Or(c.host, "127.0.0.1:8642"); c.token != "none" {
			r.Header.Set("Authorization", "Bearer "+cmp.Or(c.token, "sesame"))
		}
		w := httptest.NewRecorder()
		if d.ServeHTTP(w, r); w.Code != c.want {
			t.Errorf("%s: got %d, want %d: %s", name, w.Code, c.want, w.Body)
		}
		if got := w.Header().Get("Content-Security-Policy"); got != policy {
			t.Errorf("%s: the policy is %q", name, got)
		}
	}
}
