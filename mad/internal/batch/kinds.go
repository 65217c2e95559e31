package batch

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/mad/internal/shell"
)

// kinds lists the batch systems. Some are set up on top of others, or bring commands that
// pass for another's, so the first that fits a host or a job is taken.
var kinds = []kind{
	slurmKind,
	oarKind,
	gridEngineKind,
	pbsKind,
	lsfKind,
	htcondorKind,
}

// A kind is what can be said of a batch system before it is opened.
type kind struct {
	// name is the site's driver.
	name string
	// open runs nothing, and fails only on settings that cannot work.
	open func(Settings) (System, error)
	// present reports whether the commands at hand are this system's. It should not need
	// the server to answer.
	present func(context.Context, tools) bool
	// inJob names variables that are all set inside each of its jobs, and in no other's.
	inJob []string
	// locators name the variables by which its commands find their cluster.
	locators []string
	// detours name those that send them to another cluster than this node's.
	detours []string
	// reserves is set if open heeds [Settings.Reservation].
	reserves bool
	// abrupt is set if a cancel may kill a job's processes with no warning.
	abrupt bool
}

func kindNamed(name string) (kind, error) {
	var names []string
	for _, k := range kinds {
		if k.name == name {
			return k, nil
		}
		names = append(names, k.name)
	}
	return kind{}, fmt.Errorf("unknown batch system %q; choose from %s", name, strings.Join(names, ", "))
}

// New returns the batch system of the given kind. It runs nothing, and fails
// only on settings that cannot work.
func New(name string, s Settings) (System, error) {
	k, err := kindNamed(name)
	if err != nil {
		return nil, err
	}
	if s.Reservation != "" && !k.reserves {
		return nil, fmt.Errorf("reservation: the driver %s takes none; remove it, and give the system's own option in submit_options", name)
	}
	return k.open(s)
}

// Abrupt reports whether a cancel by the named kind may kill with no warning.
func Abrupt(name string) bool {
	k, _ := kindNamed(name)
	return k.abrupt
}

// Around returns the batch system whose job has the environment env, or nil.
func Around(env []string) System {
	for _, k := range kinds {
		if !slices.ContainsFunc(k.inJob, func(name string) bool { return shell.Getenv(env, name) == "" }) {
			// The job is on this node's cluster, wherever its user sends others.
			env = shell.Without(env, k.detours...)
			system, _ := k.open(Settings{Env: env}) // with no options there is nothing to refuse
			return system
		}
	}
	return nil
}

// Detect names the kinds whose commands are found with the environment env, the likeliest first.
func Detect(ctx context.Context, env []string) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	for _, k := range kinds {
		if k.present(ctx, newTools(env)) {
			names = append(names, k.name)
		}
	}
	return names
}

// Locators names the variables by which the commands of a kind find their cluster. With no
// name, it names those of all kinds.
func Locators(name string) (variables []string) {
	for _, k := range kinds {
		if name == "" || name == k.name {
			variables = append(variables, k.locators...)
		}
	}
	return variables
}
