package scheduler

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
)

var (
	epoch   = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	oneCore = job.Resources{Cores: 1}
	here    = Place{Site: "here", Queue: "main"}
)

// A fixture is a site with one queue, of 8 cores unless it says otherwise.
type fixture struct {
	Terms
	has numbers
}

type numbers map[string]int

func (f fixture) host() host.Host {
	attributes := host.Attributes{host.QueueNodeCount: host.Number(8)}
	for name, n := range f.has {
		attributes[name] = host.Number(n)
	}
	return host.Host{Name: f.Name, Queues: []host.Queue{{Name: here.Queue, Attributes: attributes}}}
}

func direct(name string, has numbers) fixture { return fixture{Terms{Name: name}, has} }
func batch(name string, has numbers) fixture  { return fixture{Terms{Name: name, Batch: true}, has} }

func gridOf(sites ...fixture) *Grid {
	g := NewPool().NewGrid()
	var terms []Terms
	for _, s := range sites {
		terms = append(terms, s.Terms)
	}
	g.Configure(epoch, terms)
	for _, s := range sites {
		g.Observe(s.host())
	}
	return g
}

func classOf(t *testing.T, need Need) *Class {
	t.Helper()
	need.Resources.Cores = max(1, need.Resources.Cores)
	c, err := NewClass(need)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func failure(blame job.Blame, sentAt time.Time) Failure {
	return Failure{Place: here, Fault: job.Fault{Blame: blame, Cause: "trouble"}, Resources: oneCore, SentAt: sentAt, Tries: 3}
}

func TestMisfits(t *testing.T) {
	site := batch(here.Site, numbers{
		host.QueueNodeCount: 64, host.QueueNodeCores: 16, host.QueueNodeGPUs: 2, host.QueueNodeMemMB: 4096, host.QueueMaxTime: 60,
	})
	site.SharedPaths = []string{"/project"}
	for _, c := range []struct {
		need Need
		want string
	}{
		{Need{Workdir: "/project", Resources: job.Resources{Cores: 16, GPUs: 2, Memory: 4096, Walltime: 3600}}, ""},
		{Need{Workdir: "/project/a/b", Resources: job.Resources{Cores: 64, Ranks: 4, Memory: 16384}}, ""},
		{Need{Workdir: "/projects"}, "the job runs in place, and the site's shared_paths do not cover /projects"},
		{Need{Resources: job.Resources{Cores: 65, Ranks: 65}}, "CORES: the job needs 65, and the queue has 64"},
		{Need{Resources: job.Resources{Cores: 17}}, "CORES: the job needs 17 on one node, and the largest has 16"},
		{Need{Resources: job.Resources{Cores: 64, Ranks: 2}}, "CORES: the job needs 32 on one node, and the largest has 16"},
		{Need{Resources: job.Resources{GPUs: 3}}, "GPUS: the job needs 3, and a node has at most 2"},
		{Need{Resources: job.Resources{Memory: 5120}}, "MEMORY: the job needs 5G, and a node has at most 4G"},
		{Need{Resources: job.Resources{Walltime: 3601}}, "WALLTIME: the job needs 1h0m1s, and the queue's limit is 1h"},
	} {
		if v := gridOf(site).Explain(epoch, classOf(t, c.need), 0)[0]; v.Reason != c.want || v.Match != (c.want == "") {
			t.Errorf("%+v: got %+v, want %q", c.need, v, c.want)
		}
	}
}

func TestObstacles(t *testing.T) {
	send := func(r job.Resources, phases ...job.Phase) func(*Grid) {
		return func(g *Grid) {
			for _, phase := range phases {
				g.Advance(here, r, "", phase)
			}
		}
	}
	fail := func(blame job.Blame) func(*Grid) { return func(g *Grid) { g.Fail(epoch, failure(blame, epoch)) } }
	box := direct(here.Site, numbers{host.QueueNodeGPUs: 1, host.QueueNodeMemMB: 2048})
	cluster := batch(here.Site, nil)
	for _, c := range []struct {
		site   fixture
		before func(*Grid)
		asks   job.Resources
		want   string
	}{
		{box, send(job.Resources{Cores: 7}, job.PhaseRunning), oneCore, ""},
		{box, send(job.Resources{Cores: 8}, job.PhaseStageOut), oneCore, ""},
		{box, send(job.Resources{Cores: 8}, job.PhaseStageIn), oneCore, "8 of its 8 cores are in use"},
		{box, send(job.Resources{GPUs: 1}, job.PhaseRunning), job.Resources{GPUs: 1}, "1 of its 1 GPUs are in use"},
		{box, send(job.Resources{Memory: 1024}, job.PhaseRunning), job.Resources{Memory: 1025}, "1G of its 2G of memory are spoken for"},
		{cluster, send(oneCore, job.PhaseQueued, job.PhaseRunning), oneCore, ""},
		{cluster, send(oneCore, job.PhaseQueued, job.PhaseQueued), oneCore, "it shows too few idle cores, and 2 of our jobs wait there"},
		{batch(here.Site, numbers{host.QueueFreeNodeCount: 3}), send(oneCore, job.PhaseQueued, job.PhaseQueued), oneCore, ""},
		{fixture{Terms: Terms{Name: here.Site, Batch: true, MaxQueued: 1}}, send(oneCore, job.PhaseStageIn), oneCore, "max_queued (1) of our jobs wait there"},
		{fixture{Terms: Terms{Name: here.Site, MaxJobs: 1}}, send(oneCore, job.PhaseRunning), oneCore, "the site holds max_jobs (1) of our jobs"},
		{box, fail(job.BlameJob), oneCore, ""},
		{box, fail(job.BlameBusy), oneCore, "the site takes no more jobs for now: trouble"},
		{box, fail(job.BlameLost), oneCore, "the site is passed over for 1s more after a failure: trouble"},
		{box, fail(job.BlameUnfit), oneCore, "the queue refuses such jobs: trouble"},
		{box, fail(job.BlameUnfit), job.Resources{Cores: 2}, ""},
		{box, func(g *Grid) { g.Expect(epoch, here.Site) }, oneCore, "the site has not answered yet"},
		{box, func(g *Grid) { g.Lose(here.Site, host.Outage{Step: host.StepSetup, Message: "no module"}) }, oneCore, "the site is down: setup: no module"},
		{cluster, func(g *Grid) {
			h := cluster.host()
			h.Queues[0].Attributes[host.QueueStatus] = host.Text("drain")
			g.Observe(h)
		}, oneCore, "the queue is drain"},
	} {
		g, class := gridOf(c.site), classOf(t, Need{Resources: c.asks})
		c.before(g)
		v := g.Explain(epoch, class, 0)[0]
		if _, picked := g.Pick(epoch, class, Ask{}); v.Reason != c.want || !v.Match || picked != (c.want == "") {
			t.Errorf("got %+v, picked %t; want %q", v, picked, c.want)
		}
	}
}

func TestTieBreaks(t *testing.T) {
	idle := numbers{host.QueueFreeNodeCount: 8}
	// A job of ours waits at each site named a.
	for name, c := range map[string]struct {
		sites []fixture
		want  string
	}{
		"rank before all":           {[]fixture{direct("b", numbers{"SPEED": 1}), batch("a", numbers{"SPEED": 2})}, "a"},
		"no batch system next":      {[]fixture{batch("b", idle), direct("a", nil)}, "a"},
		"then idle cores":           {[]fixture{batch("b", nil), batch("a", idle)}, "a"},
		"then the shorter line":     {[]fixture{batch("a", idle), batch("b", idle)}, "b"},
		"then the configured order": {[]fixture{direct("z", nil), direct("b", nil)}, "z"},
	} {
		g := gridOf(c.sites...)
		g.Advance(Place{Site: "a", Queue: here.Queue}, oneCore, "", job.PhaseQueued)
		if got, _ := g.Pick(epoch, classOf(t, Need{Rank: "SPEED"}), Ask{}); got.Site != c.want || got.Among != 2 {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestASitesCapHoldsOverItsQueuesWithinACycle(t *testing.T) {
	site := batch(here.Site, nil)
	site.MaxJobs = 1
	g, h, class := gridOf(site), site.host(), classOf(t, Need{})
	h.Queues = append(h.Queues, host.Queue{Name: "second"})
	g.Observe(h)
	first, _ := g.Pick(epoch, class, Ask{})
	g.Advance(first.Place, oneCore, "", job.PhaseStageIn)
	if second, ok := g.Pick(epoch, class, Ask{}); ok || first.Place != here {
		t.Errorf("picked %+v and then %+v", first, second)
	}
}

func TestCachedMatchesFollowChanges(t *testing.T) {
	has := numbers{"SPEED": 5, host.QueueFreeNodeCount: 2}
	site := batch(here.Site, has)
	site.SharedPaths = []string{"/project"}
	observe := func(changes numbers) func(*Grid) {
		now := maps.Clone(has)
		maps.Copy(now, changes)
		return func(g *Grid) { g.Observe(batch(here.Site, now).host()) }
	}
	for name, change := range map[string]func(*Grid){
		"an attribute changes": observe(numbers{"SPEED": 1}),
		"an attribute goes":    func(g *Grid) { g.Observe(batch(here.Site, numbers{host.QueueFreeNodeCount: 2}).host()) },
		"the queue shrinks":    observe(numbers{host.QueueNodeCount: 1}),
		"a job is sent":        func(g *Grid) { g.Advance(here, oneCore, "", job.PhaseStageIn) },
		"a report leaves out a waiting job": func(g *Grid) {
			g.Advance(here, oneCore, "", job.PhaseQueued)
			g.Observe(site.host())
		},
		"the paths change": func(g *Grid) { g.Configure(epoch, []Terms{{Name: here.Site, Batch: true}}) },
		"another site takes its place": func(g *Grid) {
			g.Observe(batch("other", nil).host())
			g.Configure(epoch, []Terms{{Name: "other", SharedPaths: site.SharedPaths}})
		},
	} {
		g := gridOf(site)
		class := classOf(t, Need{Requirements: "SPEED > 2 & QUEUE_FREENODECOUNT > 1", Workdir: "/project", Resources: job.Resources{Cores: 2}})
		before := g.Matches(class)
		if change(g); !before || g.Matches(class) {
			t.Errorf("%s: it matched before: %t, and after: %t", name, before, g.Matches(class))
		}
	}
}

func TestAMatchIsKeptWhileWhatItReadsStands(t *testing.T) {
	g, class := gridOf(direct(here.Site, numbers{"SPEED": 5, host.Load: 1})), classOf(t, Need{Rank: "SPEED"})
	g.Matches(class)
	const planted = 42 // which a fresh match would replace
	class.fits[0].rank = planted
	g.Observe(direct(here.Site, numbers{"SPEED": 5, host.Load: 2}).host())
	g.Advance(here, oneCore, "", job.PhaseRunning)
	if got, _ := g.Pick(epoch, class, Ask{}); got.Rank != planted {
		t.Error("the class was matched again")
	}
}

func TestBansGrowUntilASuccess(t *testing.T) {
	g, now := gridOf(direct(here.Site, nil)), epoch
	var got []string
	fail := func() {
		g.Fail(now, failure(job.BlameSite, now))
		g.Fail(now, failure(job.BlameSite, now)) // sent together with the first
		g.Succeed(now, here.Site, now)           // and so was this
		got, now = append(got, g.Wake(now).Sub(now).String()), g.Wake(now)
	}
	for range 11 {
		fail()
	}
	g.Succeed(now, here.Site, now)
	if v := g.Site(now, here.Site); v.Health != Up || v.Trouble != "" {
		t.Errorf("after a success: %+v", v)
	}
	fail()
	want := []string{"1s", "2s", "30s", "1m0s", "2m0s", "4m0s", "8m0s", "16m0s", "32m0s", "1h0m0s", "1h0m0s", "1s"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAFullSiteOpensWhenAJobLeaves(t *testing.T) {
	g := gridOf(batch(here.Site, nil))
	g.Advance(here, oneCore, "", job.PhaseRunning)
	g.Advance(here, oneCore, "", job.PhaseStageIn)
	g.Fail(epoch, failure(job.BlameBusy, epoch))
	g.Advance(here, oneCore, job.PhaseStageIn, job.PhaseEnded)
	if got := g.Site(epoch, here.Site).Health; got != Full {
		t.Errorf("after a job that never started has gone, it is %s", got)
	}
	g.Advance(here, oneCore, job.PhaseRunning, job.PhaseStageOut)
	if got := g.Site(epoch, here.Site).Health; got != Up {
		t.Errorf("after a job has run, it is %s", got)
	}
}

func TestWarnings(t *testing.T) {
	desk := direct("desk", numbers{"SPEED": 1})
	desk.SharedPaths = []string{"/"}
	g := gridOf(desk, batch("a", nil), batch("b", nil))
	const noGPU = "GPUS: the job needs 1, and a node has at most 0"
	for need, want := range map[Need][]string{
		{Requirements: "SPEED > 0"}:         nil,
		{Rank: "SPEEED"}:                    {"no host has the attribute SPEEED; did you mean SPEED?"},
		{Resources: job.Resources{GPUs: 1}}: {"no host matches: desk: " + noGPU + "; a: " + noGPU + "; and 1 more"},
		{Workdir: "/data"}:                  {"the job runs in place in /data, so it cannot use a, b; submit it with --stage, or add the path to shared_paths"},
	} {
		if got := g.Warnings(epoch, classOf(t, need)); !slices.Equal(got, want) {
			t.Errorf("%+v: got %q, want %q", need, got, want)
		}
	}
	// The site that the job asks for comes before those that it rules out.
	g = gridOf(batch("a", nil), batch("b", nil), desk)
	if got := g.Waits(epoch, classOf(t, Need{Requirements: "SPEED > 0", Resources: job.Resources{GPUs: 1}}), 0); !strings.HasPrefix(got, "no host matches: desk: "+noGPU) {
		t.Errorf("with one site that meets the requirements: %q", got)
	}
	if got := NewPool().NewGrid().Waits(epoch, classOf(t, Need{}), 0); got != "no site is configured" {
		t.Errorf("with no sites: %q", got)
	}
}

func TestWarningsOfSitesThatShareNoFiles(t *testing.T) {
	sites := []fixture{direct("desk", nil)}
	sites[0].SharedPaths = []string{"/home"}
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		ce := batch(name, nil)
		ce.Carried = true
		sites = append(sites, ce)
	}
	g := gridOf(sites...)
	for need, want := range map[Need][]string{
		{Workdir: "/home"}:                    {"the job runs in place in /home, so it cannot use a, b, c and 2 more; submit it with --stage"},
		{Workdir: "/home", Interactive: true}: nil,
		{Workdir: "/data"}: {
			"no host matches: desk: the job runs in place, and the site's shared_paths do not cover /data; a: the job runs in place, and the site shares no files; and 4 more",
			"the job runs in place in /data, so it cannot use desk, a, b and 3 more; submit it with --stage, or add the path to shared_paths",
		},
	} {
		if got := g.Warnings(epoch, classOf(t, need)); !slices.Equal(got, want) {
			t.Errorf("%+v: got %q, want %q", need, got, want)
		}
	}
}

func TestAnInteractiveJobIsNotToldToStageForASiteThatNoClientReaches(t *testing.T) {
	desk, far := direct("desk", nil), batch("far", nil)
	desk.SharedPaths = []string{"/home"}
	g, class := gridOf(desk, far), classOf(t, Need{Workdir: "/home", Interactive: true})
	if got := g.Warnings(epoch, class); len(got) != 1 {
		t.Errorf("got %q, want advice about far", got)
	}
	h := g.Described("far")
	h.NoConsole = "its agent is too old"
	g.Describe(h)
	if got := g.Warnings(epoch, class); got != nil {
		t.Errorf("got %q, want none", got)
	}
}
