package host

import (
	"slices"
	"strings"
)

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
	SEHostname = "SE_HOSTNAME" // the host that takes files, if it is another
	LRMSType   = "LRMS_TYPE"
	// ContainerRuntimes joins by commas those that the site has, the preferred first.
	ContainerRuntimes = "CONTAINER_RUNTIMES"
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
	// QueuePilot is 1 for the slots of pilots, and 0 for the batch queues beside them.
	QueuePilot = "QUEUE_PILOT"
)

// The attributes that grid sites publish besides.
const (
	// Software joins by commas the tags of what a host has installed, or its runtime environments.
	Software         = "SOFTWARE"
	QueueMaxCPUTime  = "QUEUE_MAXCPUTIME" // minutes
	QueueMaxJobs     = "QUEUE_MAXJOBSINQUEUE"
	QueueMaxRunning  = "QUEUE_MAXRUNNINGJOBS"
	QueueWaitingJobs = "QUEUE_WAITING_JOBS"
	QueueRunningJobs = "QUEUE_RUNNING_JOBS"
)

// The attributes of a queue that come from the daemon's own history. Times are in seconds.
const (
	LearnedWait       = "LEARNED_WAIT"
	LearnedWaitMedian = "LEARNED_WAIT_MEDIAN"
	LearnedWaitP90    = "LEARNED_WAIT_P90"
	LearnedTimeout    = "LEARNED_TIMEOUT"
	LearnedNever      = "LEARNED_NEVER" // a share, from 0 to 1
	LearnedSamples    = "LEARNED_SAMPLES"
	LearnedSpeed      = "LEARNED_SPEED"
	LearnedRate       = "LEARNED_RATE" // bytes a second
)

// Learned lists those.
var Learned = []string{LearnedWait, LearnedWaitMedian, LearnedWaitP90, LearnedTimeout, LearnedNever, LearnedSamples, LearnedSpeed, LearnedRate}

// StatusUp is the QUEUE_STATUS of a queue that starts jobs.
const StatusUp = "up"

// Starts reports whether a QUEUE_STATUS is one of the words by which drivers, directories
// and GridWay's host files say that a queue starts jobs, or say nothing.
func Starts(status string) bool {
	return slices.ContainsFunc([]string{"", StatusUp, "production", "enabled", "active", "open", "0", "NULL"},
		func(word string) bool { return strings.EqualFold(word, status) })
}
