package gwd

import (
	"context"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad"
)

// simDrivers do as a [mad.Set] does. All that they know dies with their daemon.
type simDrivers struct {
	drivers // the methods that the simulation never calls
	w       *world
	inbox   *inbox
	post    func(mad.Event)
	dead    bool
	links   []*simLink
}

// A simLink is the drivers' side of a site.
type simLink struct {
	*simDrivers
	site      *simSite
	session   *simSession
	described bool
	down      bool
	attempts  []*simAttempt
}

// A simAttempt follows mad's attempt, with stages in place of a goroutine.
type simAttempt struct {
	*simLink
	token job.Token
	work  job.Work
	// stage does what can be done now. It is nil while the attempt sleeps, and at its end.
	stage    func()
	status   *simStatus
	reported job.Report
	// halt is the strongest order to end so far, and told what haltedAt has been told.
	halt, told          job.Verb
	offeredTo, haltedAt *simSession
	offered, mayPublish bool
}

var halts = []job.Verb{"", job.Revoke, job.Vacate, job.Cancel}

func newSimDrivers(w *world) *simDrivers {
	d := &simDrivers{w: w, inbox: w.daemon.inbox}
	for _, s := range w.sites {
		d.links = append(d.links, &simLink{simDrivers: d, site: s})
	}
	return d
}

// after is the world's, for as long as the daemon lives.
func (d *simDrivers) after(delay time.Duration, do func()) {
	d.w.after(delay, func() {
		if !d.dead {
			do()
		}
	})
}

func (d *simDrivers) die() {
	d.dead = true
	for _, l := range d.links {
		if l.session != nil {
			l.session.cut()
		}
	}
}

func (d *simDrivers) emit(e mad.Event) {
	d.post(e)
	d.w.wake()
}

func (d *simDrivers) Configure(sites []mad.Site) (fresh []string) {
	for i, s := range sites {
		fresh = append(fresh, s.Site)
		d.links[i].connect(0)
	}
	return fresh
}

func (*simDrivers) Purge(context.Context, []mad.Extent) error { return nil }

func (d *simDrivers) link(site string) *simLink {
	return d.links[slices.IndexFunc(d.links, func(l *simLink) bool { return l.site.Name == site })]
}

func (d *simDrivers) Do(o job.Order) {
	if d.w.unlucky(d.w.odds.crash) {
		d.w.crash("crash among orders")
	}
	if o.Site == "" {
		return
	}
	if o.Pilot != nil {
		d.link(o.Site).command(o)
		return
	}
	d.w.logf("order: %s %s at %s", o.Verb, o.Token, o.Site)
	d.w.checkOrder(o)
	l := d.link(o.Site)
	a := l.attempt(o.Token)
	switch {
	case a == nil && o.Verb == job.Run:
		a = l.begin(o)
	case a == nil:
		return
	case o.Verb == job.Forget:
		a.forget()
	case o.Verb == job.Publish:
		a.mayPublish = true
	case slices.Index(halts, o.Verb) > slices.Index(halts, a.halt):
		a.halt = o.Verb
	}
	d.after(0, a.poke)
}

func (l *simLink) attempt(token job.Token) *simAttempt {
	if i := slices.IndexFunc(l.attempts, func(a *simAttempt) bool { return a.token == token }); i >= 0 {
		return l.attempts[i]
	}
	return nil
}

func (l *simLink) pokeAll() {
	for _, a := range l.attempts {
		a.poke()
	}
}

// connect tries for a session after a pause, and again until it has one.
func (l *simLink) connect(pause time.Duration) {
	l.after(pause+l.w.upTo(4*l.site.lag), func() {
		if l.session = l.site.accept(l); l.session != nil {
			l.reconcile()
			return
		}
		l.down = true
		l.w.noteOutage(l.site.Name)
		l.emit(mad.Event{Site: l.site.Name, Outage: &host.Outage{Step: host.StepConnect, Message: "no route"}})
		l.pokeAll()
		l.connect(min(max(2*pause, time.Second), 2*time.Minute))
	})
}

func (l *simLink) reconcile() {
	l.w.logf("%s is connected", l.site.Name)
	l.down = false
	for _, a := range l.attempts {
		a.status = nil
	}
	for _, t := range l.site.tasks {
		if a := l.attempt(t.token); a != nil {
			a.status = new(t.simStatus)
		} else {
			l.w.meet("site forgets a stray", t.token)
			l.session.request(job.Forget, t.token, nil)
		}
	}
	l.emit(mad.Event{Site: l.site.Name, Pilots: l.site.roll()})
	l.pokeAll()
}

func (l *simLink) hangUp() {
	l.session, l.described = nil, false
	l.connect(0)
}

func (l *simLink) hearHost(h host.Host) {
	l.described = true
	l.w.noteReturn(l.site.Name)
	l.emit(mad.Event{Site: l.site.Name, Host: &h})
	l.pokeAll()
}

func (l *simLink) hearStatus(token job.Token, s simStatus) {
	if a := l.attempt(token); a != nil {
		a.status = &s
		a.poke()
	}
}

func (l *simLink) begin(o job.Order) *simAttempt {
	a := &simAttempt{simLink: l, token: o.Token, work: *o.Work, offered: o.Work.Reached != ""}
	a.reported = job.Report{Token: a.token, Job: a.work.Variables.JobID, Phase: job.PhaseStageIn}
	if a.stage = a.execute; a.offered {
		l.w.meet("resumed "+string(a.work.Reached), a.token)
		a.reported.Phase = a.work.Reached
	}
	if won := a.work.Won; won != nil {
		a.mayPublish, a.stage = true, func() { a.publish(*won) }
	} else if a.offered {
		l.w.try(a.token).fetched = false
	}
	l.attempts = append(l.attempts, a)
	return a
}

func (a *simAttempt) forget() {
	a.attempts = slices.DeleteFunc(a.attempts, func(other *simAttempt) bool { return other == a })
	a.stage, a.w.try(a.token).fetched = nil, false
	if a.session != nil {
		a.session.request(job.Forget, a.token, nil)
	}
}

func (a *simAttempt) poke() {
	if a.stage != nil {
		a.stage()
	}
}

// sleep goes on with another stage after a while.
func (a *simAttempt) sleep(d time.Duration, next func()) {
	a.stage = nil
	a.after(d, func() {
		if a.attempt(a.token) == a {
			a.stage = next
			next()
		}
	})
}

func (a *simAttempt) execute() {
	if a.session != nil && a.status == nil && a.offeredTo != a.session {
		if a.offered = a.offered && a.work.Pilot != ""; a.offered {
			a.offeredTo = a.session
			a.session.request(trace, a.token, &a.work)
		}
	}
	switch {
	case a.status != nil && a.status.result != nil:
		a.collect(*a.status.result)
	case a.offered || a.status != nil:
		if a.status != nil {
			a.report(a.status.phase, nil)
		}
		if a.halt != "" && a.session != nil && (a.haltedAt != a.session || a.told != a.halt) {
			a.haltedAt, a.told = a.session, a.halt
			a.session.request(a.halt, a.token, nil)
		}
	case a.halt != job.Cancel && job.PhaseStageIn.Before(a.reported.Phase):
		a.end(job.Outcome{Fault: job.Lost("the site no longer knows the job")})
	case a.halt != "":
		a.end(job.Outcome{Cancelled: true})
	case a.down:
		a.end(job.Outcome{Fault: &job.Fault{Blame: job.BlameBusy, Cause: "site down"}})
	case a.described:
		a.offered, a.offeredTo = true, a.session
		a.session.request(job.Run, a.token, &a.work)
	}
}

// collect fetches the files of a program that has run to its end, if it has any.
func (a *simAttempt) collect(o job.Outcome) {
	if o.Exit == nil || o.Move != nil || a.status.vacated || len(a.work.Template.OutputFiles) == 0 {
		a.end(o)
		return
	}
	a.report(job.PhaseStageOut, nil)
	var fetch func()
	fetch = func() {
		switch session := a.session; {
		case a.halt == job.Cancel && !o.Cancelled:
			o.Cancelled, o.Fault = true, nil
			a.end(o)
		case session == nil:
		case a.status == nil:
			a.end(job.Outcome{Exit: o.Exit, Fault: &job.Fault{Blame: job.BlameSite, Cause: "cannot fetch the outputs"}})
		default:
			a.sleep(a.w.upTo(4*a.site.lag), func() {
				if a.stage = fetch; session.open {
					a.ask(o)
				} else if a.session != session {
					fetch()
				}
			})
		}
	}
	a.stage = fetch
	fetch()
}

// ask has the fetched files wait for leave to publish.
func (a *simAttempt) ask(o job.Outcome) {
	a.w.try(a.token).fetched = true
	a.stage = func() { a.publish(o) }
	a.report(job.PhasePublish, &o)
}

func (a *simAttempt) publish(o job.Outcome) {
	if a.mayPublish {
		slowest := oneOf(a.w, time.Millisecond, a.w.storm/5)
		a.sleep(a.w.upTo(slowest), func() {
			a.w.publish(a.token)
			a.sleep(a.w.upTo(slowest), func() { a.end(o) })
		})
	}
}

func (a *simAttempt) end(o job.Outcome) {
	a.stage = nil
	a.report(job.PhaseEnded, &o)
}

// report tells the daemon any news, by a worse post than the real one. A report
// that the daemon must have can be late, but is lost only in a crash.
func (a *simAttempt) report(phase job.Phase, o *job.Outcome) {
	w, r := a.w, a.reported
	if r.Phase, r.Outcome = phase, o; a.status != nil {
		r.Checkpoints, r.Starved, r.Stays = a.status.checkpoints, a.status.starved, a.status.stays
	}
	if r == a.reported || phase.Before(a.reported.Phase) {
		return
	}
	a.reported = r
	w.noteReport(r)
	post := func() {
		if a.attempt(a.token) == nil {
			w.meet("report of a forgotten attempt", a.token)
		}
		w.logf("report: %s is in %s%v", a.token, phase, shown{o})
		a.emit(mad.Event{Site: a.site.Name, Report: &r})
	}
	switch {
	case !w.unlucky(w.odds.report):
		post()
	case o == nil && w.chance(0.3):
		w.meet("report lost", a.token)
	case w.chance(0.5):
		w.meet("report late", a.token)
		a.after(w.upTo(w.storm/10), post)
	default:
		w.meet("report doubled", a.token)
		post()
		a.after(w.upTo(w.storm/2), post)
	}
}
