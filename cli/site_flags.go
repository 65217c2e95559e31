package cli

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/internal/submit"
)

const driverNames = "local, ssh, slurm, gridengine, htcondor, oar, pbs, lsf, arc or gram"

// siteFlags are the settings of a site that gw site add and gw site set take.
type siteFlags struct {
	set    *pflag.FlagSet
	site   config.Site
	pilots config.Pilots
}

func (given *siteFlags) register(cmd *cobra.Command) {
	given.set = cmd.Flags()
	f, s, pilots := given.set, &given.site, &given.pilots
	f.SortFlags = false
	f.StringVar(&s.SSH, "ssh", "", "reach the site by ssh at this `DESTINATION`")
	f.StringVar((*string)(&s.Driver), "driver", "", "run jobs with this `DRIVER`: "+driverNames+" (default the batch system that the host has, if any)")
	f.StringVar(&s.Endpoint, "endpoint", "", "reach a computing element at this `ADDRESS` (default the site's name, with arc and gram)")
	f.StringVar(&s.GridFTP, "gridftp", "", "with gram, keep the jobs' files at this `URL` (default your home at the endpoint's host)")
	f.StringArrayVar(&s.SSHOptions, "ssh-option", nil, "pass this `ARGUMENT` to ssh (repeatable)")
	f.BoolVar(&s.ManualLogin, "manual-login", false, "connect only through gw site login, as the site asks for a second factor")
	f.Var(submit.Decimal(&s.Slots), "slots", "use `N` cores of a site that has no batch system (default all)")
	f.StringVar(&s.Workdir, "workdir", "", "keep the agent, the cache and staged jobs in this `DIR` of the site")
	f.StringArrayVar(&s.SharedPaths, "shared-path", nil, "let jobs run in place under this `DIR`, which is the same here and there (repeatable)")
	f.StringArrayVar(&s.Queues, "queue", nil, "use this `QUEUE` (repeatable; default all)")
	f.Var(submit.Decimal(&s.Priority), "priority", "prefer the site by `N`, from 0, which excludes it, to 99 (default 1)")
	f.Var(submit.Decimal(&s.MaxJobs), "max-jobs", "keep at most `N` jobs at the site")
	f.Var(submit.Decimal(&s.MaxQueued), "max-queued", "keep at most `N` jobs waiting in its batch system")
	f.Var(submit.Decimal(&pilots.Max), "pilots", "run jobs in at most `N` pilots, which pay the wait in the queue once")
	f.Var(submit.Decimal(&pilots.Shape.Cores), "pilot-cores", "give each pilot `N` cores (default to suit the queue)")
	f.Var(submit.Parsed(&pilots.Shape.Walltime, parsePilotWalltime), "pilot-walltime", "give each pilot this `TIME` (default to suit the queue)")
	f.StringArrayVar(&s.Env, "env", nil, "set `NAME=VALUE` for the batch commands (repeatable)")
	f.StringArrayVar(&s.SubmitOptions, "submit-option", nil, "add this `OPTION` to each batch job (repeatable)")
	f.StringArrayVar(&s.DropDirectives, "drop-directive", nil, "leave the directive of this `NAME` out of batch scripts (repeatable)")
	f.StringVar(&s.Reservation, "reservation", "", "run jobs inside the reservation with this `ID` or name")
	f.BoolVar(&s.FileTransfer, "file-transfer", false, "have HTCondor carry files to nodes that share no file system")
	f.StringVar(&s.Setup, "setup", "", "run this bash `SCRIPT` on the site; its environment reaches every job")
	f.Var(submit.Action(func(text string) error {
		if text == "" {
			return nil
		}
		// The edit reads the whole again, and with it any [queue] in the name.
		name, value, ok := strings.Cut(text, "=")
		if !ok {
			return errors.New("write it as NAME=VALUE")
		}
		s.Attributes = append(s.Attributes, config.Attribute{Name: name, Value: value})
		return nil
	}), "attribute", "give the site the attribute `NAME=VALUE` (repeatable)")
}

var hostAndPort = regexp.MustCompile(`^[^:/]+:\d+$`)

func (given *siteFlags) check() error {
	if hostAndPort.MatchString(given.site.SSH) {
		return usagef("ssh reads a port only from a URL; write --ssh ssh://%s", given.site.SSH)
	}
	return nil
}

// lay puts the flags that were given into s, and reports whether there were any.
func (given *siteFlags) lay(s *config.Site) (some bool) {
	g := given.site
	pilots := func() *config.Pilots {
		s.Pilots = cmp.Or(s.Pilots, new(config.DefaultPilots()))
		return s.Pilots
	}
	// An empty item is the way to give an empty list.
	items := func(list []string) []string {
		return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return item == "" })
	}
	for flag, lay := range map[string]func(){
		"ssh":            func() { s.SSH = g.SSH },
		"driver":         func() { s.Driver = g.Driver },
		"endpoint":       func() { s.Endpoint = g.Endpoint },
		"gridftp":        func() { s.GridFTP = g.GridFTP },
		"ssh-option":     func() { s.SSHOptions = items(g.SSHOptions) },
		"manual-login":   func() { s.ManualLogin = g.ManualLogin },
		"slots":          func() { s.Slots = g.Slots },
		"workdir":        func() { s.Workdir = g.Workdir },
		"shared-path":    func() { s.SharedPaths = items(g.SharedPaths) },
		"queue":          func() { s.Queues = items(g.Queues) },
		"priority":       func() { s.Priority = cmp.Or(g.Priority, config.ExplicitZero) },
		"max-jobs":       func() { s.MaxJobs = cmp.Or(g.MaxJobs, config.ExplicitZero) },
		"max-queued":     func() { s.MaxQueued = g.MaxQueued },
		"pilots":         func() { pilots().Max = given.pilots.Max },
		"pilot-cores":    func() { pilots().Shape.Cores = given.pilots.Shape.Cores },
		"pilot-walltime": func() { pilots().Shape.Walltime = given.pilots.Shape.Walltime },
		"env":            func() { s.Env = items(g.Env) },
		"submit-option":  func() { s.SubmitOptions = items(g.SubmitOptions) },
		"drop-directive": func() { s.DropDirectives = items(g.DropDirectives) },
		"reservation":    func() { s.Reservation = g.Reservation },
		"file-transfer":  func() { s.FileTransfer = g.FileTransfer },
		"setup":          func() { s.Setup = g.Setup },
		"attribute":      func() { s.Attributes = g.Attributes },
	} {
		if given.set.Changed(flag) {
			lay()
			some = true
		}
	}
	return some
}
