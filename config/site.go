package config

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// fields lists the keys of a site, in the order in which they are written.
func (s *Site) fields() []field {
	return []field{
		one("name", &s.Name, siteName),
		one("driver", &s.Driver, driverName),
		one("ssh", &s.SSH, destination).only(notLocal),
		options("ssh_options", &s.SSHOptions, "[-p, 2222]").only(overSSH),
		one("slots", &s.Slots, atLeast(0)).only(notBatch),
		many("attributes", &s.Attributes, attribute, "[SITE=home, GPUS=2]"),
		one("workdir", &s.Workdir, workdir),
		many("shared_paths", &s.SharedPaths, absolutePath, "[/home, /project]"),
		many("queues", &s.Queues, word, "[short, long]").only(batch),
		one("max_jobs", &s.MaxJobs, atLeast(0)),
		one("max_queued", &s.MaxQueued, atLeast(1)).only(batch),
		many("env", &s.Env, assignment, "[SLURM_CONF=/etc/slurm/b.conf]").only(batch),
		options("submit_options", &s.SubmitOptions, "[--account=proj42]").only(batch),
		many("drop_directives", &s.DropDirectives, word, "[mem, time]").only(batch),
		script("setup", &s.Setup),
		one("mpi_launcher", &s.MPILauncher, oneLine),
		one("poll_interval", &s.PollInterval, duration),
		one("cache_age", &s.CacheAge, duration),
	}
}

// node gives the fields that are set as a YAML mapping.
func (s Site) node() *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, f := range s.fields() {
		if f.written != nil {
			n.Content = append(n.Content, scalarNode(f.key), f.written)
		}
	}
	return n
}

func notLocal(s Site) string {
	return unless(s.Driver != Local, "does not apply to the driver local; remove it, or write driver: ssh")
}

func overSSH(s Site) string {
	return unless(s.SSH != "", "does not apply to a site with no ssh; remove it, or add ssh: user@host")
}

func batch(s Site) string {
	return unless(s.Driver.isBatch(), "does not apply to the driver "+string(s.Driver)+"; remove it, or write driver: slurm")
}

func notBatch(s Site) string {
	return unless(!s.Driver.isBatch(), "does not apply to the driver "+string(s.Driver)+"; use max_jobs to cap the site")
}

func unless(applies bool, reason string) string {
	if applies {
		return ""
	}
	return reason
}

func (d *decoder) sites(n *yaml.Node) []Site {
	if n == nil {
		return []Site{thisMachine().withDefaults()}
	}
	var sites []Site
	lines := map[string]int{}
	for _, item := range d.list(n, "sites", `"- name: cluster1" on the next line`) {
		if d.exhausted() {
			break
		}
		s := d.site(item)
		if first, ok := lines[s.Name]; ok && s.Name != "" {
			d.reportf(item, "a site called %q is already on line %d; give each its own name", s.Name, first)
		}
		lines[s.Name] = item.Line
		sites = append(sites, s)
	}
	return sites
}

func (d *decoder) site(n *yaml.Node) Site {
	var s Site
	fields := s.fields()
	var keys []string
	for _, f := range fields {
		keys = append(keys, f.key)
	}
	before := len(d.mistakes)
	entries := d.mapping(n, "a site", keys)
	for _, f := range fields {
		if e, ok := entries[f.key]; ok {
			f.read(d, e.value)
		}
	}
	uncapped := s.MaxJobs == 0 && entries["max_jobs"].value != nil
	if s = s.withDefaults(); uncapped {
		s.MaxJobs = 0
	}
	// After a misspelt key or driver, what seems missing or out of place is not.
	if len(d.mistakes) == before {
		d.checkSite(s, n, entries)
	}
	return s
}

// checkSite checks what depends on more than one key.
func (d *decoder) checkSite(s Site, n *yaml.Node, entries map[string]entry) {
	if s.Name == "" {
		d.reportf(n, "the site has no name; add one, like name: cluster1")
	}
	if s.Driver == SSH && s.SSH == "" {
		d.reportf(entries["driver"].key, "the driver ssh needs a destination; add ssh: user@host")
	}
	for _, f := range s.fields() {
		if e, ok := entries[f.key]; ok && f.restriction != nil && f.restriction(s) != "" {
			d.reportf(e.key, "%s %s", f.key, f.restriction(s))
		}
	}
	queues := s.Queues
	if !s.Driver.isBatch() {
		queues = []string{"default"}
	}
	seen := map[Attribute]bool{}
	for _, a := range s.Attributes {
		if a.Queue != "" && len(queues) > 0 && !slices.Contains(queues, a.Queue) {
			d.reportf(entries["attributes"].key, "the attribute %s is for a queue that the site does not use; %s", a, choices(a.Queue, queues))
		}
		slot := Attribute{Queue: a.Queue, Name: a.Name}
		if seen[slot] {
			d.reportf(entries["attributes"].key, "the attribute %s is given twice; keep one of them", a.Name)
		}
		seen[slot] = true
	}
}
