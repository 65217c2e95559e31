// Package host owns what is known about sites: their attributes, and the
// REQUIREMENTS and RANK expressions that read them.
package host

import "time"

// A Value is an attribute's value, either a number or a text. Values compare
// with ==.
type Value struct {
	IsText bool    `json:"is_text,omitempty"`
	Text   string  `json:"text,omitempty"`
	Number float64 `json:"number,omitempty"`
}

// Number returns a numeric value.
func Number[N ~int | ~int64 | ~uint64 | ~float64](n N) Value { return Value{Number: float64(n)} }

// Text returns a text value.
func Text(s string) Value { return Value{IsText: true, Text: s} }

// Attributes maps names, which are case-sensitive, to values.
type Attributes map[string]Value

// A Host is a site with its queues.
type Host struct {
	Name       string     `json:"name"`
	Attributes Attributes `json:"attributes"`
	Queues     []Queue    `json:"queues"`
	// RoundTrip is the time that a message takes to the site and back.
	RoundTrip time.Duration `json:"round_trip,omitempty"`
	// TakesAhead is set if the site's agent can keep jobs in line for its slots.
	TakesAhead bool `json:"takes_ahead,omitempty"`
}

// A Queue is a place at a host that takes jobs.
type Queue struct {
	Name       string     `json:"name"`
	Attributes Attributes `json:"attributes"`
}

// The attributes of a host that Gridwright fills in itself.
const (
	Hostname   = "HOSTNAME"
	Arch       = "ARCH"
	OSName     = "OS_NAME"
	OSVersion  = "OS_VERSION"
	CPUModel   = "CPU_MODEL"
	CPUMHz     = "CPU_MHZ"
	CPUFree    = "CPU_FREE" // 100 for each idle CPU
	CPUSMP     = "CPU_SMP"
	Load       = "LOAD"
	NodeCount  = "NODECOUNT" // cores, as in GridWay
	SizeMemMB  = "SIZE_MEM_MB"
	FreeMemMB  = "FREE_MEM_MB"
	SizeDiskMB = "SIZE_DISK_MB"
	FreeDiskMB = "FREE_DISK_MB"
	GPUs       = "GPUS"
	GPUModel   = "GPU_MODEL"
	ForkName   = "FORK_NAME"
	LRMSName   = "LRMS_NAME"
	LRMSType   = "LRMS_TYPE"
)

// The attributes of a queue that Gridwright fills in itself. A limit that is 0
// or absent does not limit; GPUs that are absent are not there.
const (
	QueueName          = "QUEUE_NAME"
	QueueStatus        = "QUEUE_STATUS" // StatusUp, or the batch system's word
	QueueDispatchType  = "QUEUE_DISPATCHTYPE"
	QueueNodeCount     = "QUEUE_NODECOUNT"     // cores
	QueueFreeNodeCount = "QUEUE_FREENODECOUNT" // idle cores
	QueueMaxTime       = "QUEUE_MAXTIME"       // minutes
	QueueFeatures      = "QUEUE_FEATURES"      // those of its nodes, joined by commas
	// The most that one node of the queue has.
	QueueNodeCores = "QUEUE_NODE_CORES"
	QueueNodeMemMB = "QUEUE_NODE_MEM_MB"
	QueueNodeGPUs  = "QUEUE_NODE_GPUS"
)

// StatusUp is the QUEUE_STATUS of a queue that starts jobs.
const StatusUp = "up"
