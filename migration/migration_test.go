package migration

import (
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

const (
	second = time.Second
	minute = time.Minute
)

// An example changes a rule's usual attempt, and names the site that it should then
// go to, or none.
type example struct {
	name   string
	change func(*Attempt)
	offers []Offer
	want   string
}

// check runs examples on an attempt in the queue "main" of the site "here".
func check(t *testing.T, rule func(Attempt, []Offer) (Decision, bool), reason job.Reason, usual Attempt, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			a := usual
			a.Site, a.Queue, a.Template = "here", "main", new(*usual.Template)
			if e.change != nil {
				e.change(&a)
			}
			d, ok := rule(a, e.offers)
			if ok != (e.want != "") || ok && (d.To.Site != e.want || d.Reason != reason || d.Why == "") {
				t.Errorf("got %+v, %t; want %q", d, ok, e.want)
			}
		})
	}
}

func left(reason job.Reason, ago time.Duration) func(*Attempt) {
	return func(a *Attempt) { a.Left = []Departure{{Site: "there", Reason: reason, Ago: ago}} }
}

func waited(d time.Duration) func(*Attempt) { return func(a *Attempt) { a.Waited = d } }
func ran(d time.Duration) func(*Attempt)    { return func(a *Attempt) { a.Ran = d } }
func notRunning(a *Attempt)                 { a.Running = false }
func noCheckpoints(a *Attempt)              { a.Template.RestartFiles = nil }

var (
	there = []Offer{{Site: "there", Rank: 2}}
	full  = []Offer{{Site: "there", Rank: 2, Wait: second, Full: true}}
	here  = []Offer{{Site: "here", Queue: "other", Rank: 9}}
)

func TestSuspension(t *testing.T) {
	usual := Attempt{Template: &job.Template{}, Waited: 61 * second, Pace: Pace{Delay: 30 * second, Measured: true}}
	check(t, Suspension, job.ReasonSuspension, usual, []example{
		{"after the grace", nil, there, "there"},
		{"within the grace", waited(minute), there, ""},
		{"within an untried queue's grace", func(a *Attempt) { a.Pace, a.Waited = Pace{}, 10*second }, there, ""},
		{"after an untried queue's grace", func(a *Attempt) { a.Pace, a.Waited = Pace{}, 11*second }, there, "there"},
		{"overdue within the grace", func(a *Attempt) { a.Template.SuspensionTimeout, a.Waited = new(job.Seconds(5)), 6*second }, there, "there"},
		{"turned off", func(a *Attempt) { a.Template.SuspensionTimeout = new(job.Seconds(0)) }, there, ""},
		{"running", func(a *Attempt) { a.Running = true }, there, ""},
		{"nowhere to go", waited(time.Hour), nil, ""},
		{"its own queue", nil, []Offer{{Site: "here", Queue: "main"}}, ""},
		{"a pilot from its own queue", nil, []Offer{{Site: "here", Queue: "main", Pilot: "1"}}, "here"},
		{"a pilot from a queue that it has left", left(job.ReasonSuspension, second), []Offer{{Site: "there", Pilot: "1"}}, "there"},
		{"another queue of its site", nil, here, "here"},
		{"not much sooner", nil, []Offer{{Site: "there", Wait: 31 * second}}, ""},
		{"a line", nil, full, ""},
		{"a short line when overdue", waited(time.Hour), full, "there"},
		{"an untried line when overdue", waited(time.Hour), []Offer{{Site: "there", Wait: unknownWait, Full: true}}, ""},
		{"the best rank", nil, []Offer{{Site: "low", Rank: 1}, {Site: "high", Rank: 2, Wait: second}}, "high"},
		{"just left", left(job.ReasonSuspension, 9*minute), there, ""},
		{"left long ago", left(job.ReasonSuspension, 10*minute), there, "there"},
		{"left by its user's wish", left(job.ReasonUser, 30*minute), there, ""},
		{"left at the time limit", left(job.ReasonTimeLimit, 0), there, "there"},
	})
}

func TestSuspensionByHistory(t *testing.T) {
	usual := Attempt{Template: &job.Template{}, Waited: minute, Outlook: Outlook{Timeout: 5 * minute, Rest: 4 * minute, Run: 10 * minute}}
	own := func(timeout job.Seconds) func(*Attempt) {
		return func(a *Attempt) { a.Template.SuspensionTimeout = &timeout }
	}
	gaveUp := func(wait time.Duration) func(*Attempt) {
		return func(a *Attempt) {
			a.Left = []Departure{{Site: "there", Reason: job.ReasonSuspension, Ago: time.Hour, Waited: wait}}
		}
	}
	offer := func(wait, run time.Duration) []Offer {
		return []Offer{{Site: "there", Wait: wait, Run: run, Learned: true}}
	}
	ranked := func(waited time.Duration) func(*Attempt) {
		return func(a *Attempt) { a.Rank, a.Waited, a.Outlook.Timeout = 1, waited, time.Hour }
	}
	guessed, learned := []Offer{{Site: "there", Wait: second, Run: 10 * minute, Full: true}}, []Offer{{Site: "there", Wait: second, Run: 10 * minute, Full: true, Learned: true}}
	check(t, Suspension, job.ReasonSuspension, usual, []example{
		{"a sooner end", nil, offer(second, 10*minute), "there"},
		{"just queued", waited(second), offer(second, 10*minute), ""},
		{"about to start", func(a *Attempt) { a.Outlook.Rest = second }, offer(10*second, 10*minute), ""},
		{"a sooner start and a later end", nil, offer(0, time.Hour), ""},
		{"a later start and a sooner end", nil, offer(5*minute, minute), "there"},
		{"the soonest end", nil, []Offer{{Site: "prompt", Run: 10 * minute}, {Site: "there", Wait: minute, Run: minute}}, "there"},
		{"the best rank before that", nil, []Offer{{Site: "quick", Run: minute}, {Site: "there", Rank: 1, Run: 10 * minute}}, "there"},
		{"a line that is known", nil, learned, "there"},
		{"a line that is guessed at", nil, guessed, ""},
		{"and past the learned timeout", waited(6 * minute), guessed, "there"},
		{"within a longer timeout of its own", func(a *Attempt) { own(3600)(a); a.Waited = 6 * minute }, learned, ""},
		{"past a shorter one", own(30), guessed, "there"},
		{"turned off", func(a *Attempt) { own(0)(a); a.Waited = time.Hour }, offer(0, second), ""},
		{"a lower rank", func(a *Attempt) { a.Rank = 1 }, learned, ""},
		{"a lower priority", func(a *Attempt) { a.Priority = 1 }, learned, ""},
		{"a lower rank, within the grace", func(a *Attempt) { a.Rank, a.Waited = 1, 5*second }, offer(0, minute), ""},
		{"a lower rank, as with no history", func(a *Attempt) { a.Rank = 1 }, offer(second, 10*minute), "there"},
		{"a lower rank, for its speed alone", func(a *Attempt) { a.Rank = 1 }, offer(minute, minute), ""},
		{"a lower rank, when overdue", func(a *Attempt) { a.Rank, a.Waited = 1, 6*minute }, learned, "there"},
		{"back to where it waited about as long", gaveUp(31 * second), learned, ""},
		{"and after twice that", gaveUp(30 * second), learned, "there"},
		{"a saving that is not worth it", func(a *Attempt) { a.Outlook.Worth = 5 * minute }, offer(second, 10*minute), ""},
		{"a lower rank, before the default timeout", ranked(9 * minute), learned, ""},
		{"after it, and before a longer learned one", ranked(11 * minute), learned, "there"},
		{"a like line", waited(6 * minute), offer(3*minute, 10*minute), ""},
		{"and no place to lose", func(a *Attempt) { a.Waited, a.Outlook.Stuck = 6*minute, true }, offer(3*minute, 10*minute), "there"},
	})
}

func TestDiscovery(t *testing.T) {
	template := &job.Template{RestartFiles: []string{"state"}, ReschedulingInterval: new(job.Seconds(30)), Walltime: 600}
	// A host twice as fast saves 180 s, and half of the 240 s so far is lost.
	check(t, Discovery, job.ReasonDiscovery, Attempt{Template: template, Rank: 1, Running: true, Ran: 4 * minute}, []example{
		{"worth it", nil, there, "there"},
		{"too small a gain", nil, []Offer{{Site: "there", Rank: 1.4}}, ""},
		{"a small gain, with nothing lost", func(a *Attempt) { a.Template.CheckpointSignal = "SIGUSR1" }, []Offer{{Site: "there", Rank: 1.1}}, "there"},
		{"a small gain, with little lost", func(a *Attempt) { a.Template.CheckpointInterval = new(job.Seconds(10)) }, []Offer{{Site: "there", Rank: 1.1}}, "there"},
		{"all work lost", noCheckpoints, there, ""},
		{"all of little work lost", func(a *Attempt) { a.Template.RestartFiles, a.Ran = nil, minute }, there, "there"},
		{"a long transfer", func(a *Attempt) { a.Transfer = 30 * second }, there, ""},
		{"a long wait", nil, []Offer{{Site: "there", Rank: 2, Wait: minute}}, ""},
		{"a line", nil, full, ""},
		{"nearly done, by its array", func(a *Attempt) { a.Typical = 5 * minute }, there, ""},
		{"of unknown length", func(a *Attempt) { a.Template.Walltime = 0 }, there, "there"},
		{"ranks with no ratio", func(a *Attempt) { a.Rank, a.Ran = -5, minute }, there, "there"},
		{"an equal rank", func(a *Attempt) { a.Rank, a.Ran = 0, minute }, []Offer{{Site: "there"}}, ""},
		{"its own site", nil, here, ""},
		{"past the threshold", func(a *Attempt) { a.Template.ReschedulingThreshold = new(job.Seconds(240)) }, there, ""},
		{"not asked for", func(a *Attempt) { a.Template.ReschedulingInterval = nil }, there, ""},
		{"not running", notRunning, there, ""},
		{"never back", left(job.ReasonDiscovery, 100*time.Hour), there, ""},
	})
}

func TestPerformance(t *testing.T) {
	usual := Attempt{Template: &job.Template{RestartFiles: []string{"state"}}, Rank: 5, Running: true, Starved: true}
	check(t, Performance, job.ReasonPerformance, usual, []example{
		{"even to a lower rank", nil, there, "there"},
		{"not starved", func(a *Attempt) { a.Starved = false }, there, ""},
		{"not running", notRunning, there, ""},
		{"cannot resume", noCheckpoints, there, ""},
		{"cannot resume, but asks", func(a *Attempt) { a.Template.RestartFiles, a.Template.CPULoadThreshold = nil, new(50) }, there, "there"},
		{"turned off", func(a *Attempt) { a.Template.CPULoadThreshold = new(0) }, there, ""},
		{"its own site", nil, here, ""},
		{"a long wait", nil, []Offer{{Site: "there", Wait: 2 * minute}}, ""},
		{"a line", nil, full, ""},
		{"just left", left(job.ReasonPerformance, 59*minute), there, ""},
		{"left long ago", left(job.ReasonPerformance, time.Hour), there, "there"},
	})
}

func TestStraggler(t *testing.T) {
	usual := Attempt{Template: &job.Template{Speculate: true}, Running: true, Ran: 15 * second, Typical: 10 * second}
	check(t, Straggler, job.ReasonSpeculation, usual, []example{
		{"half as long again", nil, there, "there"},
		{"not yet", ran(14 * second), there, ""},
		{"the scatter of short tasks", func(a *Attempt) { a.Typical, a.Ran = second/10, second }, there, ""},
		{"nothing to compare with", func(a *Attempt) { a.Typical = 0 }, there, ""},
		{"not asked for", func(a *Attempt) { a.Template.Speculate = false }, there, ""},
		{"not running", notRunning, there, ""},
		{"another site first", nil, []Offer{here[0], there[0]}, "there"},
		{"else its own", nil, here, "here"},
		{"no idle slot", nil, full, ""},
	})
}

func TestUser(t *testing.T) {
	to := func(site string) func(Attempt, []Offer) (Decision, bool) {
		return func(a Attempt, offers []Offer) (Decision, bool) { return User(a, site, offers) }
	}
	usual := Attempt{Template: &job.Template{}, Running: true}
	check(t, to(""), job.ReasonUser, usual, []example{
		{"the best rank", nil, []Offer{{Site: "low"}, there[0]}, "there"},
		{"a prompt start first", nil, []Offer{full[0], {Site: "low"}}, "low"},
		{"else the shortest wait", nil, []Offer{{Site: "high", Rank: 9, Wait: unknownWait, Full: true}, full[0]}, "there"},
		{"even back", left(job.ReasonUser, 0), there, "there"},
		{"its own site", nil, here, ""},
	})
	check(t, to("low"), job.ReasonUser, usual, []example{
		{"the named site", nil, []Offer{there[0], {Site: "low"}}, "low"},
		{"no other", nil, there, ""},
	})
}

func TestDrain(t *testing.T) {
	check(t, Drain, job.ReasonUser, Attempt{Template: &job.Template{RestartFiles: []string{"state"}}, Running: true}, []example{
		{"can resume", nil, there, "there"},
		{"cannot resume", noCheckpoints, there, ""},
		{"has nothing to lose", func(a *Attempt) { a.Template.RestartFiles, a.Running = nil, false }, there, "there"},
	})
}

func TestPace(t *testing.T) {
	var untried Pace
	for _, test := range []struct {
		name              string
		pace              Pace
		idle, full, grace time.Duration
	}{
		{"untried", untried, 2 * second, unknownWait, 10 * second},
		{"one start", untried.Started(minute), 2 * second, minute, 2 * minute},
		{"a later start counts for a quarter", untried.Started(minute).Started(20 * second), 2 * second, 50 * second, 100 * second},
		{"instant starts", untried.Started(0), 2 * second, 0, 2 * second},
		{"the longest stall", untried.Abandoned(minute).Abandoned(second), minute, unknownWait, 10 * second},
		{"a start ends a stall", untried.Abandoned(minute).Started(3 * second), 2 * second, 3 * second, 6 * second},
		{"a job still waits", Pace{Oldest: minute}.Started(3 * second), minute, minute, 6 * second},
	} {
		if idle, full, grace := test.pace.Wait(true), test.pace.Wait(false), test.pace.grace(); idle != test.idle || full != test.full || grace != test.grace {
			t.Errorf("%s: waits of %s if idle and %s if full, and a grace of %s", test.name, idle, full, grace)
		}
	}
}
