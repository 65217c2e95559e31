package batch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/shell"
)

var lsfKind = kind{
	name: "lsf",
	open: newLSF,
	// The commands by which Slurm passes for LSF have no bqueues.
	present:  func(_ context.Context, t tools) bool { return t.has("bsub", "bjobs", "bqueues") },
	inJob:    []string{"LSB_JOBID"},
	locators: []string{"LSF_ENVDIR"},
}

// lsf drives one cluster of IBM Spectrum LSF through its commands.
type lsf struct {
	tools
	site choices
}

func newLSF(s Settings) (System, error) {
	site, err := bsubSyntax.read(s)
	if err != nil {
		return nil, err
	}
	// bsub merges several -R, but takes one span and one amount of memory.
	for _, o := range site.options {
		if o.flag == "-R" {
			site.omitted["span"] = site.omitted["span"] || strings.Contains(o.value, "span[")
			site.omitted["rusage"] = site.omitted["rusage"] || reservesMemory.MatchString(o.value)
		}
	}
	// The first kind would have bsub print no ID, or only check a job. Without the second, the
	// commands try for ever when the cluster is down or the user has too many jobs.
	env := shell.WithoutFunc(s.Env, func(name string) bool { return strings.HasPrefix(name, "BSUB_") || name == "LSB_NTRIES" })
	return &lsf{newTools(append(env, "LSB_NTRIES=1")), site}, nil
}

var reservesMemory = lazily(`rusage\[[^\]]*\bmem\s*=`)

var lsfOver = anyOf(`already finished`, `no matching job found`, `operation is in progress`)

func (l *lsf) Cancel(ctx context.Context, handles []Handle) error {
	return l.cancel(ctx, handles, lsfOver, "bkill")
}

// The reason to wait is last, as it may go on in further lines.
const bjobsFormat = "jobid stat exit_reason job_name pend_reason delimiter='|'"

var noLSFJobs = lazily(`No (unfinished )?job found`)

func (l *lsf) List(ctx context.Context) ([]Entry, error) {
	out, err := l.run(ctx, "bjobs", "-a", "-o", bjobsFormat)
	// Whether that is an error depends on the release.
	if failed, ok := errors.AsType[*commandError](err); ok && !failed.interrupted && noLSFJobs.MatchString(failed.said()) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return parseBjobs(out)
}

// parseBjobs insists on the header, which is left out only when there are no jobs.
func parseBjobs(out string) ([]Entry, error) {
	understood := strings.TrimSpace(out) == "" || noLSFJobs.MatchString(out)
	var entries []Entry
	for _, row := range rows(out, 2) {
		understood = understood || row[0] == "JOBID" && strings.HasPrefix(row[1], "STAT|")
		if _, err := strconv.ParseUint(row[0], 10, 64); err != nil {
			continue
		}
		// A row that is cut short is still a job's.
		fields := append(strings.SplitN(row[1], "|", 4), "", "", "")
		entries = append(entries, lsfEntry(Handle(row[0]), fields[0], fields[1], fields[2], fields[3]))
	}
	if !understood {
		return nil, fmt.Errorf("bjobs did not print the columns that were asked for: %q", shell.LastWords(out))
	}
	return entries, nil
}

// lsfVerdicts has the reasons of an end, by their names and by their words.
var lsfVerdicts = []struct {
	pattern pattern
	verdict
}{
	{anyOf(`TERM_(RUN|CPU)LIMIT`, `(run time|CPU usage) limit`), outOfTime},
	{anyOf(`TERM_(MEMLIMIT|SWAP)`, `(memory|swap) usage limit`), outOfMemory},
	{anyOf(`TERM_PREEMPT`, `preemption`), preempted},
	{anyOf(`TERM_(ZOMBIE|REMOVE_HUNG_JOB)`), nodeFailed},
	{anyOf(`TERM_(FORCE_)?(OWNER|ADMIN)`, `TERM_(BUCKET_KILL|DEADLINE|WINDOW|LOAD)`, `killed by (owner|root)`), cancelled},
}

func lsfEntry(h Handle, state, exitReason, name, pendReason string) Entry {
	e := Entry{Handle: h, Name: name, State: Waiting}
	switch state {
	case "PEND", "WAIT", "PSUSP":
		e.Held, e.Reason = state == "PSUSP", strings.Trim(pendReason, "-; ")
		if e.Held && e.Reason == "" {
			e.Reason = state
		}
	case "DONE", "EXIT":
		e.State = Over
		for _, v := range lsfVerdicts {
			if v.pattern.MatchString(exitReason) {
				e.end("LSF", exitReason, v.verdict)
				return e
			}
		}
		e.Failed = state == "EXIT"
	default:
		// UNKWN and ZOMBI mean that the job's node is out of reach, and it may run still.
		e.State = Running
	}
	return e
}

func (l *lsf) WarnsOfEnd() bool { return true }

func (l *lsf) Owns(variable string) bool {
	return ofAnyJob(variable) || strings.HasPrefix(variable, "LSB_") || slices.Contains([]string{"LS_JOBPID", "LS_SUBCWD", "LS_EXECCWD"}, variable)
}

// timeToLimit matches hours and minutes that are left of a limit, and not of an estimate.
var timeToLimit = lazily(`(?m)^\s*(\d+):(\d+) [LX]\s*$`)

func (l *lsf) Allocation(ctx context.Context) Allocation {
	if l.job["LSB_JOBID"] == "" {
		return Allocation{}
	}
	a := Allocation{Handle: Handle(l.job["LSB_JOBID"]), Queue: l.job["LSB_QUEUE"], GPUs: l.job.masked()}
	a.Node, a.Cores = l.share()
	a.Left, _ = l.timeLeft(ctx)
	return a
}

// timeLeft is called inside a job. LSF tells the time in whole minutes.
func (l *lsf) timeLeft(ctx context.Context) (left time.Duration, known bool) {
	id := l.job["LSB_JOBID"]
	if index := number(l.job["LSB_JOBINDEX"]); index > 0 {
		id += fmt.Sprintf("[%d]", index)
	}
	m := timeToLimit.FindStringSubmatch(l.ask(ctx, "bjobs", "-noheader", "-o", "time_left", id))
	if m == nil {
		return 0, false
	}
	return time.Duration(seconds(m[1]+":"+m[2]+":00")) * time.Second, true
}

// Overran makes it a [Warner]. At its run limit a job gets SIGUSR2, and ten minutes to end.
func (l *lsf) Overran(ctx context.Context, _ job.Seconds) bool {
	left, known := l.timeLeft(ctx)
	return known && left == 0
}

// share returns this node's name and cores, from a list such as "n1 4 n2 2". If no name
// is the host's, it is the first node, where a job's script runs.
func (l *lsf) share() (name string, cores int) {
	short := func(name string) string { return strings.SplitN(name, ".", 2)[0] }
	here, _ := os.Hostname() // with no name it is the first
	for pair := range slices.Chunk(strings.Fields(l.job["LSB_MCPU_HOSTS"]), 2) {
		if len(pair) == 2 && (name == "" || short(pair[0]) == short(here)) {
			name, cores = pair[0], number(pair[1])
		}
	}
	return name, cores
}

func (l *lsf) Narrow(r job.Resources, gpus []string) []string {
	e := edits{of: l.job}
	name, _ := l.share()
	cores := max(1, r.Cores)
	e.change(strconv.Itoa(cores), "LSB_DJOB_NUMPROC", "LSB_MAX_NUM_PROCESSORS")
	e.change(fmt.Sprintf("%s %d", name, cores), "LSB_MCPU_HOSTS")
	e.change(strings.TrimSpace(strings.Repeat(name+" ", cores)), "LSB_HOSTS")
	e.mask(l.job.masked(), gpus)
	return e.list
}
