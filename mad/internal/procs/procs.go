// Package procs owns what can be learned of, and done to, the whole process tree
// of a task: its process group, and the descendants that have left that group. A
// tree is named by its group's ID, which is that of the task's first process.
//
// A process that has left the group and lost its parent too is out of sight.
// macOS has no /proc, so there a tree is its group alone, and nothing is measured.
package procs

import "time"

// A Member is a process of a tree. IDs are reused, but not together with Born.
type Member struct {
	PID int `json:"pid"`
	// Born is when it started, in ticks since the machine did.
	Born int64 `json:"born"`
	// Name is its program's, cut to 15 bytes.
	Name string `json:"name,omitempty"`
}

// Frozen lists what [Freeze] has stopped, parents first.
type Frozen []Member

// Options say how [Watch] measures.
type Options struct {
	// Interval is a fifth of the window over which a tree is judged.
	Interval time.Duration
	// Cores is the most that the tree may ask for at once; at least 1 is assumed.
	Cores int
	// MinShare is the percentage of what it asks for that the tree must get.
	MinShare int
}
