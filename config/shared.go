package config

import "go.yaml.in/yaml/v3"

// Shared holds the settings that only a shared daemon reads.
type Shared struct {
	// AdminGroup names the Unix group whose members control all jobs, as root does.
	AdminGroup string
	// AllowRoot lets root submit jobs.
	AllowRoot bool
}

func (d *decoder) shared(n *yaml.Node) (s Shared) {
	d.record(n, "shared", []field{one("admin_group", &s.AdminGroup, groupName), one("allow_root", &s.AllowRoot, boolean)})
	return s
}
