package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// fields lists the keys of a site, in the order in which they are written.
func (s *Site) fields() []field {
	return append([]field{one("name", &s.Name, nameOf("site"))}, s.settings(destination)...)
}

// settings lists the keys that a site and a rule have in common.
func (s *Site) settings(ssh parser[string]) []field {
	return []field{
		one("driver", &s.Driver, oneOf("driver", slices.Concat([]Driver{Local, SSH}, batchDrivers, []Driver{ARC, GRAM, Grid, External})...)),
		one("ssh", &s.SSH, ssh).only(s.takesSSH),
		options("ssh_options", &s.SSHOptions, "[-p, 2222]").only(s.overSSH),
		one("manual_login", &s.ManualLogin, boolean).only(s.overSSH),
		one("endpoint", &s.Endpoint, endpoint).only(s.takesEndpoint),
		one("gridftp", &s.GridFTP, gridFTP).only(s.gram),
		one("execution_mad", &s.Execution.Program, program).only(s.external),
		one("execution_args", &s.Execution.Args, anyText).only(s.external),
		one("transfer_mad", &s.Transfer.Program, program).only(s.external),
		one("transfer_args", &s.Transfer.Args, anyText).only(s.external),
		one("job_format", &s.JobFormat, oneOf("job format", "rsl", "rsl2", "xrsl", "jdl", "jsdl")).only(s.external),
		one("slots", &s.Slots, atLeast(0)).only(s.takesSlots),
		many("attributes", &s.Attributes, attribute, "[SITE=home, GPUS=2]"),
		one("workdir", &s.Workdir, workdir),
		many("shared_paths", &s.SharedPaths, absolutePath, "[/home, /project]").only(s.sharesFiles),
		many("queues", &s.Queues, word, "[short, long]").only(s.queued),
		zeroable("priority", &s.Priority, between(0, MaxSitePriority)),
		zeroable("max_jobs", &s.MaxJobs, atLeast(0)),
		one("max_queued", &s.MaxQueued, atLeast(1)).only(s.queued),
		many("env", &s.Env, assignment, "[SLURM_CONF=/etc/slurm/b.conf]").only(s.queued),
		s.submitOptions().only(s.takesDirectives),
		many("drop_directives", &s.DropDirectives, word, "[mem, time]").only(s.takesDirectives),
		one("reservation", &s.Reservation, nameOf("reservation")).only(s.batch),
		one("file_transfer", &s.FileTransfer, boolean).only(s.htcondor),
		script("setup", &s.Setup),
		one("mpi_launcher", &s.MPILauncher, oneLine),
		one("poll_interval", &s.PollInterval, duration),
		one("hold_timeout", &s.HoldTimeout, duration).only(s.submits),
		one("cache_age", &s.CacheAge, duration),
		pilotSection("pilots", &s.Pilots).only(s.takesPilots),
	}
}

// submitOptions is read after the driver. HTCondor's are commands and the middleware's are
// relations of RSL, and neither have dashes.
func (s *Site) submitOptions() field {
	const key = "submit_options"
	f := options(key, &s.SubmitOptions, "[--account=proj42]")
	readFlags := f.read
	f.read = func(d *decoder, n *yaml.Node) {
		switch {
		case s.Driver == HTCondor:
			many(key, &s.SubmitOptions, submitCommand, "[accounting_group = physics]").read(d, n)
		case s.Driver.isMiddleware():
			many(key, &s.SubmitOptions, submitCommand, "[project = physics]").read(d, n)
		default:
			readFlags(d, n)
		}
	}
	return f
}

func submitCommand(text string) (string, error) {
	if !strings.Contains(text, "=") || strings.HasPrefix(text, "-") {
		return "", fmt.Errorf("%q is not a submit command; write name = value, in quotes if it has a comma", text)
	}
	return oneLine(text)
}

func (s *Site) takesSSH() string {
	if s.SSH != "" && s.onGrid() {
		return "does not apply to a computing element, which is reached from this machine; remove it"
	}
	return s.forDriver(s.SSH == "" || s.Driver != Local && s.Driver != External, "remove it, or write driver: ssh")
}

// schemes has those that an endpoint may begin with, the usual one first.
var schemes = map[Driver][]string{ARC: {"https"}, GRAM: {"https", "httpg", "gram"}, HTCondor: {"condor", "htcondor"}}

func (s *Site) takesEndpoint() string {
	known := schemes[s.Driver]
	if scheme, _, isURL := strings.Cut(s.Endpoint, "://"); isURL && known != nil && !slices.Contains(known, strings.ToLower(scheme)) {
		return fmt.Sprintf("cannot begin with %s:// for the driver %s; write %s://, or only the host and port", scheme, s.Driver, known[0])
	}
	return unless(s.onGrid() && s.Driver != Grid, "is the address of a computing element; remove it, or write driver: arc, gram or htcondor")
}

func (s *Site) gram() string {
	return s.forDriver(s.Driver == GRAM, "remove it, or write driver: gram")
}

func (s *Site) overSSH() string {
	if s.Driver == External || s.Driver.isMiddleware() {
		return s.forDriver(false, "remove it")
	}
	return unless(s.SSH != "", "does not apply to a site with no ssh; remove it, or add ssh: user@host")
}

func (s *Site) external() string {
	return s.forDriver(s.Driver == External, "remove it, or write driver: external")
}

func (s *Site) htcondor() string {
	return s.forDriver(s.Driver == HTCondor, "remove it, or write driver: htcondor")
}

func (s *Site) sharesFiles() string {
	if s.onGrid() {
		return "needs shared files, which a computing element does not have; remove it"
	}
	return unless(!s.FileTransfer || s.Driver != HTCondor, "needs nodes that share files with the access point; remove it, or remove file_transfer")
}

func (s *Site) takesPilots() string { return cmp.Or(s.sharesFiles(), s.batch()) }

func (s *Site) queued() string {
	return s.forDriver(s.Driver.hasQueues(), "remove it, or write driver: slurm")
}

func (s *Site) batch() string {
	return s.forDriver(s.Driver.isBatch(), "remove it, or write driver: slurm")
}

func (s *Site) submits() string {
	return s.forDriver(s.Driver.submits(), "remove it, or write driver: slurm")
}

func (s *Site) takesDirectives() string {
	return cmp.Or(s.submits(), s.forDriver(s.Driver != Grid, "write a rule for each interface, with its driver"))
}

func (s *Site) takesSlots() string {
	return s.forDriver(!s.Driver.submits(), "use max_jobs to cap the site")
}

func (s *Site) forDriver(applies bool, fix string) string {
	return unless(applies, "does not apply to the driver "+string(s.Driver)+"; "+fix)
}

func (d *decoder) sites(n *yaml.Node) []Site {
	if n == nil {
		return []Site{thisMachine().withDefaults()}
	}
	var sites []Site
	lines := map[string]int{}
	for item := range d.items(n, "sites", "name: cluster1") {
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
	entries, ok := d.record(n, "a site", s.fields())
	if !ok {
		return s
	}
	if s.Name == "" {
		d.reportf(n, "the site has no name; add one, like name: cluster1")
	}
	if s.Driver == Grid {
		d.reportf(entries["driver"].key, "the driver grid is for rules, whose hosts publish their interfaces; write arc, gram or htcondor")
	}
	for _, address := range [][2]string{{"ssh", s.SSH}, {"endpoint", s.Endpoint}, {"gridftp", s.GridFTP}} {
		if key := address[0]; strings.Contains(address[1], hostVariable) {
			d.reportf(entries[key].key, "%s: only a rule replaces %s; write the host's name", key, hostVariable)
		}
	}
	return d.settle(s, entries)
}

// settle fills in the defaults of a site or rule, and checks what depends on more than
// one key.
func (d *decoder) settle(s Site, entries map[string]entry) Site {
	given := s
	s = s.withDefaults()
	// For these two, zero is a choice.
	if entries["max_jobs"].value != nil {
		s.MaxJobs = given.MaxJobs
	}
	if entries["priority"].value != nil {
		s.Priority = given.Priority
	}
	switch driver := entries["driver"].key; {
	case s.Driver == SSH && s.SSH == "":
		d.reportf(driver, "the driver ssh needs a destination; add ssh: user@host")
	case s.Driver == External && (s.Execution.Program == "" || s.Transfer.Program == ""):
		d.reportf(driver, "the driver external needs two programs; give both execution_mad and transfer_mad")
	}
	d.restrict(s.fields(), entries)
	d.checkAttributes(s, entries)
	d.checkPilots(s, entries)
	return s
}

func (d *decoder) checkAttributes(s Site, entries map[string]entry) {
	queues := s.Queues
	if !s.Driver.hasQueues() {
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
