package agent

import (
	"context"
	"slices"
	"sync"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/chans"
)

// slots hands out a machine's cores, memory and GPUs, in the order in which they were asked
// for. A task waits here if it was sent ahead, or for one that was killed to finish
// dying.
type slots struct {
	mu        sync.Mutex
	cores     int
	gpus      []string
	usedCores int
	usedGPUs  []string
	// memory is 0 where the daemon's books alone bound it.
	memory, usedMemory job.Megabytes
	line               []*ticket
}

// A ticket is a task's place in line, and then its hold on what it needs.
type ticket struct {
	slots *slots
	need  job.Resources
	// places, if any, are the only GPUs that will do, as indexes of the site's.
	places []int
	// granted is closed once gpus names those that are the task's alone.
	granted chan struct{}
	gpus    []string
}

func (s *slots) resize(cores int, gpus []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cores, s.gpus = cores, gpus
	s.serve()
}

// ask puts a task in line. The caller must release the ticket, granted or not.
func (s *slots) ask(need job.Resources, places ...int) *ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &ticket{slots: s, need: need, places: places, granted: make(chan struct{})}
	s.line = append(s.line, t)
	s.serve()
	return t
}

func (s *slots) waiting() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.line)
}

// serve grants the tickets at the head of the line, for as long as they fit. One
// that needs more GPUs than the site has now waits for a resize, and holds up no other.
func (s *slots) serve() {
	for {
		i := slices.IndexFunc(s.line, func(t *ticket) bool { return t.need.GPUs <= len(t.candidates()) })
		if i < 0 {
			return
		}
		t := s.line[i]
		var gpus []string
		for _, gpu := range t.candidates() {
			if len(gpus) < t.need.GPUs && !slices.Contains(s.usedGPUs, gpu) {
				gpus = append(gpus, gpu)
			}
		}
		// A task sent just before the site was made smaller still runs, alone.
		full := s.usedCores+t.need.Cores > s.cores || s.memory > 0 && s.usedMemory+t.need.Memory > s.memory
		if s.usedCores > 0 && full || len(gpus) < t.need.GPUs {
			return
		}
		s.usedCores, s.usedGPUs = s.usedCores+t.need.Cores, append(s.usedGPUs, gpus...)
		s.usedMemory += t.need.Memory
		s.line, t.gpus = slices.Delete(s.line, i, i+1), gpus
		close(t.granted)
	}
}

// candidates returns the site's GPUs that the task may get.
func (t *ticket) candidates() (gpus []string) {
	if len(t.places) == 0 {
		return t.slots.gpus
	}
	for i, gpu := range t.slots.gpus {
		if slices.Contains(t.places, i) {
			gpus = append(gpus, gpu)
		}
	}
	return gpus
}

// await returns the task's GPUs once it is its turn, unless ctx ends first.
func (t *ticket) await(ctx context.Context) (gpus []string, err error) {
	select {
	case <-t.granted:
		return t.gpus, ctx.Err()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t *ticket) release() {
	s := t.slots
	s.mu.Lock()
	defer s.mu.Unlock()
	if chans.Closed(t.granted) {
		s.usedCores, s.usedMemory = s.usedCores-t.need.Cores, s.usedMemory-t.need.Memory
		s.usedGPUs = slices.DeleteFunc(s.usedGPUs, func(gpu string) bool { return slices.Contains(t.gpus, gpu) })
	} else {
		s.line = slices.DeleteFunc(s.line, func(other *ticket) bool { return other == t })
	}
	s.serve()
}
