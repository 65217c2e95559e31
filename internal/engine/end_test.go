package engine

import (
	"testing"

	"github.com/gridwright/gridwright/internal/job"
)

func TestOnlyAMissingOutputYieldsToTheExit(t *testing.T) {
	missing := &job.Fault{Blame: job.BlameJob, Cause: job.CauseMissingOutput, Detail: "a"}
	memory := &job.Fault{Blame: job.BlameJob, Cause: job.CauseOutOfMemory}
	killed := &job.Exit{Code: 137, Signal: "SIGKILL"}
	for _, tc := range []struct {
		outcome          job.Outcome
		cause, complaint string
	}{
		{job.Outcome{Exit: &job.Exit{}, Fault: missing}, "missing output", "missing output: a"},
		{job.Outcome{Fault: missing}, "missing output", "missing output: a"},
		{job.Outcome{Exit: &job.Exit{Code: 2}, Fault: missing}, "exit code 2", "exit code 2; missing output: a"},
		{job.Outcome{Exit: killed, Fault: missing}, "signal SIGKILL", "signal SIGKILL; missing output: a"},
		{job.Outcome{Exit: killed, Fault: memory}, "out of memory", "out of memory"},
	} {
		if got, said := cause(&tc.outcome), Complaint(&tc.outcome); got != tc.cause || said != tc.complaint {
			t.Errorf("got %q and %q, want %q and %q", got, said, tc.cause, tc.complaint)
		}
	}
}

func TestACrashIsUncountedWhereItWasCounted(t *testing.T) {
	crash := &job.Outcome{Exit: &job.Exit{Code: 2}, Fault: &job.Fault{Blame: job.BlameJob, Cause: job.CauseMissingOutput}}
	for _, counted := range []string{"exit code 2", job.CauseMissingOutput} {
		var g group
		g.countFailure(counted, 0, +1)
		if g.countFailure(g.countedAs(crash), 0, -1); len(g.progress.Failures) > 0 {
			t.Errorf("counted as %q, it leaves %v", counted, g.progress.Failures)
		}
	}
}
