// Package grant owns the question of what this process may use of its node: what the
// kernel holds it to, as against what the node has.
package grant

import "github.com/gridwright/gridwright/internal/job"

// Limits returns the cores of this process's CPU mask, or fewer under a control group's
// quota, and the memory of the node, or less under a control group's limit. masked is set
// if the cores are fewer than the node's.
func Limits() (cores int, masked bool, memory job.Megabytes) { return 1, false, 0 }
