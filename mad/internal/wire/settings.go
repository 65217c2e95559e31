package wire

import (
	"time"

	"github.com/gridwright/gridwright/internal/host"
)

// Settings tell an agent what kind of site it serves.
type Settings struct {
	Site string `json:"site"`
	// Batch names the batch system. Without one the agent runs tasks itself, on
	// Slots cores, or on all if that is 0.
	Batch string `json:"batch,omitempty"`
	Slots int    `json:"slots,omitempty"`
	// Queues, if any, are the only ones to use.
	Queues         []string `json:"queues,omitempty"`
	SubmitOptions  []string `json:"submit_options,omitempty"`
	DropDirectives []string `json:"drop_directives,omitempty"`
	Reservation    string   `json:"reservation,omitempty"`
	// ToolPath is searched before the login's PATH, and ToolEnv is set, for the
	// commands that the agent runs on its own account. Jobs get neither.
	ToolPath string   `json:"tool_path,omitempty"`
	ToolEnv  []string `json:"tool_env,omitempty"`

	// FileTransfer is set if the batch system carries files to nodes that cannot see the agent's.
	FileTransfer bool `json:"file_transfer,omitempty"`
	// Endpoint is set for a computing element, and only then: Batch is "arc", "gram" or
	// "htcondor". It is as the user has typed it, or as a source has published it.
	Endpoint string `json:"endpoint,omitempty"`
	// GridFTP is the URL of the directory for a gatekeeper's jobs, if the site names one.
	GridFTP string `json:"gridftp,omitempty"`
	// Discovered is set if only a source vouches for the Endpoint, and no site or rule's hosts.
	Discovered bool `json:"discovered,omitempty"`
	// External is set if Batch is "external". Its Builds also serves computing elements.
	External External `json:"external,omitzero"`

	Pilots PilotSettings `json:"pilots,omitzero"`

	Overrides    []Override    `json:"overrides,omitempty"`
	Setup        string        `json:"setup,omitempty"`
	MPILauncher  string        `json:"mpi_launcher"`
	PollInterval time.Duration `json:"poll_interval"`
	CacheAge     time.Duration `json:"cache_age"`
	// HoldTimeout is how long a job may stay held by the batch system, or 0 for ever.
	HoldTimeout time.Duration `json:"hold_timeout,omitempty"`
	// MonitorInterval is the span over which a job's share of the CPU is sampled.
	MonitorInterval time.Duration `json:"monitor_interval,omitempty"`
}

// Remote reports whether the site shares no files with its agent.
func (s Settings) Remote() bool { return s.ByRemote() || s.FileTransfer }

// The values of Batch that name no batch system, but a way to one.
const (
	ByMADs = "external"
	ByARC  = "arc"
	ByGRAM = "gram"
)

// ByRemote reports whether the site's agent is on this machine, and uses no batch commands.
func (s Settings) ByRemote() bool { return s.Batch == ByMADs || s.Batch == ByARC || s.Batch == ByGRAM }

// External names the programs, GridWay's MADs, by which jobs reach a host that shares
// no files with the agent. What is known of that host is in the settings' Overrides.
type External struct {
	Execution MAD    `json:"execution"`
	Transfer  MAD    `json:"transfer"`
	Format    string `json:"format"`
	// Builds is the directory of the programs for other kinds of machine.
	Builds string `json:"builds,omitempty"`
	// Timeout, if set, replaces the time that a MAD has for an answer.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// A MAD is a program, and its one argument.
type MAD struct {
	Program string `json:"program"`
	Args    string `json:"args,omitempty"`
}

// An Override sets an attribute of the host, or of one queue.
type Override struct {
	Queue string     `json:"queue,omitempty"`
	Name  string     `json:"name"`
	Value host.Value `json:"value"`
}
