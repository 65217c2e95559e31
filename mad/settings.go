package mad

import (
	"os"

	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A Site says how to reach a site, and what its agent is to make of it.
type Site struct {
	// SSH is the destination for ssh. Without one, the site is this machine.
	SSH        string   `json:"ssh,omitempty"`
	SSHOptions []string `json:"ssh_options,omitempty"`
	// ManualLogin is set if ssh may be used only through a login that the user has opened.
	ManualLogin bool `json:"manual_login,omitempty"`
	// Workdir is absolute, starts with ~/, or is empty for the default.
	Workdir string `json:"workdir,omitempty"`
	// OnDemand is set if the site is to be left alone until a job is sent to it.
	OnDemand bool `json:"on_demand,omitempty"`
	Settings
}

type (
	// Settings are the part of a [Site] that its agent gets.
	Settings = wire.Settings
	// PilotSettings are those that bear on pilots.
	PilotSettings = wire.PilotSettings
	// An Override is an attribute that the configuration sets.
	Override = wire.Override
	// External names the MADs of a site that GridWay's drivers reach.
	External = wire.External
	// A MAD is one of those.
	MAD = wire.MAD
)

// WithShell has the agent of a site on this machine find the batch commands, the cluster
// and the GPUs that the user's own shell would.
func (c Site) WithShell() Site {
	if c.Batch == "" || c.ByRemote() {
		return c.withShell([]string{"CUDA_VISIBLE_DEVICES"})
	}
	return c.withShell(batch.Locators(c.Batch))
}

func (c Site) withShell(variables []string) Site {
	if c.SSH != "" {
		return c
	}
	var env []string
	for _, name := range variables {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	c.ToolPath, c.ToolEnv = os.Getenv("PATH"), append(env, c.ToolEnv...)
	return c
}

// RemoteWorkdir is the work directory of a site behind SSH that names none.
const RemoteWorkdir = "~/.gridwright"
