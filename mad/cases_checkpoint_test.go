package mad_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/testbed"
)

func (r *rig) checkpoints() string { return filepath.Join(r.options.Dir, "checkpoints") }

// latestOf returns where the restart files of a's job are, from the jobs' home.
func (r *rig) latestOf(a *try) string {
	r.Helper()
	dir, err := filepath.EvalSymlinks(filepath.Join(r.checkpoints(), fmt.Sprint(a.work.Variables.JobID), "latest"))
	r.must(err)
	dir, err = filepath.Rel(r.home, dir)
	r.must(err)
	return dir
}

func (a *try) awaitCheckpoints(n int) {
	a.Helper()
	testbed.Eventually(a, fmt.Sprint("checkpoint ", n, " is home"), func() bool { return a.latest().Checkpoints >= n })
	a.equal("checkpoints", a.latest().Checkpoints, n)
}

func checkpointContents(r *rig) {
	r.write(files{"input": "as sent\n", "state.0": "as sent\n"})
	t := sh(`if [ $GW_RESTARTED = 1 ]; then
			grep -r . . | LC_ALL=C sort; ls -t dump.*; stat -c '%a %n' dump.a "a dir/in"; readlink "a dir/link"; exit
		fi
		mkdir -p "a dir/in"; ln -s in "a dir/link"
		for name in input state.0 dump.a dump.b "a dir/in/deep" result scratch; do echo new >"$name"; done
		chmod 762 dump.a "a dir/in"; touch -t 200001010000 dump.a; `+ready+idle, "result")
	t.InputFiles = transfers("input", "state.0")
	t.RestartFiles = []string{"state.${JOB_ID}", "dump.*", "a dir", "never"}
	a := r.start(t).awaitReady().tell(job.Vacate).wantVacated().next()
	a.wantOutput("./a dir/in/deep:new\n./dump.a:new\n./dump.b:new\n./input:as sent\n./result:new\n./state.0:new\n" +
		"dump.b\ndump.a\n762 dump.a\n762 a dir/in\nin\n")

	r.set.Do(job.Order{Verb: job.Forget, Site: r.site.Site, Token: a.token, Last: true})
	testbed.Eventually(r, "the checkpoint is gone", func() bool { return len(find(r.checkpoints(), "*")) == 0 })

	t = sh("true")
	t.RestartFiles = []string{"${WHERE}/state"}
	a = r.prepare(t)
	a.work.Variables.Columns, a.work.Variables.Row = []string{"WHERE"}, []string{".."}
	a.start().wantFault(job.BlameJob, "bad restart file name", "outside")
}

// The attempt vanishes with no word, and the next goes on from the last copy.
func periodicCheckpoints(r *rig) {
	t := resumable(`echo first; echo 1 >new; mv new state; ` + gate + `echo second; echo 2 >new; mv new state; ` + idle)
	t.CheckpointInterval = new(job.Seconds(1))
	a := r.start(t)
	a.awaitCheckpoints(1)
	r.wantFiles(r.latestOf(a), files{"state": "1\n"})
	r.restart(a)
	r.openGate()
	a.awaitCheckpoints(2)
	a.next().wantOutput("first\nsecond\n2\n")
	testbed.Eventually(r, "one copy is left", func() bool { return len(find(r.checkpoints(), "state")) == 1 })
}

func halfCheckpoint(r *rig) {
	stays := func(why string) func(*try) {
		return func(a *try) {
			a.awaitReady().tell(job.Vacate)
			testbed.Eventually(r, "the job stays", func() bool { return strings.Contains(a.latest().Stays, why) })
			r.equal("phase", a.latest().Phase, job.PhaseRunning)
			r.equal("cancelled", a.tell(job.Cancel).end().Cancelled, true)
		}
	}
	spoilers := map[string]func(*try){
		`exec 3>state; echo half >&3; ` + ready + idle:                stays("open for writing"),
		`rm state; ` + ready + idle:                                   stays("state is missing"),
		`echo half >state; exit 2`:                                    func(a *try) { a.wantExit(job.Exit{Code: 2}) },
		`exec 3>state; echo half >&3; kill -KILL $$`:                  func(a *try) { a.wantExit(job.Exit{Code: 137, Signal: "SIGKILL"}) },
		`sh -c 'exec 3>state; echo half >&3; kill -KILL $$'; exit $?`: func(a *try) { a.wantExit(job.Exit{Code: 137}) },
	}
	for spoil, end := range spoilers {
		t := sh(`case $GW_RESTARTED in 0) echo whole >state; exit 1;; 2) exec cat state;; esac; echo undone; ` + spoil)
		t.RestartFiles, t.RetryOnExit, t.CheckpointGrace = []string{"state"}, []int{1}, new(job.Seconds(0))
		a := r.start(t).wantExit(job.Exit{Code: 1}).next()
		end(a)
		a.next().wantOutput("whole\n")
	}
}

func checkpointAfterFailure(r *rig) {
	failed, late := resumable(`echo 1; echo saved >state; exit 75`), resumable(`echo 1; echo saved >state; `+idle)
	failed.RetryOnExit, late.Walltime = []int{75}, 3
	a, b := r.start(failed), r.start(late)
	a.wantExit(job.Exit{Code: 75}).next().wantOutput("1\nsaved\n")
	b.wantFault(job.BlameJob, job.CauseTimeLimit, "WALLTIME")
	b.next().wantOutput("1\nsaved\n")
}

func checkpointURL(r *rig) {
	t := resumable(`echo $GW_JOB_ID >state; : >gw_rank`)
	t.CheckpointURL = "file://" + r.path("kept") + "/"
	for _, a := range []*try{r.start(t), r.start(t)} {
		a.wantMove(job.Move{Reason: job.ReasonSelf})
	}
	for id, a := range r.tries {
		r.equal("the restart file", r.awaitFile(fmt.Sprintf("kept/%d.%s/latest/state", id, r.options.Instance)), fmt.Sprintln(id))
		a.next().wantOutput(fmt.Sprintln(id))
	}
	r.equal("checkpoints in the daemon's directory", find(r.checkpoints(), "*"), []string{})

	r.write(files{"a file": ""})
	t.CheckpointURL = "a file"
	a := r.start(t)
	a.wantFault(job.BlameJob, "cannot write the checkpoint", "the job's files stay")
	kept := a.end().Fault.Detail
	_, err := os.Stat(kept[strings.LastIndex(kept, ", in ")+len(", in "):] + "/work/state")
	r.must(err)
}

func spareAndFresh(r *rig) {
	t := sh(`cat state 2>/dev/null; echo $GW_RESTARTED$GW_SPARE >state; exit 1`)
	t.RestartFiles, t.RetryOnExit = []string{"state"}, []int{1}
	a := r.start(t).wantExit(job.Exit{Code: 1})
	b := a.another()
	b.work.Spare = true
	r.equal("stdout of the spare", b.start().wantExit(job.Exit{Code: 1}).log(job.Stdout), "0\n")
	r.wantFiles(r.latestOf(a), files{"state": "11\n"})
	c := b.another()
	c.work.Fresh = true
	r.equal("stdout when fresh", c.start().wantExit(job.Exit{Code: 1}).log(job.Stdout), "")
}
