package batch

import (
	"context"
	"errors"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/internal/passwd"
	"github.com/gridwright/gridwright/mad/internal/shell"
)

// questionTimeout is short, because a pilot takes no task until it has the answer.
const questionTimeout = 10 * time.Second

// tools are a batch system's commands. Each [System] embeds them, and so has the
// methods of one that starts no processes for its jobs, and gives them no warning.
type tools struct {
	env []string
	// job holds the variables that tell of the job that this process is in.
	job jobVariables
}

func newTools(env []string) tools { return tools{env: env, job: newJobVariables(env)} }

func (t tools) StartsSteps(string) bool { return false }

func (t tools) SignalSteps(context.Context, syscall.Signal) error { return nil }

func (t tools) WarnsOfEnd() bool { return false }

// has reports whether all the programs are installed.
func (t tools) has(programs ...string) bool {
	return !slices.ContainsFunc(programs, func(program string) bool {
		_, err := shell.LookPath(program, "/", t.env)
		return err != nil
	})
}

func (t tools) run(ctx context.Context, program string, args ...string) (string, error) {
	return command{program: program, args: args, env: t.env}.run(ctx)
}

// ask is run for what is good to know. With no answer in time it returns nothing.
func (t tools) ask(ctx context.Context, program string, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	out, _ := t.run(ctx, program, args...)
	return out
}

// cancel runs a command with the handles after its own words. It has done its work
// if harmless, which may be nil, matches its complaint: that a job has ended or is unknown.
func (t tools) cancel(ctx context.Context, handles []Handle, harmless pattern, program string, args ...string) error {
	if len(handles) == 0 {
		return nil
	}
	for _, h := range handles {
		args = append(args, string(h))
	}
	_, err := t.run(ctx, program, args...)
	if failed, ok := errors.AsType[*commandError](err); ok && harmless != nil && !failed.interrupted && harmless.MatchString(failed.said()) {
		return nil
	}
	return err
}

var accounts = passwd.NewDirectory()

// userName is for commands that take no numeric ID. A wrong name would list no jobs, so
// the environment is not asked.
func userName(ctx context.Context) (string, error) {
	account, err := accounts.ByUID(ctx, os.Getuid())
	return account.Name, err
}
