package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/passwd"
	"github.com/gridwright/gridwright/internal/suggest"
	"github.com/gridwright/gridwright/mad"
)

// surveyTimeout allows for a slow login, and for sending the program.
const surveyTimeout = 2 * time.Minute

// findDriver returns the driver for a site that names none, or "" for the one that runs jobs
// directly, and what to tell the user once the site is added.
func findDriver(ctx context.Context, path string, s config.Site) (config.Driver, string, error) {
	// Nothing is run for a site that would be refused whatever is found.
	way := config.Site{
		Name: s.Name, Driver: config.Slurm, SSH: s.SSH, SSHOptions: s.SSHOptions, ManualLogin: s.ManualLogin,
		Workdir: s.Workdir, Env: s.Env, Setup: s.Setup,
	}
	if _, err := config.Preview(path, config.Additions{Sites: []config.Site{way}}); err != nil {
		return "", "", err
	}
	needsBatch := checkAs(s, "") != nil
	// HTCondor's options look like no other's.
	if asCondor := checkAs(s, config.HTCondor); needsBatch && asCondor != nil {
		if s.FileTransfer {
			return "", "", asCondor
		}
		if err := checkAs(s, config.Slurm); err != nil {
			return "", "", err
		}
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	found, err := survey(ctx, way)
	if ctx.Err() != nil {
		return "", "", statusError(exitInterrupted)
	}
	driver, note := chooseDriver(found, err, needsBatch)
	if driver == "" && needsBatch {
		return "", "", fmt.Errorf("the flags are for a batch system. %s; name it with --driver", note)
	}
	// Were it added, a cluster's jobs would run on its login node once it answered.
	if err != nil && !errors.Is(err, mad.ErrNeedsLogin) {
		return "", "", fmt.Errorf("%s is not added. %s\nTo add it all the same, say with --driver what runs its jobs, such as slurm, or ssh for the host itself", s.Name, note)
	}
	if driver == "" && (err != nil || len(found) > 0) {
		note += fmt.Sprintf(". Jobs will run directly on that host; if it is a cluster's, name its batch system with gw site set %s --driver", s.Name)
	}
	return driver, note + ".", checkQueues(s, driver, found)
}

// checkQueues refuses a queue that the batch system has just not listed.
func checkQueues(s config.Site, driver config.Driver, found []mad.Finding) error {
	i := slices.IndexFunc(found, func(f mad.Finding) bool { return f.Driver == string(driver) && f.Error == "" })
	for _, queue := range s.Queues {
		if i < 0 || slices.Contains(found[i].Queues, queue) {
			continue
		}
		advice := "it has " + few(found[i].Queues) + "."
		if near, ok := suggest.Nearest(queue, found[i].Queues); ok {
			advice = "did you mean " + near + "?"
		}
		return fmt.Errorf("%s shows no queue %q; %s To add the site all the same, give --driver %s", s.Name, queue, advice, driver)
	}
	return nil
}

func checkAs(s config.Site, d config.Driver) error {
	s.Driver = d
	return config.Additions{Sites: []config.Site{s}}.Check()
}

// chooseDriver takes the likeliest batch system that answers. Its commands alone are no proof,
// as many a workstation has them, unless a batch system is needed and there is no other.
func chooseDriver(found []mad.Finding, err error, needsBatch bool) (config.Driver, string) {
	answering := slices.DeleteFunc(slices.Clone(found), func(f mad.Finding) bool { return f.Error != "" })
	switch {
	case err != nil:
		return "", fmt.Sprintf("Could not look for a batch system: %v", err)
	case len(found) == 0:
		return "", "Found no batch system"
	case len(answering) == 0 && needsBatch && len(found) == 1:
		return config.Driver(found[0].Driver), fmt.Sprintf("Found %s, which does not answer now: %s", found[0].Driver, found[0].Error)
	case len(answering) == 0:
		var names []string
		for _, f := range found {
			names = append(names, f.Driver)
		}
		return "", fmt.Sprintf("Found the commands of %s, but no cluster answers (%s)", strings.Join(names, ", "), found[0].Error)
	}
	const shown = 5
	first := answering[0]
	queues := "queues"
	if len(first.Queues) == 1 {
		queues = "queue"
	}
	note := fmt.Sprintf("Found %s, with the %s %s", first.Driver, queues, strings.Join(first.Queues[:min(shown, len(first.Queues))], ", "))
	if len(first.Queues) > shown {
		note += fmt.Sprintf(" and %d more", len(first.Queues)-shown)
	}
	for _, other := range answering[1:] {
		note += fmt.Sprintf(". It also has %s; to use that, add a site with --driver %[1]s", other.Driver)
	}
	return config.Driver(first.Driver), note
}

// survey looks at the host as the user who runs this command.
func survey(ctx context.Context, s config.Site) ([]mad.Finding, error) {
	state, err := home.Find("")
	if err != nil {
		return nil, err
	}
	dir := string(state)
	// What an admin made in a shared daemon's directories, here or there, would bar its users.
	if state.IsShared() {
		if dir, err = os.MkdirTemp("", "gw-survey-"); err != nil {
			return nil, err
		}
		defer os.RemoveAll(dir) //nolint:errcheck // what is left is a few bytes of temporary files
		s.Workdir = ""
	}
	ctx, cancel := context.WithTimeoutCause(ctx, surveyTimeout, errors.New("no answer within "+surveyTimeout.String()))
	defer cancel()
	me, _ := passwd.NewDirectory().ByUID(ctx, os.Getuid()) // an account may have no name
	s = s.For(me.Name, config.Access{})
	return mad.Survey(ctx, dir, mad.Site{
		SSH: s.SSH, SSHOptions: s.SSHOptions, ManualLogin: s.ManualLogin, Workdir: s.Workdir,
		Settings: mad.Settings{Site: s.Name, Setup: s.Setup, ToolEnv: s.Env},
	})
}
