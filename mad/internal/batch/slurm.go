package batch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/mad/internal/shell"
)

var slurmKind = kind{
	name:     "slurm",
	open:     newSlurm,
	present:  func(_ context.Context, t tools) bool { return t.has("sbatch", "squeue", "sinfo") },
	inJob:    []string{"SLURM_JOB_ID"},
	locators: []string{"SLURM_CONF"},
	detours:  []string{"SLURM_CLUSTERS", "SBATCH_CLUSTERS"},
	reserves: true,
}

// slurm drives one Slurm cluster through its commands.
type slurm struct {
	tools
	site choices
}

func newSlurm(s Settings) (System, error) {
	if s.Reservation != "" {
		s.Options = append(slices.Clip(s.Options), "--reservation="+s.Reservation)
	}
	site, err := sbatchSyntax.read(s)
	if err != nil {
		return nil, err
	}
	env, err := slurmEnv(s.Env, site)
	if err != nil {
		return nil, err
	}
	return &slurm{tools: newTools(env), site: site}, nil
}

// billingVariables say who pays for a job, and centres tell their users to set
// them. Each is given with the option that it stands for.
var billingVariables = map[string]string{
	"SBATCH_ACCOUNT":     "account",
	"SBATCH_QOS":         "qos",
	"SBATCH_RESERVATION": "reservation",
	"SBATCH_WCKEY":       "wckey",
}

// slurmEnv returns env without the user's defaults for Slurm's commands, which
// would override a script's directives or hide jobs, and with the cluster that
// sbatch is told to use, so that the other commands ask the same one.
func slurmEnv(env []string, site choices) ([]string, error) {
	cluster, ok := site.value("clusters")
	if !ok {
		cluster = shell.Getenv(env, "SBATCH_CLUSTERS")
	}
	env = shell.WithoutFunc(env, func(name string) bool {
		if option, ok := billingVariables[name]; ok {
			_, overridden := site.value(option)
			return overridden
		}
		program, _, _ := strings.Cut(name, "_")
		return slices.Contains([]string{"SBATCH", "SQUEUE", "SINFO", "SCANCEL", "SCONTROL"}, program)
	})
	if cluster != "" {
		env = append(env, "SLURM_CLUSTERS="+cluster)
	}
	// Job IDs are unique only within a cluster.
	if cluster = shell.Getenv(env, "SLURM_CLUSTERS"); cluster == "all" || strings.Contains(cluster, ",") {
		return nil, fmt.Errorf("%q names several Slurm clusters; add a site for each, with --clusters=NAME in its submit_options", cluster)
	}
	return env, nil
}

func (s *slurm) Owns(variable string) bool {
	return ofAnyJob(variable) || strings.HasPrefix(variable, "SLURM_") || strings.HasPrefix(variable, "SLURMD_")
}

// StartsSteps allows for the name under which a site's wrapper keeps the real srun.
func (s *slurm) StartsSteps(program string) bool { return strings.HasPrefix(program, "srun") }

func (s *slurm) SignalSteps(ctx context.Context, signal syscall.Signal) error {
	// With neither --batch nor --full, the job's script is left out.
	_, err := s.run(ctx, "scancel", "--signal="+strings.TrimPrefix(unix.SignalName(signal), "SIG"), s.job["SLURM_JOB_ID"])
	return err
}

func (s *slurm) Cancel(ctx context.Context, handles []Handle) error {
	return s.cancel(ctx, handles, nil, "scancel", "--quiet")
}

func (s *slurm) List(ctx context.Context) ([]Entry, error) {
	out, err := s.run(ctx, "squeue", "--all", "--states=all", "--user="+strconv.Itoa(os.Getuid()), "--format=%i|%T|%r|%j")
	if err != nil {
		return nil, err
	}
	return parseSqueue(out)
}

// parseSqueue insists on the header. Without it, output in some other layout
// would read as a list with no jobs, and all of them would seem to be gone.
func parseSqueue(out string) ([]Entry, error) {
	table := rows(out, 4)
	if !slices.ContainsFunc(table, func(row []string) bool { return row[0] == "JOBID" && row[1] == "STATE" }) {
		return nil, fmt.Errorf("squeue did not print the columns that were asked for: %q", shell.LastWords(out))
	}
	var entries []Entry
	for _, row := range table {
		// Arrays and heterogeneous jobs, whose IDs are not numbers, are never ours.
		if _, err := strconv.ParseUint(row[0], 10, 64); err == nil {
			entries = append(entries, slurmEntry(Handle(row[0]), row[1], row[2], row[3]))
		}
	}
	for _, m := range squeueStump.FindAllStringSubmatch(out, -1) {
		entries = append(entries, Entry{Handle: Handle(m[1]), State: Running})
	}
	return entries, nil
}

// squeueStump matches a row that is cut short. Its job is still there.
var squeueStump = lazily(`(?m)^(\d+)\|[^|\n]*(\|[^|\n]*)?$`)

// hopeless matches the reasons that blame what a job asks for. Limits for a user, an
// account or a group are left out, since they may clear as other jobs end. So is
// InvalidAccount, which a cluster with no accounting shows for jobs that then run.
var hopeless = anyOf(`^Partition(Config|TimeLimit|NodeLimit)$`, `^(BadConstraints|MaxMemPerLimit|InvalidQOS)$`,
	`^(QOS|Assoc)Max\w+Per(Job|Node)(Limit)?$`, `^QOSMin`,
	`^(QOS|Account)NotAllowed$`, `not permitted to use this partition`)

// slurmHeld matches the states and reasons of a job that waits for somebody to release it.
var slurmHeld = anyOf(`_HOLD `, `^SPECIAL_EXIT`, `JobHeld`, `JobHold`, ` held`)

func slurmEntry(h Handle, state, reason, name string) Entry {
	e := Entry{Handle: h, Name: name, State: Over}
	switch state {
	case "PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT":
		e.State = Waiting
		if reason != "None" {
			e.Reason, e.Hopeless = reason, hopeless.MatchString(reason)
		}
		if e.Held = slurmHeld.MatchString(state + " " + reason); e.Held {
			e.Reason = cmp.Or(e.Reason, state)
		}
	case "COMPLETED":
	case "FAILED":
		e.Failed = true
	case "TIMEOUT":
		e.end("Slurm", state, outOfTime)
	case "OUT_OF_MEMORY":
		e.end("Slurm", state, outOfMemory)
	case "CANCELLED", "DEADLINE":
		e.end("Slurm", state, cancelled)
	case "PREEMPTED":
		e.end("Slurm", state, preempted)
	case "NODE_FAIL", "BOOT_FAIL":
		e.end("Slurm", state, nodeFailed)
	default:
		// A state that is new to us is no evidence that the job has ended.
		e.State = Running
	}
	return e
}
