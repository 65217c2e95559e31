package cli

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

// A topSection is one table of gw top.
type topSection struct {
	columns []topColumn
	rows    []topRow
	// claim orders the sections by their claim to a small screen: 0 is the last to go.
	claim int
}

// A topRow is a line that the user can select, and ask about.
type topRow struct {
	// key tells the row from one snapshot to the next.
	key   string
	cells []styled
	// A row is about a host, or else about the first job that passes the filter.
	host *client.Host
	jobs client.Filter
}

// sections returns those that have rows, from the top down.
func (v topView) sections(s topSnapshot, now time.Time) []topSection {
	all := []topSection{v.sites(s.Hosts, now), v.progress(s, now), stuckSection(s), failureSection(s)}
	// Sites keep their places while all of them fit.
	if v.share(all, v.height-len(v.head(s, now)))[0] < len(s.Hosts) {
		all[0] = v.sites(tell.ByInterest(s.Hosts), now)
	}
	return slices.DeleteFunc(all, func(s topSection) bool { return len(s.rows) == 0 })
}

func (v topView) sites(hosts []client.Host, now time.Time) topSection {
	section := topSection{claim: 1, columns: []topColumn{
		{title: "SITE", least: 12},
		{title: "STATE"},
		{title: "LOAD", spare: 3},
		{title: "USED", right: true},
		{title: "QUEUED", right: true, spare: 1},
		{title: "WAIT", right: true, spare: 2},
		{title: "DETAIL", least: 16, spare: 4},
	}}
	for _, h := range hosts {
		var wait string
		if w := tell.BestKnown(h).Wait; w != nil {
			wait = tell.Roughly(w.ExpectedSeconds)
		}
		section.rows = append(section.rows, topRow{key: "site " + h.Name, host: &h, cells: []styled{
			plainly(h.Name),
			{{string(h.State), hostStyle(h.State)}},
			v.bar(h.Slots, barPart{h.UsedSlots, v.glyphs.full, styleBusy}),
			plainly(fmt.Sprintf("%d/%d", h.UsedSlots, h.Slots)), plainly(unlessZero(h.Waiting)), plainly(wait),
			plainly(hostDetail(h, now)),
		}})
	}
	return section
}

func hostStyle(s client.HostState) style {
	switch s {
	case client.HostUp:
		return styleGood
	case client.HostDown, client.HostBanned, client.HostNeedsLogin, client.HostPaused:
		return styleBad
	case client.HostIdle, client.HostUnreachable:
		return styleFaint
	default:
		return styleWarning
	}
}

// hostDetail leaves out a trouble that the host has got over.
func hostDetail(h client.Host, now time.Time) string {
	var why, expiry string
	if h.Until != nil {
		why = strings.TrimSuffix("until "+estimated(now, *h.Until)+": "+tell.OneLine(h.Error), ": ")
	} else if h.State != client.HostUp {
		why = tell.Trouble(h)
	}
	if h.Credential != nil {
		expiry = h.Credential.Warning
	}
	return tell.Clauses(why, expiry, tell.Pilots(h), pilotTrouble(h))
}

// A topWork is a job, an array or a run of a workflow, seen as a whole.
type topWork struct {
	id, name, user string
	tally          client.Tally
	upToDate       int
	submittedAt    time.Time
	// Either may be nil.
	endedAt, expected *time.Time
	jobs              client.Filter
	// telling is a job that is stuck or else one that has failed, if there is any.
	telling *client.JobID
	stuck   bool
	// flowState is empty unless it is a run.
	flowState client.FlowState
}

// endedBadly reports whether any jobs that are still stuck merely follow from others' ends.
func (w topWork) endedBadly() bool { return w.endedAt != nil && w.tally.Failed+w.tally.Killed > 0 }

// work lists first what has jobs at sites, and last what has ended. Single jobs yield to others.
func (s topSnapshot) work() (all []topWork) {
	runs := map[client.FlowID]int{}
	for i, f := range s.Flows {
		w := topWork{
			id: tell.FlowName(f.ID), name: filepath.Base(f.Source), user: f.User, tally: f.Tally, upToDate: f.UpToDate,
			submittedAt: f.SubmittedAt, endedAt: f.EndedAt, jobs: client.Filter{Flow: &f.ID}, flowState: f.State,
		}
		if f.RemainingSeconds > 0 {
			w.expected = new(s.At.Add(tell.Duration(f.RemainingSeconds)))
		}
		all, runs[f.ID] = append(all, w), i
	}
	for _, sub := range s.Submissions {
		i := len(all)
		if sub.FlowID == nil {
			sel := client.Receipt{ArrayID: sub.ArrayID, FirstID: sub.FirstID}.Selection()
			all = append(all, topWork{
				id: workID(sub), name: sub.Name, user: sub.User, tally: sub.Tally,
				submittedAt: sub.SubmittedAt, endedAt: sub.EndedAt, expected: sub.ExpectedFinish, jobs: client.Filter{Selection: sel},
			})
		} else if run, listed := runs[*sub.FlowID]; listed {
			i = run
		} else {
			continue
		}
		within := func(j client.Job) bool {
			return j.ID >= sub.FirstID && j.ID-sub.FirstID < client.JobID(sub.Tally.Total)
		}
		if k := slices.IndexFunc(s.Stuck, within); k >= 0 && !all[i].endedBadly() {
			all[i].telling, all[i].stuck = &s.Stuck[k].ID, true
		} else if len(sub.Failures) > 0 && all[i].telling == nil {
			all[i].telling = &sub.Failures[0].Example
		}
	}
	order := func(w topWork) int {
		busy, open, many := placed(w.tally) > 0, w.endedAt == nil, w.tally.Total > 1
		return slices.Index([]bool{busy && many, busy, open && many, open, true}, true)
	}
	slices.SortStableFunc(all, func(a, b topWork) int { return cmp.Or(order(a)-order(b), b.submittedAt.Compare(a.submittedAt)) })
	return all
}

// workID names the run that a submission is a part of, or else the submission.
func workID(s client.Submission) string {
	switch {
	case s.FlowID != nil:
		return tell.FlowName(*s.FlowID)
	case s.ArrayID != nil:
		return "a" + tell.Optional(s.ArrayID)
	}
	return fmt.Sprint(s.FirstID)
}

func (v topView) progress(s topSnapshot, now time.Time) topSection {
	section := topSection{columns: []topColumn{
		{title: "ID"},
		{title: "USER", least: 8, spare: 5},
		{title: "NAME", least: 10},
		{title: "PROGRESS", spare: 1},
		{title: "ENDED", right: true},
		{title: "FAILED", right: true, spare: 4},
		{title: "RUN", right: true, spare: 2},
		{title: "RATE", right: true, spare: 3},
		{title: "FINISH"},
	}}
	for _, w := range s.work() {
		t, jobs, user := w.tally, w.jobs, ""
		switch {
		case w.telling != nil:
			jobs = client.Filter{Selection: oneJob(*w.telling)}
		case w.endedAt == nil:
			jobs.States = []client.State{tell.Overall(t)}
		case t.Killed > 0:
			jobs.States = []client.State{client.Killed}
		}
		if s.owners {
			user = w.user
		}
		section.rows = append(section.rows, topRow{key: "work " + w.id, jobs: jobs, cells: []styled{
			plainly(w.id), plainly(user), plainly(abridged(w.name)),
			v.bar(t.Total, barPart{t.Succeeded, v.glyphs.full, styleGood}, barPart{t.Failed + t.Killed, v.glyphs.failed, styleBad}),
			plainly(fmt.Sprintf("%d/%d", t.Finished(), t.Total)),
			{{unlessZero(t.Failed), styleBad}},
			plainly(unlessZero(t.Running)),
			plainly(jobRate(s.rates[w.id])), w.finish(now),
		}})
	}
	return section
}

// finish says when the work is to end or, if that is not known, where it stands.
func (w topWork) finish(now time.Time) styled {
	state := tell.Overall(w.tally)
	switch {
	case w.endedAt != nil:
		outcome := string(state)
		if w.flowState == client.FlowCancelled || w.flowState == client.FlowFailed {
			outcome = string(w.flowState)
		} else if w.tally.Failed > 0 { // it may have ended with jobs that are blocked
			outcome = string(client.Failed)
		}
		return styled{{fmt.Sprintf("%s %s ago", outcome, tell.Briefly(now.Sub(*w.endedAt))), styleFaint}}
	case w.stuck:
		return styled{{"stuck", styleWarning}}
	case w.expected != nil && w.expected.After(now):
		return styled{{text: estimated(now, *w.expected)}, {" in " + tell.Briefly(w.expected.Sub(now)), styleFaint}}
	}
	return plainly(string(state))
}

func stuckSection(s topSnapshot) topSection {
	section := topSection{claim: 2, columns: []topColumn{{title: "STUCK"}, {title: "WHY", least: 10}}}
	// Many jobs are often stuck for one reason.
	var reasons []string
	byReason := map[string][]client.Job{}
	for _, j := range s.Stuck {
		if byReason[j.Reason] == nil {
			reasons = append(reasons, j.Reason)
		}
		byReason[j.Reason] = append(byReason[j.Reason], j)
	}
	for _, reason := range reasons {
		var ids []string
		for _, j := range byReason[reason] {
			ids = append(ids, workID(client.Submission{FlowID: j.FlowID, ArrayID: j.ArrayID, FirstID: j.ID}))
		}
		first := byReason[reason][0]
		section.rows = append(section.rows, topRow{
			key: fmt.Sprint("stuck ", first.ID), jobs: client.Filter{Selection: oneJob(first.ID)},
			cells: []styled{{{someIDs(ids), styleWarning}}, plainly(tell.OneLine(reason))},
		})
	}
	return section
}

func failureSection(s topSnapshot) topSection {
	section := topSection{claim: 3, columns: []topColumn{
		{title: "FAILED", right: true}, {title: "CAUSE", least: 16}, {title: "IN", spare: 1}, {title: "SUCH AS", spare: 2},
	}}
	for _, f := range s.Failures {
		var ids []string
		for _, sub := range s.Submissions {
			if isRecent(s.At, sub) && slices.ContainsFunc(sub.Failures, func(g client.Failure) bool { return g.Cause == f.Cause }) {
				ids = append(ids, workID(sub))
			}
		}
		section.rows = append(section.rows, topRow{key: "failed " + f.Cause, jobs: client.Filter{Selection: oneJob(f.Example)}, cells: []styled{
			{{fmt.Sprint(f.Count), styleBad}}, plainly(tell.OneLine(f.Cause)), plainly(someIDs(ids)), plainly(fmt.Sprint("job ", f.Example)),
		}})
	}
	return section
}

// someIDs names the first two, and counts the rest.
func someIDs(ids []string) string {
	const named = 2
	if ids = slices.Compact(ids); len(ids) > named {
		return fmt.Sprintf("%s +%d", strings.Join(ids[:named], " "), len(ids)-named)
	}
	return strings.Join(ids, " ")
}

func unlessZero(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}

// jobRate picks the shortest unit of time in which a job ends.
func jobRate(perSecond float64) string {
	if perSecond <= 0 {
		return ""
	}
	n, unit := perSecond, "/s"
	if n < 1 {
		n, unit = n*60, "/min"
	}
	if n < 1 {
		n, unit = n*60, "/h"
	}
	if n < 10 {
		return fmt.Sprintf("%.1f%s", n, unit)
	}
	return fmt.Sprintf("%.0f%s", n, unit)
}

// A barPart is so many of a bar's total.
type barPart struct {
	n     int
	glyph string
	style style
}

// bar shows each part that is not zero, and is full only if the parts make up the total.
func (v topView) bar(total int, parts ...barPart) (bar styled) {
	length := 20
	if v.width > 0 && v.width < 110 {
		length = 10
	}
	parts = slices.DeleteFunc(parts, func(p barPart) bool { return p.n <= 0 })
	sum := 0
	for _, p := range parts {
		sum += p.n
	}
	if sum < total || sum == 0 {
		parts = append(parts, barPart{total - sum, v.glyphs.empty, styleFaint})
	}
	total, sum = max(total, sum, 1), 0
	drawn := 0
	for i, p := range parts {
		sum += p.n
		end, later := int(math.Round(float64(length)*float64(sum)/float64(total))), len(parts)-1-i
		if end = min(max(end, drawn+1), length-later); later == 0 {
			end = length
		}
		bar, drawn = append(bar, phrase{strings.Repeat(p.glyph, end-drawn), p.style}), end
	}
	return bar
}
