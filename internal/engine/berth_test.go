package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/scheduler"
)

// A berth is a pilot as its site knows it.
type berth struct {
	pilot.Status
	user             job.UID
	site             string
	sentAt, closesAt time.Time
}

func (b *berth) name() string { return b.site + "/" + string(b.ID) }
func (b *berth) sent() bool   { return pilot.Serial(b.ID) > 0 }

// holds is the pilot's spot.
func (b *berth) holds(user job.UID, p scheduler.Place) bool {
	return user == b.user && p.Site == b.site && p.Pilot == b.ID
}

func (b *berth) at(now time.Time) pilot.Status {
	s := b.Status
	s.Age, s.Left = now.Sub(b.sentAt), max(0, b.closesAt.Sub(now))
	return s
}

func outsidePilots(site string) spot {
	return func(_ job.UID, p scheduler.Place) bool { return p.Site == site && p.Pilot == "" }
}

func (l *ledger) berth(user job.UID, site string, id job.PilotID) *berth {
	i := slices.IndexFunc(l.pilots, func(b *berth) bool { return b.holds(user, scheduler.Place{Site: site, Pilot: id}) })
	if i < 0 {
		return nil
	}
	return l.pilots[i]
}

func (l *ledger) living() []*berth {
	return slices.DeleteFunc(slices.Clone(l.pilots), func(b *berth) bool { return b.State == pilot.Ended })
}

// batchJobs counts what max_jobs caps for an order. Another user's pilots count up to max,
// and only while they are in reach.
func (w *world) batchJobs(o job.Order) int {
	h := w.holding(outsidePilots(o.Site))
	n, counted := h.waiting+h.running, map[job.UID]int{}
	for _, b := range w.living() {
		binds := b.user == o.User || !w.away[b.site][b.user] && counted[b.user] < w.termsOf(o.Site).Pilots.Max
		if b.site == o.Site && b.sent() && binds {
			n, counted[b.user] = n+1, counted[b.user]+1
		}
	}
	return n
}

func (w *world) admitPilot(o job.Order) {
	if w.berth(o.User, o.Site, o.Pilot.ID) != nil {
		w.fatalf("the ID of pilot %s/%s is used twice", o.Site, o.Pilot.ID)
	}
	b := &berth{user: o.User, site: o.Site, sentAt: w.now}
	b.Status = pilot.Status{ID: o.Pilot.ID, State: pilot.Queued, Queue: o.Pilot.Queue, Asked: o.Pilot.Resources}
	w.pilots = append(w.pilots, b)
	own := slices.DeleteFunc(w.living(), func(b *berth) bool { return b.user != o.User || b.site != o.Site || !b.sent() })
	if terms := w.termsOf(o.Site); len(own) > terms.Pilots.Max || over(w.batchJobs(o), terms.MaxJobs) || w.drained[o.Site] {
		w.fatalf("pilot %s goes to a site that is drained, or past a limit", b.name())
	}
}

func (w *world) dischargePilot(o job.Order) {
	if b := w.berth(o.User, o.Site, o.Pilot.ID); b == nil {
		w.fatalf("pilot %s/%s is discharged, and was never there", o.Site, o.Pilot.ID)
	} else if b.State != pilot.Ended {
		b.State, b.Cause = pilot.Leaving, cmp.Or(b.Cause, pilot.Stopped)
	}
}

// admitToPilot checks a new attempt against its pilot. One that has moved had its room
// kept, while the pilot's life went on.
func (w *world) admitToPilot(o job.Order, requirements string) {
	b := w.berth(o.User, o.Site, o.Work.Pilot)
	if b == nil {
		w.fatalf("%s goes to a pilot that its user does not have", o.Token)
		return
	}
	site, h := w.hosts[o.Site], w.holding(b.holds)
	scope := site.Scope(0)
	maps.Copy(scope, b.Attributes)
	scope[host.QueuePilot] = host.Number(1)
	// Others may have been sent ahead since room was kept for a move.
	for _, v := range w.open {
		if (o.Work.Ahead || w.continues(o)) && v.Work.Ahead && !job.PhaseRunning.Before(v.phase) && b.holds(v.User, scheduler.Place{Site: v.Site, Pilot: v.Work.Pilot}) {
			h.Cores -= v.Work.Resources.Cores // its pilot has it wait for them
		}
	}
	switch {
	case h.Cores > b.Granted.Cores, h.GPUs > b.Granted.GPUs, over(int(h.Memory), int(b.Granted.Memory)):
		w.fatalf("%s takes %s past its grant of %+v: %+v", o.Token, b.name(), b.Granted, h)
	case !must(host.CompileRequirements(requirements)).Match(scope):
		w.fatalf("%s goes to %s against its REQUIREMENTS", o.Token, b.name())
	case w.continues(o):
	case b.Granted.Walltime > 0 && o.Work.Resources.Walltime.Duration() > b.at(w.now).Left:
		w.fatalf("%s would outlast %s", o.Token, b.name())
	}
}

// pilotTerms reads a site's: pilots is their max.
func (a arguments) pilotTerms() scheduler.PilotTerms {
	return scheduler.PilotTerms{Max: a.number("pilots"), Queue: a.text("pilot-queue"), Greedy: a.yes("greedy"), Shape: a.resources("pilot-")}
}

func (a arguments) resources(prefix string) job.Resources {
	return job.Resources{
		Cores: a.number(prefix + "cores"), GPUs: a.number(prefix + "gpus"), Walltime: a.seconds(prefix + "walltime"),
		Memory: must(job.ParseMemory(cmp.Or(a.text(prefix+"memory"), "0"))),
	}
}

// muster gives the news with which a connection begins.
func (w *world) muster(user job.UID, site string) {
	news := pilot.News{Whole: true}
	for _, b := range w.pilots {
		if b.user != user || b.site != site {
			continue
		}
		if news.Serial = max(news.Serial, pilot.Serial(b.ID)); b.State != pilot.Ended {
			news.Pilots = append(news.Pilots, b.at(w.now))
		}
	}
	w.hearPilots(user, site, news)
}

func (w *world) hearPilots(user job.UID, site string, news pilot.News) {
	if trouble := w.engine.HearPilots(w.now, user, site, news); trouble != "" {
		w.troubles = append(w.troubles, trouble)
	}
}

// pilot STATE SITE/ID... brings news of pilots. One that starts is granted what it asked for,
// unless the options say otherwise; those in capitals are its node's attributes.
func (w *world) pilot(a arguments) {
	state, user, cause := pilot.State(a.names[0]), job.UID(a.number("user")), pilot.Cause(a.text("cause"))
	given, left, note, node, attributes := a.resources(""), a.span("left"), a.text("note"), a.text("node"), a.attributes()
	for _, name := range a.names[1:] {
		site, id, _ := strings.Cut(name, "/")
		b := w.berth(user, site, job.PilotID(id))
		if b == nil {
			b = &berth{Status: pilot.Status{ID: job.PilotID(id), Queue: "main"}, user: user, site: site, sentAt: w.now}
			if w.pilots = append(w.pilots, b); b.sent() {
				w.fatalf("nobody has sent %s", name)
			}
		}
		if state == pilot.Running && b.Granted.Cores == 0 {
			b.Attributes, b.Granted = attributes, job.Resources{
				Cores: cmp.Or(given.Cores, b.Asked.Cores), GPUs: cmp.Or(given.GPUs, b.Asked.GPUs),
				Memory: cmp.Or(given.Memory, b.Asked.Memory), Walltime: cmp.Or(given.Walltime, b.Asked.Walltime),
			}
			b.closesAt = w.now.Add(cmp.Or(left, b.Granted.Walltime.Duration()-pilot.Margin(b.Granted.Walltime)))
		}
		b.State, b.Cause, b.Note, b.Node = state, cmp.Or(b.Cause, cause), cmp.Or(note, b.Note), cmp.Or(node, b.Node)
		w.hearPilots(user, site, pilot.News{Pilots: []pilot.Status{b.at(w.now)}})
	}
}

// stop SITE/ID is gw pilot stop.
func (w *world) stop(a arguments) {
	site, id, _ := strings.Cut(a.names[0], "/")
	w.engine.StopPilots(job.UID(a.number("user")), site, []job.PilotID{job.PilotID(id)}, false)
}
