// Package grant owns the question of what this process may use of its node: what the
// kernel holds it to, as against what the node has.
package grant

import (
	"runtime"

	"github.com/shirou/gopsutil/v4/mem"

	"github.com/gridwright/gridwright/internal/job"
)

// Limits returns the cores of this process's CPU mask, or fewer under a control group's
// quota, and the memory of the node, or less under a control group's limit.
// memory is 0 if it cannot be learned.
func Limits() (cores int, memory job.Megabytes) {
	// The runtime counts the mask that the process was started with.
	l := limits{cores: int64(runtime.NumCPU())}.within(ownGroups())
	if node, err := mem.VirtualMemory(); err == nil {
		l = l.within(limits{bytes: int64(node.Total)})
	}
	return int(l.cores), job.Megabytes(l.bytes >> 20)
}

// limits bound a process. 0 is no bound.
type limits struct{ cores, bytes int64 }

// within returns the tighter of each bound.
func (l limits) within(other limits) limits {
	return limits{cores: tighter(l.cores, other.cores), bytes: tighter(l.bytes, other.bytes)}
}

func tighter(a, b int64) int64 {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
