package batch

import (
	"cmp"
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

var pbsKind = kind{
	name: "pbs",
	open: newPBS,
	// Grid Engine has no pbsnodes, and the commands by which Slurm passes for Torque no qselect.
	present:  func(_ context.Context, t tools) bool { return t.has("qsub", "qstat", "qselect", "pbsnodes") },
	inJob:    []string{"PBS_JOBID", "PBS_JOBCOOKIE"},
	locators: pbsLocators,
	// Torque kills what is left as soon as the job's login shell has died of the SIGTERM.
	abrupt: true,
}

var pbsLocators = []string{"PBS_DEFAULT", "PBS_SERVER", "PBS_CONF_FILE"}

// pbs drives one server of PBS Professional, OpenPBS or Torque through its commands.
type pbs struct {
	tools
	site choices
	*pbsBranch
}

// A pbsBranch is one of the two lines of PBS, which have the same commands.
type pbsBranch struct {
	name string
	// verdicts are the exit statuses by which a node says that it has ended a job.
	verdicts map[int]verdict
}

var (
	pbsPro = &pbsBranch{"PBS", map[int]verdict{
		-4: nodeFailed, -14: nodeFailed, -20: nodeFailed, -26: outOfMemory, -27: outOfMemory, -28: outOfTime, -29: outOfTime,
	}}
	torque = &pbsBranch{"Torque", map[int]verdict{-4: nodeFailed, -10: outOfMemory, -11: outOfTime, -12: outOfTime}}
)

func newPBS(s Settings) (System, error) {
	site, err := pbsSyntax.read(s)
	if err != nil {
		return nil, err
	}
	// The job would be in no listing.
	if queue, _ := site.value("queue"); strings.Contains(queue, "@") {
		return nil, fmt.Errorf("submit_options: -q %s names a server; put PBS_DEFAULT=SERVER in the site's env instead", queue)
	}
	// With PBS_DPREFIX set, qsub would look for directives after another marker.
	p := &pbs{newTools(shell.WithoutFunc(s.Env, func(name string) bool { return name == "PBS_DPREFIX" })), site, torque}
	// Torque has neither this file nor that command.
	if _, err := os.Stat(cmp.Or(p.job["PBS_CONF_FILE"], "/etc/pbs.conf")); err == nil || p.has("pbs_rstat") {
		p.pbsBranch = pbsPro
	}
	return p, nil
}

// pbsOver matches what qdel and qstat say of a job that has ended, or is about to.
var pbsOver = anyOf(`unknown job id`, `nonexistent job id`, `job not found`, `job has finished`, `job is being recycled`,
	`invalid for state of job`, `already in exit state`, `delete already in progress`)

func (p *pbs) Cancel(ctx context.Context, handles []Handle) error {
	return p.cancel(ctx, handles, pbsOver, "qdel")
}

// pbsHistory is how long a finished job stays in listings. PBS itself keeps it for weeks.
const pbsHistory = 10 * time.Minute

// List has qselect name the user's jobs, and asks qstat about those. By itself, qstat
// either cuts IDs and names short or describes the jobs of all users.
func (p *pbs) List(ctx context.Context) ([]Entry, error) {
	user, err := userName(ctx)
	if err != nil {
		return nil, err
	}
	selected, err := p.qselect(ctx, "-u", user)
	if err != nil {
		return nil, err
	}
	args := []string{"-f"}
	if p.pbsBranch == pbsPro {
		since := time.Now().Add(-pbsHistory).UTC().Format("200601021504")
		finished, err := p.qselect(ctx, "-u", user, "-H", "-tm.gt."+since)
		if err != nil {
			return nil, err
		}
		// -E asks about all in one request. A server with no history answers -x with no
		// jobs, and no error.
		if args = append(args, "-E"); pbsID.MatchString(finished) {
			args = append(args, "-x")
		}
		selected += "\n" + finished
	}
	ids, err := parseQselect(selected)
	if len(ids) == 0 {
		return nil, err
	}
	out, err := p.run(ctx, "qstat", append(args, ids...)...)
	if failed, ok := errors.AsType[*commandError](err); ok && !failed.interrupted && pbsOver.MatchString(failed.message) {
		out, err = failed.stdout, nil
	}
	if err != nil {
		return nil, err
	}
	return p.parseQstat(out, ids)
}

func (p *pbs) qselect(ctx context.Context, args ...string) (string, error) {
	return command{program: "qselect", args: args, env: append(slices.Clip(p.env), "TZ=UTC0")}.run(ctx)
}

// pbsID matches a line that is a job's ID. Its groups are the ID, and the index if it is an
// array's. Torque may be set to leave out the server.
var pbsID = lazily(`(?m)^(\d+(\[\d*\]|-\d+)?(?:\.\w[\w.-]*)?)\s*?$`)

func parseQselect(out string) (ids []string, err error) {
	lines := pbsID.FindAllStringSubmatch(out, -1)
	if len(lines) == 0 && strings.TrimSpace(out) != "" {
		return nil, fmt.Errorf("qselect did not print job IDs: %q", shell.LastWords(out))
	}
	for _, m := range lines {
		if m[2] == "" { // arrays are never ours
			ids = append(ids, m[1])
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// parseQstat returns an entry for each of the IDs. One that qstat leaves out counts as
// Running until qselect does so too.
func (b *pbsBranch) parseQstat(out string, ids []string) ([]Entry, error) {
	jobs := map[string]stanza{}
	for _, s := range slices.Backward(stanzas(out, "Job Id:")) {
		jobs[s.title] = s
	}
	if len(jobs) == 0 && strings.TrimSpace(out) != "" {
		return nil, fmt.Errorf("qstat -f did not describe jobs: %q", shell.LastWords(out))
	}
	entries := make([]Entry, len(ids))
	for i, id := range ids {
		entries[i] = b.entry(Handle(id), jobs[id].values)
	}
	return entries, nil
}

func (b *pbsBranch) entry(h Handle, v map[string]string) Entry {
	e := Entry{Handle: h, Name: v["Job_Name"], State: Waiting}
	switch v["job_state"] {
	case "Q", "W", "T":
		e.Reason, e.Hopeless = v["comment"], strings.HasPrefix(v["comment"], "Can Never Run")
	case "H":
		e.Held, e.Reason = true, "held with Hold_Types = "+v["Hold_Types"]
		if v["comment"] != "" {
			e.Reason += ": " + v["comment"]
		}
	case "F", "C":
		e.State = Over
		b.judge(&e, v)
	default:
		// A state that is new to us is no evidence that the job has ended.
		e.State = Running
	}
	return e
}

// judge says how a job has ended.
func (b *pbsBranch) judge(e *Entry, v map[string]string) {
	// A signal adds 256 to the status, or 128 if the login shell lives to tell of it. PBS
	// Professional has a substate for deleted jobs.
	const signalled, sigterm, deleted = 128, 15, "91"
	status, err := strconv.Atoi(cmp.Or(v["Exit_status"], v["exit_status"]))
	words := fmt.Sprintf("exit status %d", status)
	limit, used := seconds(v["Resource_List.walltime"]), seconds(v["resources_used.walltime"])
	switch verdict, ok := b.verdicts[status]; {
	case ok:
		e.end(b.name, words, verdict)
	case status > signalled && limit > 0 && used >= limit: // older releases have no status for it
		e.end(b.name, words+", past its walltime", outOfTime)
	case err != nil || status > signalled && status%signalled == sigterm || b == pbsPro && v["substate"] == deleted:
		e.end(b.name, "deleted", cancelled)
	default:
		e.Failed = status != 0
	}
}

// Owns leaves out the variables that name the server, for a job inherits none.
func (p *pbs) Owns(variable string) bool {
	return ofAnyJob(variable) || variable == "NCPUS" || strings.HasPrefix(variable, "PBS_") && !slices.Contains(pbsLocators, variable)
}

func (p *pbs) Allocation(ctx context.Context) Allocation {
	v := p.job
	if v["PBS_JOBID"] == "" {
		return Allocation{}
	}
	a := Allocation{Handle: Handle(v["PBS_JOBID"]), Queue: v["PBS_QUEUE"], Cores: number(cmp.Or(v["PBS_NUM_PPN"], v["NCPUS"])), GPUs: v.masked()}
	jobs := stanzas(p.ask(ctx, "qstat", "-f", v["PBS_JOBID"]), "Job Id:")
	if len(jobs) == 0 {
		return a
	}
	told := jobs[0].values
	if number(told["Resource_List.nodect"]) <= 1 { // else it is that of all nodes
		a.Memory = job.Megabytes(pbsMegabytes(told["Resource_List.mem"]))
	}
	left := seconds(told["Resource_List.walltime"]) - seconds(told["resources_used.walltime"])
	a.Left = time.Duration(max(0, cmp.Or(number(told["Walltime.Remaining"]), left))) * time.Second
	return a
}

func (p *pbs) Narrow(r job.Resources, gpus []string) []string {
	e := edits{of: p.job}
	cores := strconv.Itoa(max(1, r.Cores))
	e.change(cores, "NCPUS", "PBS_NP", "PBS_NUM_PPN")
	if p.job["OMP_NUM_THREADS"] == p.job["NCPUS"] { // as PBS Professional sets it
		e.change(cores, "OMP_NUM_THREADS")
	}
	e.change("1", "PBS_NUM_NODES")
	e.mask(p.job.masked(), gpus)
	return e.list
}
