// Package procs owns what can be learned of, and done to, the whole process tree
// of a task: its process group, and the descendants that have left that group. A
// tree is named by its group's ID, which is that of the task's first process.
//
// A process that has left the group and lost its parent too is out of sight.
// macOS has no /proc, so there a tree is its group alone, and nothing is measured.
package procs

import "time"

// Options say how [Watch] measures.
type Options struct {
	// Interval is a fifth of the window over which a tree is judged.
	Interval time.Duration
	// Cores is the most that the tree may ask for at once; at least 1 is assumed.
	Cores int
	// MinShare is the percentage of what it asks for that the tree must get.
	MinShare int
}
