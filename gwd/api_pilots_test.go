package gwd

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/gwd/internal/roster"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/passwd"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad"
	"github.com/gridwright/gridwright/scheduler"
)

func runningPilot(id job.PilotID) pilot.Status {
	return pilot.Status{
		ID: id, State: pilot.Running, Handle: "77", Queue: "main", Node: "n1", Link: pilot.Files, Attributes: host.Attributes{host.CPUMHz: host.Number(3000)},
		Granted: job.Resources{Cores: 4, Memory: 2048, GPUs: 1, Walltime: 7200}, Age: time.Minute, Left: time.Hour,
	}
}

// newPilotHouse has the site box, which asks for pilots, and the site far, which never answers.
func newPilotHouse(t *testing.T) *house {
	h := newHouse(t)
	h.configure(h.now, config.Config{Policy: config.DefaultPolicy(), Sites: []config.Site{
		{Name: "box", Driver: config.Slurm, Priority: 1, MaxQueued: 10, Pilots: new(config.DefaultPilots())},
		{Name: "far", Driver: config.Slurm, Priority: 1, MaxQueued: 10},
	}})
	return h
}

// lodgeWith lodges a user who has pilots at box.
func (h *house) lodgeWith(a passwd.Account, pilots ...pilot.Status) *notedDrivers {
	n := h.lodge(a)
	n.emit(mad.Event{Site: "far", Outage: &host.Outage{Step: host.StepConnect, Message: "no route"}})
	n.emit(mad.Event{Site: "box", Pilots: &pilot.News{Whole: true, Command: []string{"gw", "agent"}, Pilots: pilots}})
	h.step()
	return n
}

func (h *house) fleets(query string) []client.Fleet {
	h.Helper()
	r := h.request("")
	r.URL.RawQuery = query
	fleets, err := h.getPilots(r)
	h.check(err)
	return fleets
}

var neighbour = passwd.Account{UID: 1001, Name: "neighbour", Groups: []int{1001}}

func TestPilotsAreConfigured(t *testing.T) {
	shape := job.Resources{Cores: 4, Memory: 64, GPUs: 1, Walltime: 600}
	s := config.Site{Driver: config.Slurm, Pilots: &config.Pilots{
		Max: 3, Shape: shape, IdleTimeout: time.Second, Queue: "q", Policy: config.Greedy, Scratch: "/s", Listen: "none",
	}}
	if got, want := termsOf(roster.Member{Site: s}, config.Access{}).Pilots, (scheduler.PilotTerms{Max: 3, Queue: "q", Shape: shape, Greedy: true}); got != want {
		t.Errorf("the scheduler gets %+v, want %+v", got, want)
	}
	if got, want := driverOf(roster.Member{Site: s}, config.Migration{}).Pilots, (mad.PilotSettings{Max: 3, IdleTimeout: time.Second, Scratch: "/s", Listen: "none"}); got != want {
		t.Errorf("the drivers get %+v, want %+v", got, want)
	}
	if got := driverOf(roster.Member{}, config.Migration{}).Pilots.Listen; got != "127.0.0.1" {
		t.Errorf("a site with no pilots listens at %q, want the loopback", got)
	}
}

func TestAUserSeesTheirOwnPilots(t *testing.T) {
	h := newPilotHouse(t)
	h.lodgeWith(neighbour, runningPilot("hb"))
	n := h.lodgeWith(lodger, runningPilot("ha"), runningPilot("1"))
	n.emit(mad.Event{Site: "box", Pilots: &pilot.News{Pilots: []pilot.Status{{ID: "1", State: pilot.Ended, Cause: pilot.Idle}}}})
	h.submit()
	if got := h.gauge(h.now).Sites; got[0].Pilots[client.PilotRunning] != 2 || got[1].Pilots != nil {
		t.Errorf("the metrics have %+v", got)
	}
	h.open()

	want := []client.Fleet{{Site: "box", Max: 10, Command: []string{"gw", "agent"}, Pilots: []client.Pilot{{
		Site: "box", ID: "ha", State: client.PilotRunning, Held: true, Handle: "77", Queue: "main", Node: "n1", Link: "files",
		Cores: 4, Memory: 2048, GPUs: 1, UsedCores: 1, Tasks: 1, SubmittedAt: h.now.Add(-time.Minute), EndsAt: new(h.now.Add(time.Hour)),
	}}}}
	if diff := cmp.Diff(want, h.fleets(""), cmpopts.EquateApproxTime(time.Second), cmpopts.IgnoreFields(client.Pilot{}, "Attributes")); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if all := h.fleets("all=true")[0].Pilots; len(all) != 2 || all[0].Attributes[host.CPUMHz].Number != 3000 || all[1].Cause != "idle" || all[1].Held || all[1].EndsAt != nil {
		t.Errorf("with the ended there are %+v", all)
	}
	for _, query := range []string{"site=far", "host=far"} {
		if diff := cmp.Diff([]client.Fleet{{Site: "far", Pilots: []client.Pilot{}}}, h.fleets(query)); diff != "" {
			t.Errorf("a site that has none (-want +got):\n%s", diff)
		}
	}

	hosts, err := h.getHosts(h.request(""))
	h.check(err)
	if diff := cmp.Diff([]*client.HostPilots{{Running: 1, Slots: 4, FreeSlots: 3}, nil}, []*client.HostPilots{hosts[0].Pilots, hosts[1].Pilots}); diff != "" {
		t.Errorf("the hosts (-want +got):\n%s", diff)
	}
}

// aboutJob returns a request of the lodger's about job 0.
func (h *house) aboutJob() *http.Request {
	r := h.request("")
	r.SetPathValue("id", "0")
	return r
}

func TestAJobTellsOfItsPilots(t *testing.T) {
	h := newPilotHouse(t)
	n := h.lodgeWith(lodger, runningPilot("1"))
	h.submit()
	back := &job.Outcome{Move: &job.Move{Reason: job.ReasonPilot, Why: "its pilot ran out of time"}}
	n.emit(mad.Event{Site: "box", Report: &job.Report{Token: n.orders[0].Token, Phase: job.PhaseEnded, Outcome: back}})
	h.step()
	h.open()

	history, err := ofJob(h.daemon, describeHistory)(h.aboutJob())
	h.check(err)
	if a := history[0]; a.Pilot != "1" || a.Reason != "pilot" || a.Detail != back.Move.Why {
		t.Errorf("the first attempt is %+v", a)
	}
	why, err := h.getWhy(h.aboutJob())
	h.check(err)
	const want = "Attempt 1 went to the pilot box/1, the only match with room; it was given back, at the cost of no retry: its pilot ran out of time."
	if why.Details[0] != want {
		t.Errorf("got  %s\nwant %s", why.Details[0], want)
	}
	ofPilots := map[bool]int{}
	for _, m := range why.Queues {
		if m.Host == "box" && m.Queue == "main" {
			ofPilots[m.Pilots]++
		}
	}
	if ofPilots[true] == 0 || ofPilots[false] != 1 {
		t.Errorf("the queues are %+v", why.Queues)
	}
}

func TestAPilotsReasonGoesBeforeAMoveThatItForestalls(t *testing.T) {
	a := &engine.Attempt{Move: &engine.Move{}, Outcome: &job.Outcome{Move: &job.Move{Reason: job.ReasonPilot}}}
	a.Phase = job.PhaseEnded
	if got := detail(a); got != "its pilot ended" {
		t.Errorf("got %q", got)
	}
}

func TestStopPilots(t *testing.T) {
	for body, tc := range map[string]struct {
		orders  string
		code    client.Code
		message string
	}{
		`{"all": true}`: {orders: "[1 false] [2 false]"},
		`{"site": "box", "all": true, "finish": true}`: {orders: "[1 true] [2 true]"},
		`{"site": "box", "ids": ["2", "2", "3"]}`:      {orders: "[2 false]"},

		`{"site": "box", "ids": ["1", "hb"]}`:        {code: client.UnknownPilot, message: `you have no pilot "hb" at box`},
		`{"site": "bax", "all": true}`:               {code: client.UnknownHost, message: "did you mean box?"},
		`{"site": "far", "all": true}`:               {code: client.Unavailable, message: "far is out of reach (no route)"},
		`{"site": "box"}`:                            {code: client.Invalid, message: "either their IDs or all"},
		`{"site": "box", "ids": ["1"], "all": true}`: {code: client.Invalid, message: "either their IDs or all"},
		`{"ids": ["1"]}`:                             {code: client.Invalid, message: "give the site"},
	} {
		t.Run(body, func(t *testing.T) {
			h := newPilotHouse(t)
			other := h.lodgeWith(neighbour, runningPilot("1"), runningPilot("hb"))
			n := h.lodgeWith(lodger, runningPilot("1"), runningPilot("2"), runningPilot("3"))
			n.emit(mad.Event{Site: "box", Pilots: &pilot.News{Pilots: []pilot.Status{{ID: "3", State: pilot.Ended, Cause: pilot.Idle}}}})
			h.step()
			h.open()
			stopped, err := h.postStopPilots(h.request(body))
			if tc.code == "" {
				h.check(err)
			} else if !errors.Is(err, tc.code) || !strings.Contains(err.Error(), tc.message) {
				t.Errorf("got %v, want %s with %q", err, tc.code, tc.message)
			}
			var orders []string
			for _, o := range n.orders {
				orders = append(orders, fmt.Sprint([]any{o.Pilot.ID, o.Pilot.Gently}))
			}
			if got := strings.Join(orders, " "); got != tc.orders || len(stopped) != len(orders) || len(other.orders) > 0 {
				t.Errorf("%d were stopped by %q, want %q; the neighbour got %v", len(stopped), got, tc.orders, other.orders)
			}
		})
	}
}

func TestNoPilotIsStoppedIfOneIsOutOfReach(t *testing.T) {
	h := newPilotHouse(t)
	n := h.lodgeWith(lodger, runningPilot("1"))
	n.emit(mad.Event{Site: "far", Host: &host.Host{Name: "far"}})
	n.emit(mad.Event{Site: "far", Pilots: &pilot.News{Whole: true, Pilots: []pilot.Status{runningPilot("ha")}}})
	n.emit(mad.Event{Site: "far", Outage: &host.Outage{Step: host.StepConnect}})
	h.step()
	h.open()
	if _, err := h.postStopPilots(h.request(`{"all": true}`)); !errors.Is(err, client.Unavailable) || len(n.orders) > 0 {
		t.Errorf("got %v, and the orders %v", err, n.orders)
	}
}

func TestPilotsAreStoppedWhileOnlyTheirBatchSystemIsSilent(t *testing.T) {
	h := newPilotHouse(t)
	n := h.lodgeWith(lodger, runningPilot("1"))
	n.emit(mad.Event{Site: "box", Outage: &host.Outage{Step: host.StepDescribe}})
	h.step()
	h.open()
	if stopped, err := h.postStopPilots(h.request(`{"all": true}`)); err != nil || len(stopped) != 1 {
		t.Errorf("got %v, %v", stopped, err)
	}
}

func TestDriversStayWhileTheirUserHasPilots(t *testing.T) {
	h := newPilotHouse(t)
	n, later := h.lodgeWith(lodger, runningPilot("ha")), h.now.Add(time.Hour)
	if h.evictIdle(later); h.tenants[1000] == nil {
		t.Fatal("the drivers went, and the pilot runs on")
	}
	n.emit(mad.Event{Site: "box", Pilots: &pilot.News{Whole: true}})
	h.step()
	if h.evictIdle(later); h.tenants[1000] != nil {
		t.Error("the drivers stay after the pilot has gone")
	}
}

func TestARefusedShapeIsLoggedOnceAndShownEverywhere(t *testing.T) {
	const words = "Invalid account"
	var log strings.Builder
	h := newPilotHouse(t)
	h.log.Logger = slog.New(slog.NewTextHandler(&log, nil))
	n := h.lodgeWith(lodger)
	h.now = h.now.Add(time.Second)
	h.submit()
	if len(n.orders) != 1 || n.orders[0].Verb != job.Launch {
		t.Fatalf("the orders are %+v", n.orders)
	}
	for range 2 {
		refused := pilot.Status{ID: n.orders[0].Pilot.ID, Asked: n.orders[0].Pilot.Resources, State: pilot.Ended, Cause: pilot.Refused, Note: words}
		n.emit(mad.Event{Site: "box", Pilots: &pilot.News{Pilots: []pilot.Status{refused}}})
		h.step()
	}
	if strings.Count(log.String(), words) != 1 {
		t.Errorf("the log has:\n%s", &log)
	}
	h.open()

	hosts, err := h.getHosts(h.request(""))
	h.check(err)
	why, err := h.getWhy(h.aboutJob())
	h.check(err)
	for where, text := range map[string]string{"list": h.fleets("")[0].Trouble, "host": hosts[0].Pilots.Trouble, "why": fmt.Sprint(why.Queues)} {
		if !strings.Contains(text, words) {
			t.Errorf("%s says %q", where, text)
		}
	}
}
