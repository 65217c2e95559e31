package metrics

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/hook"
	"github.com/gridwright/gridwright/internal/job"
)

func scrape(t *testing.T, m *Metrics, s State) string {
	w := httptest.NewRecorder()
	m.Handler(func() State { return s }, slog.Default()).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	return w.Body.String()
}

// sum adds up the series that start with some text, and counts them.
func sum(t *testing.T, text, start string) (total float64, series int) {
	for line := range strings.SplitSeq(text, "\n") {
		if strings.HasPrefix(line, prefix+start) {
			value, err := strconv.ParseFloat(line[strings.LastIndex(line, " ")+1:], 64)
			if err != nil {
				t.Fatal(err)
			}
			total, series = total+value, series+1
		}
	}
	return total, series
}

// everything is a scrape that has every metric.
func everything(t *testing.T) string {
	m := New()
	m.AttemptEnded("ann", "here", job.ReasonExit, 1.5)
	m.AttemptEnded("\xff\"\n", "here", job.ReasonExit, 1)
	m.HookRan(hook.TimedOut)
	m.Stepped(time.Millisecond)
	m.Committed(time.Second)
	m.Answered("GET /v1/status", 200, time.Millisecond)
	return scrape(t, m, State{
		Healthy: true, Store: t.TempDir(), WaitingHooks: 9,
		Users: []User{{"ann", client.Tally{Pending: 3, Running: 2}, 60, []Budget{{Core, 3600, 90}}}},
		Sites: []Site{{Name: "here", State: client.HostDrained, Slots: 8, Free: 5, UsedSlots: 3, Waiting: 1, Running: 2, Pilots: map[client.PilotState]int{client.PilotQueued: 4}}},
	})
}

func TestValues(t *testing.T) {
	text := everything(t)
	for _, want := range []string{
		`attempts_ended_total{reason="exit",site="here"} 2`,
		`core_seconds_total{site="here",user="ann"} 1.5`,
		`core_seconds_total{site="here",user="�\"\n"} 1`,
		`hook_runs_total{result="timed_out"} 1`, `hook_runs_total{result="failed"} 0`, `hooks_waiting 9`,
		`step_duration_seconds_sum 0.001`, `commit_duration_seconds_sum 1`,
		`http_request_duration_seconds_count{code="200",route="GET /v1/status"} 1`,
		`healthy 1`,
		`jobs{state="pending",user="ann"} 3`, `jobs{state="running",user="ann"} 2`, `jobs{state="held",user="ann"} 0`,
		`user_usage_core_seconds{user="ann"} 60`,
		`user_budget_limit_seconds{resource="core",user="ann"} 3600`, `user_budget_spent_seconds{resource="core",user="ann"} 90`,
		`site_state{site="here",state="drained"} 1`, `site_state{site="here",state="up"} 0`,
		`site_slots{site="here"} 8`, `site_free_slots{site="here"} 5`, `site_used_slots{site="here"} 3`,
		`site_jobs{site="here",state="waiting"} 1`, `site_jobs{site="here",state="running"} 2`,
		`site_pilots{site="here",state="queued"} 4`, `site_pilots{site="here",state="running"} 0`,
	} {
		if !strings.Contains(text, "\n"+prefix+want+"\n") {
			t.Errorf("%s is missing", want)
		}
	}
}

func TestNamesFollowTheConventions(t *testing.T) {
	if problems, err := promlint.New(strings.NewReader(everything(t))).Lint(); err != nil || len(problems) > 0 {
		t.Error(problems, err)
	}
}

func TestTheManualHasEveryMetric(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/operations.md")
	if err != nil {
		t.Fatal(err)
	}
	served := regexp.MustCompile(`# TYPE `+prefix+`(\w+)`).FindAllStringSubmatch(everything(t), -1)
	for _, m := range served {
		if !strings.Contains(string(manual), "`"+m[1]+"`") {
			t.Errorf("%s is not in the manual", m[1])
		}
	}
	if len(served) == 0 {
		t.Error("nothing is served")
	}
}

func TestLabelsAreBoundedAndTotalsWhole(t *testing.T) {
	const n = 20_000
	m, s := New(), State{}
	for i := range n {
		user, site := fmt.Sprint("u", i%(2*maxUsers+1)), fmt.Sprint("s", i%(2*maxSites))
		m.AttemptEnded(user, site, job.ReasonExit, 1)
		s.Users = append(s.Users, User{Name: fmt.Sprint("u", i), Jobs: client.Tally{Held: 1}})
		s.Sites = append(s.Sites, Site{Name: fmt.Sprint("s", i), Slots: 1})
	}
	text := scrape(t, m, s)
	for start, limit := range map[string]int{
		"attempts_ended_total": maxSites + 1, "site_slots": maxSites + 1,
		"core_seconds_total": maxPairs + maxUsers + 1, `jobs{state="held"`: maxUsers + 1,
	} {
		if total, series := sum(t, text, start); total != n || series > limit {
			t.Errorf("%s: %d series add up to %v, want at most %d and %d", start, series, total, limit, n)
		}
	}
}

func TestTheStoreIsMeasuredWithoutItsHoles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	if err := os.WriteFile(path, []byte(strings.Repeat("x", 100)), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, 1<<30); err != nil {
		t.Fatal(err)
	}
	text := scrape(t, New(), State{Store: filepath.Dir(path)})
	size, _ := sum(t, text, "store_size_bytes")
	if free, _ := sum(t, text, "disk_free_bytes"); size < 100 || size > 1<<24 || free == 0 {
		t.Errorf("the store has %v bytes, and %v are free", size, free)
	}
}
