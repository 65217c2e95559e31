package batch

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
)

// unasked are set by options that no job of ours has, or only in a step. A program that
// found a step's would wait for its other processes.
var unasked = []string{
	"SLURM_GPUS", "SLURM_GPUS_PER_NODE", "SLURM_GPUS_PER_SOCKET", "SLURM_GPUS_PER_TASK", "SLURM_CPUS_PER_GPU",
	"SLURM_MEM_PER_GPU", "SLURM_NTASKS_PER_NODE", "SLURM_NTASKS_PER_GPU",
	"SLURM_STEP_ID", "SLURM_STEPID", "SLURM_STEP_NODELIST", "SLURM_STEP_NUM_NODES", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE",
	// Its form changes with the release, and srun refuses one at odds with SLURM_CPUS_PER_TASK.
	"SLURM_TRES_PER_TASK",
}

// noDevice is a mask that hides every GPU. To some runtimes an empty one hides none.
const noDevice = "-1"

func (s *slurm) Narrow(r job.Resources, gpus []string) []string {
	e := edits{of: s.job}
	cores := strconv.Itoa(max(1, r.Cores))
	e.set(cores, "SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "SLURM_JOB_CPUS_PER_NODE")
	e.change(cores, "SRUN_CPUS_PER_TASK")
	e.change("1", "SLURM_NTASKS", "SLURM_NPROCS", "SLURM_TASKS_PER_NODE", "SLURM_NNODES", "SLURM_JOB_NUM_NODES")
	e.change("0", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID", "SLURM_GTIDS")
	e.change(s.job["SLURMD_NODENAME"], "SLURM_JOB_NODELIST", "SLURM_NODELIST")
	e.unset(unasked...)

	if r.Memory > 0 {
		e.set(strconv.FormatInt(int64(r.Memory), 10), "SLURM_MEM_PER_NODE")
		e.unset("SLURM_MEM_PER_CPU")
	} else {
		e.unset("SLURM_MEM_PER_NODE")
	}

	all := s.job.gpus()
	if numbers := matching(s.job.realGPUs(), all, gpus); numbers != "" {
		e.set(numbers, "SLURM_JOB_GPUS")
		e.change(numbers, "SLURM_STEP_GPUS")
	} else {
		e.unset("SLURM_JOB_GPUS", "SLURM_STEP_GPUS")
	}
	if len(gpus) > 0 {
		e.set(strconv.Itoa(len(gpus)), "SLURM_GPUS_ON_NODE")
	} else {
		e.unset("SLURM_GPUS_ON_NODE")
	}
	e.mask(all, gpus)
	return e.list
}

// mask hides all GPUs but the chosen. On AMD's, the masks of CUDA and OpenCL count among
// those that ROCR's lets through, so only one of the two levels may choose.
func (e *edits) mask(all, chosen []string) {
	masks := otherMasks
	switch {
	case len(chosen) == 0 || e.of[rocrMask] == "":
	case e.of[cudaMask] == "": // the site says that they are AMD's
		places := make([]string, len(chosen))
		for i := range places {
			places[i] = strconv.Itoa(i)
		}
		e.set(strings.Join(places, ","), cudaMask)
		e.change(strings.Join(places, ","), openCLMask)
		masks = []string{rocrMask}
	default: // they may be NVIDIA's, so CUDA's must choose
		masks = []string{intelMask, openCLMask}
	}
	for _, mask := range masks {
		e.change(cmp.Or(matching(e.of.list(mask), all, chosen), noDevice), mask)
	}
}

// matching lists the names that stand where the chosen stand in all. It gives none if
// the two are not lists of the same things.
func matching(names, all, chosen []string) string {
	if len(names) != len(all) {
		return ""
	}
	var found []string
	for _, c := range chosen {
		if i := slices.Index(all, c); i >= 0 {
			found = append(found, names[i])
		}
	}
	return strings.Join(found, ",")
}

// edits list differences from a job's variables, in the form that Narrow returns.
type edits struct {
	of   jobVariables
	list []string
}

func (e *edits) set(value string, names ...string) {
	for _, name := range names {
		if e.of[name] != value {
			e.list = append(e.list, name+"="+value)
		}
	}
}

// change sets those of the variables that the job has.
func (e *edits) change(value string, names ...string) {
	for _, name := range names {
		if _, ok := e.of[name]; ok {
			e.set(value, name)
		}
	}
}

func (e *edits) unset(names ...string) {
	for _, name := range names {
		if _, ok := e.of[name]; ok {
			e.list = append(e.list, name)
		}
	}
}
