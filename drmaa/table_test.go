package drmaa

import "testing"

func wantEnded(t *testing.T, jobs *table, id JobID, want bool) {
	t.Helper()
	if over, listed := jobs.ending(id); !listed || (over == nil) != want {
		t.Errorf("job %d: listed is %t and ended is %t, want ended to be %t", id, listed, over == nil, want)
	}
}

func TestEndHeardBeforeTheSubmitsAnswer(t *testing.T) {
	jobs := newTable()
	first, second := jobs.expect(), jobs.expect()
	jobs.end(1, 2, 9)
	second([]JobID{2, 3})
	first([]JobID{0, 1})
	for id, want := range []bool{false, true, true, false} {
		wantEnded(t, jobs, JobID(id), want)
	}
}

func TestOldAnswerDoesNotUndoNews(t *testing.T) {
	jobs := newTable()
	jobs.expect()([]JobID{0})
	asked := jobs.clock()
	jobs.end(0)
	jobs.goOn(asked, 0)
	wantEnded(t, jobs, 0, true)
	jobs.goOn(jobs.clock(), 0)
	wantEnded(t, jobs, 0, false)
}

func TestReapedJobsLeaveNothing(t *testing.T) {
	jobs := newTable()
	jobs.expect()([]JobID{0, 1})
	jobs.end(0)
	jobs.doubt(7)
	if !jobs.owes(7) {
		t.Error("the result of a failed reap is not owed")
	}
	jobs.forget(0, 1, 7)
	jobs.end(0, 1) // the watch says so again after a restart
	if n := len(jobs.entries) + len(jobs.submits) + len(jobs.doubtful) + jobs.going.Len() + jobs.ended.Len(); n > 0 {
		t.Errorf("the table keeps %d things", n)
	}
}
