package gwd

import (
	"slices"
	"time"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
)

// A simSite is an agent, with its machine or its batch system. It outlives daemons.
type simSite struct {
	config.Site
	w *world
	// lag is the longest that a message takes, and wait that a batch job is queued.
	lag, wait time.Duration
	// outages counts the reasons for which the site cannot be reached now.
	outages int
	session *simSession
	tasks   []*simTask // in the order of their arrival
	// describing is set while a description is on the agenda.
	describing bool
	simRelay
}

type simStatus struct {
	phase       job.Phase
	checkpoints int
	starved     bool
	vacated     bool
	stays       string
	result      *job.Outcome
}

type simTask struct {
	simStatus
	token                      job.Token
	work                       job.Work
	startedAt                  time.Duration
	eligible, alive, forgotten bool
}

func (t *simTask) waits() bool { return !t.alive && t.result == nil }

// A simSession is a connection. It keeps order, and loses what is under way when it is cut.
type simSession struct {
	site *simSite
	link *simLink
	open bool
	// out and back are when the last message in each direction arrives.
	out, back time.Duration
}

func (w *world) buildSites() {
	for _, name := range []string{"ash", "elm", "oak"}[:oneOf(w, 1, 2, 2, 3, 3)] {
		s := &simSite{w: w, lag: min(oneOf(w, time.Millisecond, 50*time.Millisecond), w.storm/20)}
		s.Site = config.Site{Name: name, Priority: 1, Driver: config.SSH, SSH: name, SharedPaths: []string{"/"}, Slots: oneOf(w, 2, 2, 4)}
		if w.chance(0.45) {
			s.Driver, s.MaxJobs, s.MaxQueued = config.Slurm, 8, 3
			s.wait = oneOf(w, w.storm/100, w.storm)
			if w.chance(0.5) {
				s.allowPilots()
			}
		}
		w.sites, w.config.Sites = append(w.sites, s), append(w.config.Sites, s.Site)
		w.sometimes(2, func() { oneOf(w, s.vanish, s.vanish, s.killAgent, s.losePower)() })
	}
}

func (s *simSession) send(last *time.Duration, deliver func()) {
	w := s.site.w
	*last = max(*last, w.elapsed+w.upTo(s.site.lag))
	w.after(*last-w.elapsed, func() {
		if s.open {
			deliver()
		}
	})
}

func (s *simSession) request(verb job.Verb, token job.Token, work *job.Work) {
	s.send(&s.out, func() { s.site.serve(verb, token, work) })
}

// cut breaks the connection a moment from now. The drivers may take long to notice.
func (s *simSession) cut() {
	w := s.site.w
	w.after(w.upTo(s.site.lag), s.close)
}

func (s *simSession) close() {
	if s.open {
		w := s.site.w
		s.open, s.site.session = false, nil
		s.link.after(w.upTo(oneOf(w, s.site.lag, w.storm/20)), s.link.hangUp)
		s.site.dropAhead()
	}
}

// dropAhead cancels the tasks that were sent ahead and still wait, from the last on so
// that none makes way for another.
func (s *simSite) dropAhead() {
	for _, t := range slices.Backward(slices.Clone(s.tasks)) {
		if t.work.Ahead && t.waits() {
			s.w.meet("ahead, and dropped by its agent", t.token)
			s.finish(t, job.Outcome{Cancelled: true})
		}
	}
}

// accept returns a new session in place of the last, or nil if the site is out of reach.
func (s *simSite) accept(l *simLink) *simSession {
	if s.outages > 0 {
		return nil
	}
	s.disconnect()
	s.session = &simSession{site: s, link: l, open: true}
	s.describe()
	return s.session
}

func (s *simSite) disconnect() {
	if s.session != nil {
		s.session.close()
	}
}

// tell sends the drivers news, if they are connected.
func (s *simSite) tell(news func(*simLink)) {
	if session := s.session; session != nil {
		session.send(&session.back, func() {
			if !session.link.dead {
				news(session.link)
			}
		})
	}
}

func (s *simSite) describe() {
	queue := host.Queue{Name: "main", Attributes: host.Attributes{
		host.QueueNodeCount:     host.Number(s.Slots),
		host.QueueFreeNodeCount: host.Number(s.free("")),
	}}
	h := host.Host{Name: s.Name, Attributes: host.Attributes{host.CPUMHz: host.Number(int(s.Name[0]))}, Queues: []host.Queue{queue}, RoundTrip: s.lag, TakesAhead: true}
	s.tell(func(l *simLink) { l.hearHost(h) })
}

func (s *simSite) batch() bool { return s.Driver == config.Slurm }

// free returns the idle cores of a pilot, or with "" those of the site itself.
func (s *simSite) free(id job.PilotID) int {
	free := s.Slots
	if id != "" {
		free = s.pilot(id).Granted.Cores
	}
	for _, t := range s.tasks {
		if t.alive && t.work.Pilot == id {
			free -= t.work.Resources.Cores
		}
	}
	return free
}

func (s *simSite) vanish() {
	span := s.w.upTo(oneOf(s.w, s.w.storm/10, s.w.storm, 5*time.Minute))
	s.w.meet("site vanishes", s.Name)
	s.outages++
	s.disconnect()
	s.w.after(span, func() { s.outages-- })
}

// killAgent leaves batch jobs alone. Other programs are killed by the next agent,
// whose journal has only those that had started.
func (s *simSite) killAgent() {
	s.w.meet("agent killed", s.Name)
	if s.batch() {
		s.disconnect()
		return
	}
	s.tasks = slices.DeleteFunc(s.tasks, (*simTask).waits)
	s.disconnect()
	for _, t := range slices.Clone(s.tasks) {
		s.finish(t, job.Outcome{Fault: job.Lost("the agent was stopped")})
	}
}

// losePower also takes what the journal had not yet put on disk.
func (s *simSite) losePower() {
	s.killAgent()
	if !s.batch() {
		s.w.meet("power lost", s.Name)
		for _, t := range s.tasks {
			s.w.try(t.token).wiped = true
		}
		s.tasks = nil
	}
}

// trace asks after an attempt that may have been sent to a pilot.
const trace job.Verb = "trace"

func (s *simSite) serve(verb job.Verb, token job.Token, work *job.Work) {
	i := slices.IndexFunc(s.tasks, func(t *simTask) bool { return t.token == token })
	if i < 0 {
		switch verb {
		case job.Run:
			s.take(&simTask{token: token, work: *work, simStatus: simStatus{phase: job.PhaseStageIn}})
		case trace:
			s.w.meet("traced to no pilot", token)
			s.tasks = append(s.tasks, &simTask{token: token, work: *work})
			s.finish(s.tasks[len(s.tasks)-1], job.Outcome{Cancelled: true})
		default:
		}
		return
	}
	t := s.tasks[i]
	t.forgotten = t.forgotten || verb == job.Forget
	switch {
	case verb == job.Run, verb == trace:
	case t.result != nil:
		s.sweep()
	case t.waits():
		if t.work.Ahead && verb == job.Revoke {
			s.w.meet("ahead, and taken back", token)
		}
		s.finish(t, job.Outcome{Cancelled: true})
	case verb == job.Revoke:
		s.w.meet("revoked too late", token)
	case verb != job.Vacate:
		s.terminate(t, false)
	case t.stays != "" || t.work.Template.Checkpoints() && t.checkpoints == 0 && s.w.chance(0.3):
		s.w.meet("stays", t.token)
		s.amend(t, func() { t.stays = "no whole checkpoint" })
	default:
		s.terminate(t, true)
	}
}

func (s *simSite) take(t *simTask) {
	w := s.w
	s.tasks = append(s.tasks, t)
	switch {
	case t.work.Pilot != "":
		s.takeIntoPilot(t)
	case w.unlucky(w.odds.site):
		blame := job.BlameSite
		if s.batch() {
			blame = oneOf(w, job.BlameSite, job.BlameBusy, job.BlameUnfit)
		}
		s.finish(t, job.Outcome{Fault: &job.Fault{Blame: blame, Cause: "refused"}})
	case s.batch():
		s.amend(t, func() { t.phase = job.PhaseQueued })
		w.after(w.upTo(s.wait), func() {
			t.eligible = true
			s.fill("")
		})
	default:
		t.eligible = true
		s.fill("")
	}
}

// fill starts the tasks that wait in a pilot, or outside any, in order and while they fit.
func (s *simSite) fill(id job.PilotID) {
	for _, t := range s.tasks {
		if t.eligible && t.waits() && t.work.Pilot == id {
			if t.work.Resources.Cores > s.free(id) {
				return
			}
			s.start(t)
		}
	}
}

func (s *simSite) start(t *simTask) {
	w, template := s.w, t.work.Template
	t.alive, t.startedAt = true, w.elapsed
	w.noteStart(t.token)
	span := w.orders[template.Name].span
	span += w.upTo(oneOf(w, span, span, span, span, 20*span))
	during := func(d time.Duration, do func()) {
		w.after(d, func() {
			if t.alive {
				do()
			}
		})
	}
	during(25*time.Millisecond, func() { s.amend(t, func() { t.phase = job.PhaseRunning }) })
	if template.Checkpoints() {
		during(w.upTo(span), func() {
			w.meet("checkpoint", t.token)
			s.amend(t, func() { t.checkpoints, t.starved = t.checkpoints+1, w.unlucky(0.3) })
		})
	}
	during(span, func() { s.finish(t, s.fate(t)) })
}

// fate draws how a program ends that nobody has ended.
func (s *simSite) fate(t *simTask) job.Outcome {
	switch w := s.w; {
	case s.batch() && w.unlucky(w.odds.site):
		return job.Outcome{Fault: job.Lost("its node died")}
	case t.work.Template.Checkpoints() && w.chance(0.1):
		return job.Outcome{Exit: &job.Exit{}, Move: &job.Move{Reason: job.ReasonSelf}}
	case w.chance(0.03):
		return job.Outcome{Exit: &job.Exit{}, Fault: &job.Fault{Blame: job.BlameJob, Cause: "missing output"}}
	case w.chance(0.1):
		return job.Outcome{Exit: &job.Exit{Code: oneOf(w, 1, 2)}}
	}
	return job.Outcome{Exit: &job.Exit{}}
}

// terminate ends a program that may take its time to die, and may finish first.
func (s *simSite) terminate(t *simTask, vacated bool) {
	s.w.after(s.w.upTo(oneOf(s.w, time.Millisecond, s.w.storm/20)), func() {
		if t.alive {
			t.vacated = vacated
			s.finish(t, job.Outcome{Cancelled: true, Exit: &job.Exit{Code: 143, Signal: "SIGTERM"}})
		}
	})
}

func (s *simSite) finish(t *simTask, o job.Outcome) {
	if t.result != nil {
		return
	}
	if t.alive {
		t.alive, o.Ran = false, s.w.elapsed-t.startedAt
		s.w.noteExit(t.token, o)
	}
	s.amend(t, func() { t.phase, t.result = job.PhaseStageOut, &o })
	s.sweep()
	s.fill(t.work.Pilot)
	if p := s.pilot(t.work.Pilot); p != nil && p.Granted.Cores > 0 {
		s.idle(p)
	}
}

func (s *simSite) sweep() {
	s.tasks = slices.DeleteFunc(s.tasks, func(t *simTask) bool { return t.forgotten && t.result != nil })
}

// amend changes a task's status, and tells the drivers. A batch system's idle cores
// follow at its next poll.
func (s *simSite) amend(t *simTask, change func()) {
	change()
	status := t.simStatus
	s.tell(func(l *simLink) { l.hearStatus(t.token, status) })
	if s.batch() && !s.describing {
		s.describing = true
		s.w.after(10*time.Second, func() {
			s.describing = false
			s.describe()
		})
	}
}
