package batch

import "fmt"

// New returns the batch system of the given kind. It runs nothing, and fails
// only on settings that cannot work.
func New(kind string, s Settings) (System, error) {
	if kind == "slurm" {
		return newSlurm(s)
	}
	return nil, fmt.Errorf("unknown batch system %q; the only one is slurm", kind)
}

// Around returns the batch system whose job has the environment env, or nil.
func Around(env []string) System { return slurmAround(env) }
