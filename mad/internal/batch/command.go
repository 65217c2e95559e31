package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	// commandTimeout is well above the time that a busy controller takes.
	commandTimeout = time.Minute
	// maxMessage bounds how much of a command's complaint is kept, in bytes.
	maxMessage = 2000
)

// A command is one call of a batch system's program.
type command struct {
	program string
	args    []string
	// env is the whole environment; program is looked up in its PATH.
	env   []string
	dir   string
	stdin string
}

// A commandError is a command that did not succeed.
type commandError struct {
	program string
	// message is what the command said, on one line, or else how it ended.
	message string
	// interrupted is set if the command was killed, so its work may be half done.
	interrupted bool
}

func (e *commandError) Error() string {
	return e.program + ": " + strings.TrimPrefix(e.message, e.program+": ")
}

// run returns the command's standard output. Its error is a *commandError.
func (c command) run(ctx context.Context) (string, error) {
	path, err := lookPath(c.program, getenv(c.env, "PATH"))
	if err != nil {
		return "", &commandError{program: c.program, message: err.Error()}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, commandTimeout, fmt.Errorf("no answer within %s", commandTimeout))
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, path, c.args...)
	cmd.Env, cmd.Dir = c.env, c.dir
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(c.stdin), &stdout, &stderr
	// A site's wrapper script may leave a child that holds the pipes open.
	cmd.WaitDelay = 2 * time.Second
	err = cmd.Run()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return stdout.String(), nil
	}
	if ctx.Err() != nil {
		return "", &commandError{program: c.program, message: oneLine(context.Cause(ctx).Error() + "\n" + stderr.String()), interrupted: true}
	}
	return "", &commandError{
		program:     c.program,
		message:     cmp.Or(oneLine(stderr.String()), oneLine(stdout.String()), err.Error()),
		interrupted: cmd.ProcessState != nil && !cmd.ProcessState.Exited(),
	}
}

// lookPath is exec.LookPath for a PATH that is not this process's own.
func lookPath(program, path string) (string, error) {
	for _, dir := range filepath.SplitList(path) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if found, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("not found in the site's PATH (%s); add its directory in the site's setup or env", path)
}

// getenv returns the last value that env gives name, which is the one that counts.
func getenv(env []string, name string) (value string) {
	for _, entry := range env {
		if v, ok := strings.CutPrefix(entry, name+"="); ok {
			value = v
		}
	}
	return value
}

// oneLine makes a command's output fit in a message. It keeps the end, because
// the verdict follows any banner.
func oneLine(text string) string {
	var lines []string
	for line := range strings.Lines(text[max(0, len(text)-maxMessage):]) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.ToValidUTF8(strings.Join(lines, "; "), "?")
}

// rows splits output into rows of n fields that are separated by "|". The last
// field may hold the separator. Other lines, such as banners, are left out.
func rows(output string, n int) [][]string {
	var table [][]string
	for line := range strings.Lines(output) {
		if fields := strings.SplitN(line, "|", n); len(fields) == n {
			for i := range fields {
				fields[i] = strings.TrimSpace(fields[i])
			}
			table = append(table, fields)
		}
	}
	return table
}
