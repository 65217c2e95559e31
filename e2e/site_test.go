package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/internal/words"
)

// A site is an entry of config.yaml, with the servers behind it.
type site struct {
	Name           string   `yaml:"name"`
	Driver         string   `yaml:"driver"`
	SSH            string   `yaml:"ssh,omitempty"`
	SSHOptions     []string `yaml:"ssh_options,omitempty"`
	ManualLogin    bool     `yaml:"manual_login,omitempty"`
	Endpoint       string   `yaml:"endpoint,omitempty"`
	Slots          int      `yaml:"slots,omitempty"`
	Attributes     []string `yaml:"attributes,omitempty"`
	Workdir        string   `yaml:"workdir"`
	SharedPaths    []string `yaml:"shared_paths,omitempty"`
	MaxJobs        int      `yaml:"max_jobs,omitempty"`
	MaxQueued      int      `yaml:"max_queued,omitempty"`
	Env            []string `yaml:"env,omitempty"`
	SubmitOptions  []string `yaml:"submit_options,omitempty"`
	DropDirectives []string `yaml:"drop_directives,omitempty"`
	Setup          string   `yaml:"setup"`
	MPILauncher    string   `yaml:"mpi_launcher,omitempty"`
	PollInterval   string   `yaml:"poll_interval,omitempty"`
	HoldTimeout    string   `yaml:"hold_timeout,omitempty"`
	Pilots         *pilots  `yaml:"pilots,omitempty"`

	// unhurried keeps the default poll_interval, which tests cannot wait for.
	unhurried bool

	login   *testbed.SSHHost
	cluster *testbed.Cluster
}

func localSite(name string, slots int) *site {
	return &site{Name: name, Driver: "local", Slots: slots}
}

func sshSite(t *testing.T, name string, slots int) *site {
	t.Helper()
	return (&site{Name: name, Driver: "ssh", Slots: slots}).behindSSH(t)
}

func slurmSite(t testing.TB, name string, conf ...string) *site {
	t.Helper()
	cluster := testbed.Slurm(t, name, conf...)
	return &site{Name: name, Driver: "slurm", Env: cluster.Env, cluster: cluster}
}

// stuckSite is a cluster whose schedulers are off. Its partition is up and its
// cores are idle, and it starts nothing.
func stuckSite(t testing.TB, name string) *site {
	t.Helper()
	return slurmSite(t, name, "SchedulerParameters=defer,sched_interval=-1,bf_interval=-1")
}

// ranked gives the sites a SPEED, the highest to the first.
func ranked(sites ...*site) []*site {
	for i, s := range sites {
		s.Attributes = append(s.Attributes, fmt.Sprint("SPEED=", len(sites)-i))
	}
	return sites
}

func (s *site) behindSSH(t *testing.T) *site {
	t.Helper()
	s.login = testbed.SSH(t)
	s.SSH, s.SSHOptions = s.login.Destination, s.login.Options
	return s
}

// wrap puts lines of sh in front of a batch command, as centres do. They have the
// real one in a variable of its name.
func (s *site) wrap(t *testing.T, program, lines string) {
	t.Helper()
	path, err := exec.LookPath(program)
	must(t, err)
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\n%[1]s=%[2]s\n%[3]s\nexec %[2]s \"$@\"\n", program, words.Quote(path), lines)
	must(t, os.WriteFile(filepath.Join(dir, program), []byte(script), 0o700))
	s.Setup += "\nPATH=" + words.Quote(dir) + ":$PATH"
}

// Each cluster costs seconds, and the one behind ssh runs all of the other's code.
var allKinds = flag.Bool("kinds.all", false, "run the tests of every kind of site on Slurm with no ssh too")

// onEveryKind runs a test for each way of reaching and running jobs, with a site
// of at least four slots.
func onEveryKind(t *testing.T, test func(t *testing.T, s *site)) {
	t.Helper()
	t.Parallel()
	for kind, start := range map[string]func(*testing.T) *site{
		"local":          func(*testing.T) *site { return localSite("there", 4) },
		"ssh":            func(t *testing.T) *site { return sshSite(t, "there", 4) },
		"slurm":          func(t *testing.T) *site { return slurmSite(t, "there") },
		"slurm-over-ssh": func(t *testing.T) *site { return slurmSite(t, "there").behindSSH(t) },
	} {
		if kind == "slurm" && !*allKinds {
			continue
		}
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

// only returns the flag that keeps a job to the named site.
func only(name string) string { return `--requirements=HOSTNAME = "` + name + `"` }
