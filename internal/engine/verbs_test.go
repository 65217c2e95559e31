package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// events are the verbs by which scenarios and properties make things happen. A
// job is named 3, an array a3, and job 3's second attempt 3.2.
var events = map[string]func(*world, arguments){
	"site":    (*world).site,
	"up":      (*world).up,
	"down":    (*world).down,
	"submit":  (*world).submit,
	"user":    (*world).user,
	"report":  (*world).report,
	"after":   (*world).after,
	"restart": func(w *world, _ arguments) { w.restart() },
}

// happen carries out an event, and does not step.
func (w *world) happen(verb string, words []string) {
	a := arguments{options: map[string]string{}}
	for _, word := range words {
		if key, value, ok := strings.Cut(word, "="); ok {
			a.options[key] = value
		} else {
			a.names = append(a.names, word)
		}
	}
	if events[verb](w, a); len(a.options) > 0 {
		w.fatalf("%s does not know %v", verb, a.options)
	}
}

// arguments are a verb's plain words and its key=value options. Reading an
// option uses it up.
type arguments struct {
	names   []string
	options map[string]string
}

func (a arguments) text(key string) string {
	defer delete(a.options, key)
	return a.options[key]
}

func (a arguments) number(key string) int { return must(strconv.Atoi(cmp.Or(a.text(key), "0"))) }
func (a arguments) yes(key string) bool   { return a.text(key) == "yes" }

func (a arguments) memory() job.Megabytes {
	return must(job.ParseMemory(cmp.Or(a.text("memory"), "0")))
}

// site NAME configures a site with one queue, which then answers. Options in
// capitals are attributes.
func (w *world) site(a arguments) {
	t := scheduler.Terms{Name: a.names[0], Batch: a.yes("batch"), MaxJobs: a.number("max-jobs"), MaxQueued: a.number("max-queued")}
	attributes := host.Attributes{
		host.QueueNodeCount:     host.Number(a.number("slots")),
		host.QueueFreeNodeCount: host.Number(a.number("idle")),
		host.QueueNodeGPUs:      host.Number(a.number("gpus")),
		host.QueueNodeMemMB:     host.Number(a.memory()),
	}
	for key := range maps.Keys(a.options) {
		if key == strings.ToUpper(key) {
			attributes[key] = host.ParseValue(a.text(key))
		}
	}
	w.hosts[t.Name] = host.Host{Name: t.Name, Queues: []host.Queue{{Name: "main", Attributes: attributes}}}
	if i := slices.IndexFunc(w.terms, func(old scheduler.Terms) bool { return old.Name == t.Name }); i >= 0 {
		w.terms[i] = t
	} else {
		w.terms = append(w.terms, t)
	}
	w.engine.Grid().Configure(w.now, w.terms)
	w.up(a)
}

// up SITE... has sites describe themselves.
func (w *world) up(a arguments) {
	for _, name := range a.names {
		w.engine.Grid().Observe(w.hosts[name])
	}
}

// down SITE puts a site out of reach.
func (w *world) down(a arguments) {
	w.engine.Lose(w.now, a.names[0], host.Outage{Step: host.StepConnect, Message: "no route"})
}

// submit takes a job, or with n an array. The options done, success and each
// list its parents.
func (w *world) submit(a arguments) {
	r := job.Request{Home: "/home", Priority: a.number("priority"), Hold: a.yes("hold"), Template: job.Template{
		Executable:   "program",
		Cores:        a.number("cores"),
		GPUs:         a.number("gpus"),
		Memory:       a.memory(),
		Requirements: a.text("requirements"),
		Rank:         a.text("rank"),
	}}
	if reschedule := a.text("reschedule"); reschedule != "" {
		r.Template.RescheduleOnFailure = new(reschedule == "yes")
	}
	if n := a.number("n"); n > 0 {
		r.Array = &job.Array{Count: n, MaxRunning: a.number("cap")}
	}
	for _, condition := range []job.Condition{job.AfterDone, job.AfterSuccess, job.AfterEach} {
		parents := selection(strings.FieldsFunc(a.text(string(condition)), func(r rune) bool { return r == ',' }))
		for _, id := range parents.Jobs {
			r.After = append(r.After, job.Dependency{Condition: condition, Job: &id})
		}
		for _, id := range parents.Arrays {
			r.After = append(r.After, job.Dependency{Condition: condition, Array: &id})
		}
	}
	w.loadParents(r.After)
	if _, err := w.engine.Submit(w.now, Owner{Name: "owner"}, r); err != nil {
		w.refusals = append(w.refusals, err.Error())
	}
}

func selection(names []string) (s job.Selection) {
	for _, name := range names {
		if array, ok := strings.CutPrefix(name, "a"); ok {
			s.Arrays = append(s.Arrays, job.ArrayID(must(strconv.Atoi(array))))
		} else {
			s.Jobs = append(s.Jobs, job.ID(must(strconv.Atoi(name))))
		}
	}
	return s
}

// user ACTION NAME... applies a control to jobs and arrays.
func (w *world) user(a arguments) {
	c := job.Control{Action: job.Action(a.names[0]), Selection: selection(a.names[1:]), Force: a.yes("force"), Memory: a.memory()}
	for _, r := range w.apply(c).Refused {
		w.refusals = append(w.refusals, fmt.Sprintf("%d: %s", r.Job, r.Reason))
	}
}

// report PHASE ATTEMPT... brings news from a site. An outcome is a success
// unless exit, blame or cancelled says otherwise.
func (w *world) report(a arguments) {
	r := job.Report{Phase: job.Phase(a.names[0]), Note: a.text("note")}
	if job.PhaseStageOut.Before(r.Phase) {
		r.Outcome = &job.Outcome{Cancelled: a.yes("cancelled")}
		if blame := a.text("blame"); blame != "" {
			r.Outcome.Fault = &job.Fault{Blame: job.Blame(blame), Cause: cmp.Or(a.text("cause"), "trouble")}
		} else if !r.Outcome.Cancelled {
			r.Outcome.Exit = &job.Exit{Code: a.number("exit")}
		}
	}
	for _, name := range a.names[1:] {
		id, _, _ := strings.Cut(name, ".")
		r.Job, r.Token = job.ID(must(strconv.Atoi(id))), job.Token(instance+"."+name)
		if v := w.open[r.Token]; v != nil && v.phase.Before(r.Phase) {
			v.phase = r.Phase
		}
		w.engine.Report(w.now, r)
	}
}

func attemptName(t job.Token) string { return strings.TrimPrefix(string(t), instance+".") }

// after SPAN lets time pass, and steps on the way whenever the engine asked to.
func (w *world) after(a arguments) {
	end := w.now.Add(must(time.ParseDuration(a.names[0])))
	for w.step(); !w.wake.IsZero() && w.wake.Before(end); w.step() {
		w.now = w.wake
	}
	w.now = end
}
