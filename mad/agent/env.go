package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/internal/words"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

const setupTimeout = 5 * time.Minute

// A siteEnv is the environment of a login at the site, before and after the
// site's set-up lines.
type siteEnv struct{ login, setUp []string }

// sessionVariables describe the shell or the SSH session in which the
// environment was read, and would be stale in a job.
var sessionVariables = []string{"_", "SHLVL", "PWD", "OLDPWD", "SSH_AUTH_SOCK", "SSH_CLIENT", "SSH_CONNECTION"}

func (a *agent) logIn(ctx context.Context, setup string) (siteEnv, error) {
	env, err := logIn(ctx, a.program, filepath.Dir(a.ofNode("")), setup)
	if err == nil {
		a.bearer.loggedIn(env)
	}
	return env, err
}

// logIn runs the set-up lines in a login shell. The first that fails, fails it.
func logIn(ctx context.Context, program, scratch, setup string) (env siteEnv, err error) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		return env, errors.New("the site has no bash, which reads its login environment")
	}
	// The set-up of a session that was cut off may still be ending.
	dir, err := os.MkdirTemp(scratch, "login")
	if err != nil {
		return env, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // a leftover is small, and private
	before, after := filepath.Join(dir, "before"), filepath.Join(dir, "after")
	dump := func(path string) string {
		return words.Quote(program) + " agent env " + words.Quote(path) + " || exit\n"
	}
	script := dump(before)
	if setup == "" {
		after = before
	} else {
		script += "trap exit ERR\neval " + words.Quote(setup) + "\n" + dump(after)
	}

	ctx, cancel := context.WithTimeoutCause(ctx, setupTimeout, fmt.Errorf("still running after %s", setupTimeout))
	defer cancel()
	cmd := exec.CommandContext(ctx, bash, "-l", "-c", script)
	if home, err := os.UserHomeDir(); err == nil && unix.Access(home, unix.X_OK) == nil {
		cmd.Dir = home
	}
	// A profile that is cut short gets the chance to drop its locks.
	shell.CancelAsGroup(cmd, syscall.SIGTERM)
	cmd.WaitDelay = time.Second // a login may start a daemon that keeps the output open
	if said, err := cmd.CombinedOutput(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return env, fmt.Errorf("%s (%w)", cmp.Or(shell.LastWords(string(said)), "it printed nothing"), errors.Join(context.Cause(ctx), err))
	}
	if env.login, err = loadEnv(before); err == nil {
		env.setUp, err = loadEnv(after)
	}
	if err != nil {
		return env, fmt.Errorf("the login shell left before the end of the set-up lines: %w", err)
	}
	return env, nil
}

func loadEnv(path string) ([]string, error) {
	env, err := load[[]string](path)
	return shell.Without(env, sessionVariables...), err
}

// forJob returns the environment of a job whose submitter had inherit. What the
// set-up changed wins over that; where it added to a list such as PATH, it adds
// to the submitter's list.
func (e siteEnv) forJob(inherit []string) []string {
	if len(inherit) == 0 {
		return e.setUp
	}
	var changes []string
	for _, v := range e.setUp {
		if slices.Contains(e.login, v) {
			continue
		}
		name, value, _ := strings.Cut(v, "=")
		if old, theirs := shell.Getenv(e.login, name), shell.Getenv(inherit, name); old != "" && theirs != "" {
			// The colons make it match whole entries only.
			list := strings.Replace(":"+value+":", ":"+old+":", ":"+theirs+":", 1)
			value = list[1 : len(list)-1]
		}
		changes = append(changes, name+"="+value)
	}
	return shell.Overlay(e.setUp, inherit, changes)
}

// forTools returns the environment of the agent's own commands.
func (e siteEnv) forTools(s wire.Settings) []string {
	if s.ToolPath == "" {
		return shell.Overlay(e.setUp, s.ToolEnv)
	}
	return shell.Overlay(e.forJob([]string{"PATH=" + s.ToolPath + ":" + shell.Getenv(e.login, "PATH")}), s.ToolEnv)
}
