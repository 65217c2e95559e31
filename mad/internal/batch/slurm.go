package batch

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/shell"
)

// slurm drives one Slurm cluster through its commands.
type slurm struct {
	env     []string
	options []sbatchOption
	// omitted holds the generated directives that the site drops or overrides.
	omitted map[string]bool
	// job holds the variables that tell of the job that this process is in.
	job jobVariables
}

func newSlurm(s Settings) (System, error) {
	options, err := parseSbatchOptions(s.Options)
	if err != nil {
		return nil, err
	}
	omitted, err := omittedDirectives(s.Drop, options)
	if err != nil {
		return nil, err
	}
	env, err := slurmEnv(s.Env, options)
	if err != nil {
		return nil, err
	}
	return &slurm{env: env, options: options, omitted: omitted, job: newJobVariables(env)}, nil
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
func slurmEnv(env []string, options []sbatchOption) ([]string, error) {
	cluster, ok := optionValue(options, "clusters")
	if !ok {
		cluster = shell.Getenv(env, "SBATCH_CLUSTERS")
	}
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		if option, ok := billingVariables[name]; ok {
			_, overridden := optionValue(options, option)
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

func (s *slurm) run(ctx context.Context, program string, args ...string) (string, error) {
	return command{program: program, args: args, env: s.env}.run(ctx)
}

func (s *slurm) Owns(variable string) bool {
	switch variable {
	case cudaMask, rocrMask, openCLMask, intelMask, "TMPDIR", "HOSTNAME", "ENVIRONMENT":
		return true
	}
	return strings.HasPrefix(variable, "SLURM_") || strings.HasPrefix(variable, "SLURMD_")
}

// StartsSteps allows for the name under which a site's wrapper keeps the real srun.
func (s *slurm) StartsSteps(program string) bool { return strings.HasPrefix(program, "srun") }

func (s *slurm) SignalSteps(ctx context.Context, signal syscall.Signal) error {
	// With neither --batch nor --full, the job's script is left out.
	_, err := s.run(ctx, "scancel", "--signal="+strings.TrimPrefix(unix.SignalName(signal), "SIG"), s.job["SLURM_JOB_ID"])
	return err
}

func (s *slurm) Cancel(ctx context.Context, handles []Handle) error {
	if len(handles) == 0 {
		return nil
	}
	args := []string{"--quiet"}
	for _, h := range handles {
		args = append(args, string(h))
	}
	_, err := s.run(ctx, "scancel", args...)
	return err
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
	return entries, nil
}

// hopeless matches the reasons that blame what a job asks for. Limits for a user, an
// account or a group are left out, since they may clear as other jobs end. So is
// InvalidAccount, which a cluster with no accounting shows for jobs that then run.
var hopeless = anyOf(`^Partition(Config|TimeLimit|NodeLimit)$`, `^(BadConstraints|MaxMemPerLimit|InvalidQOS)$`,
	`^(QOS|Assoc)Max\w+Per(Job|Node)(Limit)?$`, `^QOSMin`,
	`^(QOS|Account)NotAllowed$`, `not permitted to use this partition`)

func slurmEntry(h Handle, state, reason, name string) Entry {
	e := Entry{Handle: h, Name: name, State: Over}
	fault := func(blame job.Blame, cause string) *job.Fault {
		return &job.Fault{Blame: blame, Cause: cause, Detail: fmt.Sprintf("Slurm job %s ended as %s", h, state)}
	}
	switch state {
	case "PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT":
		e.State = Waiting
		if reason != "None" {
			e.Reason, e.Hopeless = reason, hopeless.MatchString(reason)
		}
	case "COMPLETED":
	case "FAILED":
		e.Failed = true
	case "TIMEOUT":
		e.Fault = fault(job.BlameJob, job.CauseTimeLimit)
	case "OUT_OF_MEMORY":
		e.Fault = fault(job.BlameJob, job.CauseOutOfMemory)
	case "CANCELLED", "DEADLINE":
		e.Fault = fault(job.BlameLost, "cancelled at the site")
	case "PREEMPTED":
		e.Fault = fault(job.BlameLost, "preempted")
	case "NODE_FAIL", "BOOT_FAIL":
		e.Fault = fault(job.BlameLost, "node failed")
	default:
		// A state that is new to us is no evidence that the job has ended.
		e.State = Running
	}
	return e
}
