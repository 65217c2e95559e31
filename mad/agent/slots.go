package agent

import (
	"context"
	"slices"
	"sync"

	"github.com/gridwright/gridwright/internal/job"
)

// slots hands out a machine's cores and GPUs. The daemon sends no more than
// fits, so a task waits here only for one that was killed to finish dying.
type slots struct {
	mu        sync.Mutex
	cores     int
	gpus      []string
	usedCores int
	usedGPUs  []string
	// changed, if anyone waits, is closed at the next change.
	changed chan struct{}
}

func (s *slots) resize(cores int, gpus []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cores, s.gpus = cores, gpus
	s.announce()
}

func (s *slots) announce() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// take waits until r fits, and returns the GPUs that are the task's alone.
func (s *slots) take(ctx context.Context, r job.Resources) (gpus []string, release func(), err error) {
	for ctx.Err() == nil {
		gpus, changed := s.try(r)
		if changed == nil {
			return gpus, func() { s.give(r.Cores, gpus) }, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return nil, nil, ctx.Err()
}

// try takes r, or returns a channel that tells when to try again.
func (s *slots) try(r job.Resources) (gpus []string, changed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, gpu := range s.gpus {
		if len(gpus) < r.GPUs && !slices.Contains(s.usedGPUs, gpu) {
			gpus = append(gpus, gpu)
		}
	}
	// A task sent just before the site was made smaller still runs, alone.
	if s.usedCores > 0 && s.usedCores+r.Cores > s.cores || len(gpus) < r.GPUs {
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		return nil, s.changed
	}
	s.usedCores += r.Cores
	s.usedGPUs = append(s.usedGPUs, gpus...)
	return gpus, nil
}

func (s *slots) give(cores int, gpus []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.usedCores -= cores
	s.usedGPUs = slices.DeleteFunc(s.usedGPUs, func(gpu string) bool { return slices.Contains(gpus, gpu) })
	s.announce()
}
