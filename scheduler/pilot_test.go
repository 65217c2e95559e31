package scheduler

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
)

// piloted is a batch site that is sent up to most pilots of 8 cores, 2 GPUs and 16G.
func piloted(name string, most, idle int) fixture {
	f := batch(name, numbers{host.QueueNodeCount: 10_000, host.QueueFreeNodeCount: idle, host.QueueNodeGPUs: 2})
	f.Pilots = PilotTerms{Max: most, Shape: job.Resources{Cores: 8, GPUs: 2, Memory: 16 << 10}}
	return f
}

func fleetOf(sites ...fixture) *Grid {
	g := gridOf(sites...)
	for _, s := range sites {
		g.HearPilots(epoch, s.Name, pilot.News{Whole: true})
	}
	return g
}

func backlogOf(t *testing.T, jobs int, need Need) Backlog {
	t.Helper()
	return Backlog{Demands: []Demand{{Class: classOf(t, need), Jobs: jobs}}}
}

// provide returns each site's launches less its discharges, and when to ask again.
func provide(g *Grid, after time.Duration, b Backlog) (numbers, time.Duration) {
	orders, wake := g.Provision(epoch.Add(after), b)
	sent := numbers{}
	for _, o := range orders {
		sent[o.Site] += map[job.Verb]int{job.Launch: 1, job.Discharge: -1}[o.Verb]
	}
	return sent, max(0, wake.Sub(epoch))
}

func TestDemand(t *testing.T) {
	taking := func(r job.Resources) Need { return Need{Resources: r} }
	with := func(f fixture, name string, n int) fixture { f.has[name] = n; return f }
	idle := []fixture{piloted("a", 100, 800)}
	for _, c := range []struct {
		name  string
		sites []fixture
		jobs  int
		need  Need
		want  numbers
	}{
		{"by cores", idle, 17, Need{}, numbers{"a": 3}},
		{"by whole jobs", idle, 6, taking(job.Resources{Cores: 3}), numbers{"a": 3}},
		{"by GPUs", idle, 8, taking(job.Resources{GPUs: 1}), numbers{"a": 4}},
		{"by memory", idle, 9, taking(job.Resources{Memory: 5 << 10}), numbers{"a": 3}},
		{"none for MPI", idle, 9, taking(job.Resources{Cores: 2, Ranks: 2}), nil},
		{"none for a job that pilots have ended under", idle, 9, Need{Outlasts: NoPilot}, nil},
		{"within max", idle, 1e6, Need{}, numbers{"a": 100}},
		{"some to spare where starts are slow", []fixture{piloted("a", 100, 0)}, 16 * 8, Need{}, numbers{"a": 18}},
		{"none to spare for one", []fixture{piloted("a", 100, 0)}, 8, Need{}, numbers{"a": 1}},
		{"idle cores first", []fixture{piloted("a", 9, 0), piloted("b", 9, 80)}, 32, Need{}, numbers{"b": 4}},
		{"the best rank first", []fixture{piloted("a", 9, 80), with(piloted("b", 3, 80), "SPEED", 2)}, 32, Need{Rank: "SPEED"}, numbers{"a": 1, "b": 3}},
		{"all slow sites alike", []fixture{piloted("a", 9, 0), piloted("b", 9, 0)}, 64, Need{}, numbers{"a": 5, "b": 5}},
		{"the rest where there is room", []fixture{piloted("a", 20, 0), piloted("b", 1, 0)}, 80, Need{}, numbers{"a": 11, "b": 1}},
		{"only where jobs match", []fixture{piloted("a", 9, 80), with(piloted("b", 9, 0), "SPEED", 2)}, 8, Need{Requirements: "SPEED > 1"}, numbers{"b": 1}},
		{"one to try a shape that looks too large", []fixture{with(piloted("a", 9, 80), host.QueueNodeCores, 4)}, 64, Need{}, numbers{"a": 1}},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, b := fleetOf(c.sites...), backlogOf(t, c.jobs, c.need)
			if got, _ := provide(g, 0, b); !maps.Equal(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
			// While nothing changes, none is cancelled and none follows.
			for after := time.Second; after < overdue; after += time.Second {
				if orders, _ := g.Provision(epoch.Add(after), b); len(orders) > 0 {
					t.Fatalf("after %s: %+v", after, orders)
				}
			}
		})
	}
}

func TestClassesSharePilots(t *testing.T) {
	b := backlogOf(t, 4, Need{})
	b.Demands = append(b.Demands, backlogOf(t, 1, Need{Resources: job.Resources{Cores: 4}}).Demands...)
	if got, _ := provide(fleetOf(piloted("a", 9, 80)), 0, b); got["a"] != 1 {
		t.Errorf("got %v", got)
	}
}

// A round is a call of Provision with so many jobs, and what must come of it.
type round struct {
	at   time.Duration
	jobs int
	want numbers
	wake time.Duration
}

func checkRounds(t *testing.T, g *Grid, rounds ...round) {
	t.Helper()
	for _, r := range rounds {
		if got, wake := provide(g, r.at, backlogOf(t, r.jobs, Need{})); !maps.Equal(got, r.want) || wake != r.wake {
			t.Fatalf("%+v: got %v, and a wake at %s", r, got, wake)
		}
	}
}

func TestASiteThatShowsIdleCoresAndStartsNothing(t *testing.T) {
	checkRounds(t, fleetOf(piloted("blocked", 9, 80), piloted("b", 9, 80)),
		round{0, 32, numbers{"blocked": 4}, overdue},
		round{overdue, 32, numbers{"b": 4}, 2 * overdue},
		round{2 * overdue, 32, nil, 0}, // all keep their place
		round{time.Hour, 8, nil, time.Hour + surplusFor},
		round{time.Hour + surplusFor, 8, numbers{"blocked": -3, "b": -3}, 0},
	)
}

func TestALullCancelsNothing(t *testing.T) {
	checkRounds(t, fleetOf(piloted("a", 9, 80)),
		round{0, 16, numbers{"a": 2}, overdue},
		round{time.Second, 0, nil, time.Second + surplusFor},
		round{surplusFor, 16, nil, overdue},
		round{2 * surplusFor, 0, nil, 3 * surplusFor},
	)
}

// The figures are the published ones: 10 pilots, and then one for each waiting task up to
// 300, after 400 s and 5 s for each that was last sent.
func TestGreedy(t *testing.T) {
	const s = time.Second
	site := piloted("a", 400, 0)
	site.Pilots.Greedy = true
	checkRounds(t, fleetOf(site),
		round{0, 0, nil, 0},
		round{0, 2082, numbers{"a": 10}, overdue},
		round{449 * s, 2082, nil, 450 * s},
		round{450 * s, 2082, numbers{"a": 300}, 2350 * s},
		round{2350 * s, 14, numbers{"a": 14}, 2820 * s},
		round{2820 * s, 202, numbers{"a": 76}, 3600 * s}, // as far as max
		round{2830 * s, 0, nil, 2835 * s},
		round{2835 * s, 0, numbers{"a": -400}, 0},
	)
}

func TestJobsWaitForNoPilotsFromAClosedQueue(t *testing.T) {
	site := piloted(here.Site, 9, 80)
	g, h := fleetOf(site), site.host()
	h.Queues = append(h.Queues, host.Queue{Name: "other", Attributes: maps.Clone(h.Queues[0].Attributes)})
	h.Queues[0].Attributes[host.QueueStatus] = host.Text("down")
	g.Observe(h)
	if choice, ok := g.Pick(epoch, classOf(t, Need{}), Ask{}); !ok || choice.Queue != "other" {
		t.Errorf("got %+v, %t", choice, ok)
	}
}

// BenchmarkPilots has 1,000 pilots of 8 cores. A cycle fills them all, or the core of one task
// that has ended.
func BenchmarkPilots(b *testing.B) {
	const pilots = 1000
	class, _ := NewClass(Need{Resources: oneCore})
	for _, crews := range []int{1, 50} {
		g := fleetOf(piloted(here.Site, pilots, 0))
		for i := range pilots {
			shape := g.site(here.Site).fleet.shape
			g.HearPilots(epoch, here.Site, pilot.News{Pilots: []pilot.Status{{
				ID: pilot.Sent(i + 1), State: pilot.Running, Queue: here.Queue, Asked: shape, Granted: shape, Left: time.Hour,
				Attributes: host.Attributes{host.CPUMHz: host.Number(i % crews)},
			}}})
		}
		var tasks []Place
		cycle := func(b *testing.B, ends int) {
			for _, at := range tasks[:min(ends, len(tasks))] {
				g.Advance(at, oneCore, job.PhaseStageIn, job.PhaseEnded)
			}
			tasks = tasks[min(ends, len(tasks)):]
			g.pool.NewCycle()
			for choice, ok := g.Pick(epoch, class, Ask{}); ok; choice, ok = g.Pick(epoch, class, Ask{}) {
				g.Advance(choice.Place, oneCore, "", job.PhaseStageIn)
				tasks = append(tasks, choice.Place)
			}
			if len(tasks) != 8*pilots {
				b.Fatalf("%d tasks are placed", len(tasks))
			}
		}
		for _, ends := range []int{8 * pilots, 1} {
			b.Run(fmt.Sprintf("crews=%d/tasks=%d", crews, ends), func(b *testing.B) {
				for b.Loop() {
					cycle(b, ends)
				}
			})
		}
	}
}

func TestTroubleThatPassesHasATimeEvenAfterItsPause(t *testing.T) {
	for cause, want := range map[pilot.Cause]time.Time{pilot.Failed: epoch.Add(firstSetback), pilot.Refused: {}} {
		g := fleetOf(piloted(here.Site, 9, 80))
		provide(g, 0, backlogOf(t, 1, Need{}))
		g.HearPilots(epoch, here.Site, pilot.News{Pilots: []pilot.Status{{ID: "1", State: pilot.Ended, Cause: cause}}})
		if got := g.Fleet(epoch.Add(time.Hour), here.Site); got.Trouble == "" || !got.Until.Equal(want) {
			t.Errorf("%s: got %q until %s", cause, got.Trouble, got.Until)
		}
	}
}

func TestVerdictsHeedTheTypicalRun(t *testing.T) {
	g := fleetOf(piloted(here.Site, 9, 80))
	for typical, want := range map[time.Duration]bool{time.Hour: true, 4 * time.Hour: false} {
		if v := g.Explain(epoch, classOf(t, Need{}), typical)[0]; v.Pilot != anyPilot || v.Match != want {
			t.Errorf("%s: got %+v", typical, v)
		}
	}
}

// sharing returns the grids of two users at a site whose max_jobs is most.
func sharing(site fixture, most int) (g, other *Grid) {
	site.MaxJobs = most
	g = fleetOf(site)
	other = g.pool.NewGrid()
	other.Configure(epoch, []Terms{site.Terms})
	other.Observe(site.host())
	return g, other
}

func findsRoom(t *testing.T, g *Grid) bool {
	t.Helper()
	g.pool.NewCycle()
	_, ok := g.Pick(epoch, classOf(t, Need{Resources: job.Resources{Cores: 9}}), Ask{})
	return ok
}

func TestPilotsThatNobodyWatchesKeepNoOtherUserOut(t *testing.T) {
	site := piloted(here.Site, 9, 80)
	closed := site.Terms
	closed.Unreachable = "it is closed to the user"
	for name, lose := range map[string]func(*Grid){
		"the drivers end":     (*Grid).Disconnect,
		"a login is needed":   func(g *Grid) { g.Lose(here.Site, host.Outage{Step: host.StepLogin}) },
		"the site is removed": func(g *Grid) { g.Configure(epoch, nil) },
		"the site is closed":  func(g *Grid) { g.Configure(epoch, []Terms{closed}) },
	} {
		g, other := sharing(site, 1)
		provide(g, 0, backlogOf(t, 1, Need{}))
		before := findsRoom(t, other)
		if lose(g); before || !findsRoom(t, other) {
			t.Errorf("%s: another user's job finds room before: %t, and after: %t", name, before, findsRoom(t, other))
		}
	}
}

func TestPilotsGoWithTheLastJobOfASiteThatIsGivenUp(t *testing.T) {
	g := fleetOf(piloted(here.Site, 9, 80))
	g.HearPilots(epoch, here.Site, roll(1, 1))
	g.Advance(here, oneCore, "", job.PhaseRunning)
	g.Configure(epoch, nil)
	for _, want := range []int{1, 0} {
		if got := g.Fleet(epoch, here.Site).Pilots; len(got) != want {
			t.Fatalf("got %+v, want %d", got, want)
		}
		g.Advance(here, oneCore, job.PhaseRunning, job.PhaseEnded)
	}
}

// roll is whole news of n pilots that run on so many kinds of node.
func roll(n, kinds int) pilot.News {
	news := pilot.News{Whole: true}
	for i := range n {
		news.Pilots = append(news.Pilots, pilot.Status{
			ID: pilot.Sent(i + 1), State: pilot.Running, Granted: oneCore, Attributes: host.Attributes{host.CPUMHz: host.Number(i % kinds)},
		})
	}
	return news
}

func TestAUserCannotCloseASiteByClaimingPilots(t *testing.T) {
	g, other := sharing(piloted(here.Site, 2, 80), 3)
	g.HearPilots(epoch, here.Site, roll(3, 1))
	if own, others := findsRoom(t, g), findsRoom(t, other); own || !others {
		t.Errorf("the user finds room: %t, and another: %t", own, others)
	}
}

func TestKindsOfNodeTakeBoundedMemory(t *testing.T) {
	site := piloted(here.Site, 1, 80)
	g, h := fleetOf(site), site.host()
	g.HearPilots(epoch, here.Site, roll(2*maxCrews, 2*maxCrews))
	for _, attributes := range []int{0, 1 << 9} {
		h.Attributes = host.Attributes{}
		for i := range attributes {
			h.Attributes[fmt.Sprint("A", i)] = host.Number(i)
		}
		g.Observe(h)
		held := 0
		for _, q := range g.queues() {
			q.update()
			held += len(q.scope)
		}
		if n := len(g.queues()); n > maxCrews+2 || held > 2*maxCrewAttributes {
			t.Errorf("there are %d queues, with %d attributes", n, held)
		}
	}
	if got := g.Fleet(epoch, here.Site).Pilots; got[0].Note != "" || got[len(got)-1].Note != tooVaried {
		t.Errorf("the first pilot has the note %q, and the last %q", got[0].Note, got[len(got)-1].Note)
	}
	provide(g, 0, backlogOf(t, 1, Need{}))
}

// BenchmarkRoll has the most that a user's drivers may say at once.
func BenchmarkRoll(b *testing.B) {
	for _, kinds := range []int{1, 2 * pilot.MaxPerSite} {
		g, news := fleetOf(piloted(here.Site, 1, 0)), roll(2*pilot.MaxPerSite, kinds)
		b.Run(fmt.Sprint("kinds=", kinds), func(b *testing.B) {
			for b.Loop() {
				g.HearPilots(epoch, here.Site, news)
				g.Provision(epoch, Backlog{})
				g.HearPilots(epoch, here.Site, pilot.News{Whole: true})
			}
		})
	}
}
