package batch

import (
	"context"

	"github.com/gridwright/gridwright/internal/job"
)

func (s *slurm) Allocation(ctx context.Context) Allocation { return Allocation{} }

func (s *slurm) Narrow(r job.Resources, gpus []string) []string { return nil }
