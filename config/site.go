package config

import (
	"cmp"
	"time"
)

// A Site is a place that runs jobs.
type Site struct {
	Name   string
	Driver Driver
	// SSH is the destination for ssh, or empty for this machine.
	SSH        string
	SSHOptions []string
	// ManualLogin is set if ssh may be used only through a login that the user has opened.
	ManualLogin bool
	// Endpoint is the address of a computing element. With ARC and GRAM it is empty for the
	// one that a source publishes, or else the site's name.
	Endpoint string
	// GridFTP is the URL of the directory for the jobs of the driver GRAM. It is empty for the
	// user's home, at SE_HOSTNAME or else at the gatekeeper's host.
	GridFTP string
	// Execution and Transfer are the MADs of the driver External. JobFormat is the
	// language in which the first is told of a job: rsl, rsl2, and so on.
	Execution, Transfer MAD
	JobFormat           string
	// Slots is the cores to hand out at a site with no batch system; 0 is all.
	Slots int
	// Attributes override what the site reports.
	Attributes []Attribute
	// Workdir is absolute, starts with ~/, or is empty for the default.
	Workdir string
	// SharedPaths are clean, absolute paths that are the same here and there.
	SharedPaths []string
	// Queues are the batch queues to use; none means all.
	Queues []string
	// Priority runs from 0, which excludes the site, to [MaxSitePriority]. See
	// also [ExplicitZero].
	Priority int
	// MaxJobs is the most jobs at the site at once; 0 is no cap.
	MaxJobs int
	// MaxQueued is the most of our jobs waiting in the batch system.
	MaxQueued int
	// Env holds NAME=value for the batch commands.
	Env            []string
	SubmitOptions  []string
	DropDirectives []string
	// FileTransfer is set if HTCondor carries files to nodes that share none with its access point.
	FileTransfer bool
	// Reservation names the reservation, or the container job, in which all jobs run.
	Reservation string
	// Setup is a bash script whose environment reaches every job.
	Setup string
	// MPILauncher is a command, to be split on blanks, that starts ${NP} ranks.
	MPILauncher string
	// PollInterval is the time between routine questions to the batch system,
	// and between reports of load.
	PollInterval time.Duration
	// HoldTimeout is how long a job may stay in a held or error state of the batch system.
	HoldTimeout time.Duration
	// CacheAge is how long an unused input stays in the site's cache.
	CacheAge time.Duration
	// Pilots is nil for a site that asks for none. Copies of the site share it.
	Pilots *Pilots
}

// MaxSitePriority is the highest priority of a site.
const MaxSitePriority = 99

// An Attribute is one that the configuration gives a site or one of its queues.
type Attribute struct {
	// Queue is empty for an attribute of the whole site.
	Queue string
	Name  string
	// Value is as it was typed, with any double quotes.
	Value string
}

// String gives NAME=value or NAME[queue]=value.
func (a Attribute) String() string {
	if a.Queue == "" {
		return a.Name + "=" + a.Value
	}
	return a.Name + "[" + a.Queue + "]=" + a.Value
}

// CarriesFiles reports whether the site's jobs run where its agent's files cannot be seen.
func (s Site) CarriesFiles() bool { return s.Driver == External || s.FileTransfer || s.onGrid() }

// TakesPilots reports whether the site could be sent pilots.
func (s Site) TakesPilots() bool { return s.takesPilots() == "" }

// onGrid reports whether the site is a computing element, which takes a grid credential.
func (s Site) onGrid() bool {
	return s.Driver.isMiddleware() || s.Driver == HTCondor && s.Endpoint != ""
}

// thisMachine is the one site of a configuration that lists none.
func thisMachine() Site { return Site{Name: "local", Driver: Local} }

// driver returns the site's driver, or the one that its other fields imply.
func (s Site) driver() Driver {
	if s.SSH != "" {
		return cmp.Or(s.Driver, SSH)
	}
	return cmp.Or(s.Driver, Local)
}

// withDefaults fills in the fields that are zero.
func (s Site) withDefaults() Site {
	s.Driver = s.driver()
	s.Priority = cmp.Or(s.Priority, 1)
	s.MPILauncher = cmp.Or(s.MPILauncher, "mpirun -np ${NP}")
	s.PollInterval = cmp.Or(s.PollInterval, 10*time.Second)
	s.CacheAge = cmp.Or(s.CacheAge, 24*time.Hour)
	if s.Driver == HTCondor && s.Endpoint != "" {
		s.FileTransfer = true
	}
	if s.Driver.submits() {
		s.MaxJobs = cmp.Or(s.MaxJobs, 200)
		s.HoldTimeout = cmp.Or(s.HoldTimeout, 10*time.Minute)
	}
	if s.Driver.hasQueues() {
		s.MaxQueued = cmp.Or(s.MaxQueued, 10)
	}
	if s.Driver == External {
		s.JobFormat = cmp.Or(s.JobFormat, "rsl")
	}
	return s
}
