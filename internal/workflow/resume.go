package workflow

import (
	"errors"
	"slices"
	"sort"

	"github.com/gridwright/gridwright/internal/job"
)

// A Forecast says what a run of a plan would do.
type Forecast struct {
	// Steps are in the order of the graph.
	Steps []StepForecast
	// UpToDate is for the plan's field of that name.
	UpToDate []job.UpToDate
	Problems []string
}

// A StepForecast counts the tasks of a step that are known before anything runs.
type StepForecast struct {
	Step            *job.Step
	Tasks, UpToDate int
	// Growing is set if splits that have yet to run will add tasks.
	Growing bool
}

// Idle reports whether every task is up to date.
func (f Forecast) Idle() bool {
	return len(f.Problems) == 0 && !slices.ContainsFunc(f.Steps, func(s StepForecast) bool { return s.UpToDate < s.Tasks })
}

// A Witness reports whether a task has succeeded before, just as it would run now, and
// with the files that are there now. It gives what that run made, a product at a time.
// stage is nil for a node of a DAG.
type Witness func(s *job.Step, stage *job.Stage) (made []job.Made, ok bool)

// Forecast finds the tasks that are up to date: those that the witness, which may be nil,
// vouches for, and that follow no task which is to run. The plan must name none yet.
func (g *Graph) Forecast(witness Witness) (f Forecast, err error) {
	x, err := g.Expand(nil)
	if err != nil {
		return f, err
	}
	f.Steps = make([]StepForecast, len(x.Units))
	done := map[*Segment][]bool{}
	for news := x.Take(); len(news) > 0; news = x.Take() {
		for _, seg := range news {
			step := &f.Steps[seg.Unit.Index]
			if step.Tasks += seg.Count; witness == nil {
				continue
			}
			if u, n := x.examine(seg, witness, done); n > 0 {
				f.UpToDate, step.UpToDate = append(f.UpToDate, u), step.UpToDate+n
			}
		}
	}
	for i, u := range x.Units {
		f.Steps[i].Step, f.Steps[i].Growing = u.Step, u.Growing()
	}
	f.Problems = x.Problems
	return f, nil
}

// examine finds the segment's tasks that are up to date, enters them in done, and counts them.
func (x *Expansion) examine(seg *Segment, witness Witness, done map[*Segment][]bool) (u job.UpToDate, n int) {
	u, done[seg] = job.UpToDate{Step: seg.Unit.Step.Name, At: seg.At}, make([]bool, seg.Count)
	waits := func(task int, uniform bool) bool {
		return slices.ContainsFunc(seg.Parents, func(p Parent) bool { return p.Uniform() == uniform && !p.met(task, done[p.Segment]) })
	}
	if waits(0, true) {
		return u, 0
	}
	for task := range seg.Count {
		if waits(task, false) {
			continue
		}
		var stage *job.Stage
		if stages := seg.Stages(task); len(stages) > 0 {
			stage = &stages[0]
		}
		made, ok := witness(seg.Unit.Step, stage)
		if !ok {
			continue
		}
		if last := len(u.Tasks) - 1; last >= 0 && u.Tasks[last][1] == task {
			u.Tasks[last][1]++
		} else {
			u.Tasks = append(u.Tasks, [2]int{task, task + 1})
		}
		if done[seg][task], n = true, n+1; seg.Unit.Splits() {
			u.Made = append(u.Made, made)
			x.Learn(seg, task, made)
		}
	}
	return u, n
}

// met reports whether all that a task waits for through l are done.
func (l Link) met(task int, done []bool) bool {
	for parent := range l.Parents(task) {
		if !done[parent] {
			return false
		}
	}
	return true
}

func checkUpToDate(s *step, u *job.UpToDate) error {
	if s == nil {
		return errors.New("there is no such step")
	}
	end, n := 0, 0
	for _, r := range u.Tasks {
		if r[0] < end || r[1] <= r[0] || r[1] > job.MaxTasks {
			return errors.New("their ranges do not rise")
		}
		end, n = r[1], n+r[1]-r[0]
	}
	if s.splits() && len(u.Made) != n {
		return errors.New("a step that splits needs what each has made")
	}
	return nil
}

// recall gives a new segment its tasks that are up to date, and learns of their splits.
func (x *Expansion) recall(seg *Segment) {
	for i, s := range seg.Unit.steps {
		u := x.upToDate[placeOf(s, seg.At)]
		if u == nil {
			return
		}
		seg.upToDate = append(seg.upToDate, u.Tasks)
		if i < len(seg.Unit.steps)-1 || !s.splits() {
			continue
		}
		made := u.Made
		for _, r := range u.Tasks {
			for task := r[0]; task < r[1]; task, made = task+1, made[1:] {
				if task < seg.Count && seg.UpToDate(task) {
					x.learn(seg, task, made[0])
				}
			}
		}
	}
}

// passed counts the unit's first steps that are up to date for a task.
func (seg *Segment) passed(task int) (n int) {
	for _, ranges := range seg.upToDate {
		i := sort.Search(len(ranges), func(i int) bool { return ranges[i][1] > task })
		if i == len(ranges) || ranges[i][0] > task {
			break
		}
		n++
	}
	return n
}

// UpToDate reports whether a task has nothing to do.
func (seg *Segment) UpToDate(task int) bool { return seg.passed(task) == len(seg.Unit.steps) }
