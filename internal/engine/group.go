package engine

import (
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// A group is a submission in memory. It costs a byte for each job.
type group struct {
	*Submission
	user     *user
	progress Progress
	marks    marks
	counts   counts

	// parents are linked for as long as the group is unfinished.
	parents  []*edge
	unmet    unmet   // of the edges that bear on all jobs alike
	perTask  []unmet // of the mapped ones, for each job; nil if there are none
	children children
	// part is set while the group's workflow is in memory.
	part *part

	lanes []*lane
	runs  *scheduler.Runs
	// spares counts the jobs that have two attempts under way.
	spares int
	rest   rest

	touched, fresh, progressDirty bool
}

func newGroup(s *Submission) *group {
	g := &group{Submission: s, progress: Progress{First: s.First}}
	g.marks.all = make([]mark, s.Request.Count())
	return g
}

func (g *group) size() int           { return len(g.marks.all) }
func (g *group) index(id job.ID) int { return int(id - g.First) }
func (g *group) id(i int) job.ID     { return g.First + job.ID(i) }
func (g *group) status(i int) status { return g.marks.at(i).status() }
func (g *group) finished() bool      { return g.counts.finished() == g.size() }

// spent reports whether the group has no more reason to be in memory.
func (g *group) spent() bool { return g.part == nil && g.children.count == 0 && g.finished() }

func (g *group) template() *job.Template { return &g.Request.Template }

func (g *group) flush(out *Records) {
	if g.fresh {
		out.Submissions = append(out.Submissions, g.Submission)
	}
	if g.fresh || g.progressDirty {
		out.Progress = append(out.Progress, &g.progress)
	}
	out.Marks = g.marks.flush(g.First, out.Marks)
	g.touched, g.fresh, g.progressDirty = false, false, false
}

// countRun notes the run time of a job that has succeeded. It is worth a write of
// its own only where it tells stragglers, which may be all that a restart finds left.
func (g *group) countRun(ran time.Duration) {
	g.progress.MeanRun += (max(ran, time.Millisecond) - g.progress.MeanRun) / time.Duration(g.progress.Runs+1)
	g.progress.Runs++
	g.progressDirty = g.progressDirty || g.template().Speculate
}

// countFailure adds n, which may be negative, to the jobs that failed for cause.
// Causes are a few fixed phrases, exit codes and signals, so the list is short.
func (g *group) countFailure(cause string, id job.ID, n int) {
	list := g.progress.Failures
	i := slices.IndexFunc(list, func(f Failure) bool { return f.Cause == cause })
	if i < 0 {
		i, list = len(list), append(list, Failure{Cause: cause})
	}
	if list[i].Count += n; n > 0 {
		list[i].Example = id
	}
	g.progress.Failures = slices.DeleteFunc(list, func(f Failure) bool { return f.Count <= 0 })
	g.progressDirty = true
}

// countedAs returns the cause under which a job with outcome o was counted. In an older
// store, a crash is under its fault.
func (g *group) countedAs(o *job.Outcome) string {
	if crashed(o) && !slices.ContainsFunc(g.progress.Failures, func(f Failure) bool { return f.Cause == cause(o) }) {
		return o.Fault.Cause
	}
	return cause(o)
}

// addTo selects the group's job, or its array as a whole.
func (g *group) addTo(s *job.Selection) {
	if g.Array == NoArray {
		s.Jobs = append(s.Jobs, g.First)
	} else {
		s.Arrays = append(s.Arrays, g.Array)
	}
}
