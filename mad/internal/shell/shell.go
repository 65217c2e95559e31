// Package shell owns the small things that a shell would do for the commands that
// run at a site, whose environment is not this process's own, and the confining of one.
// An environment is a list of NAME=value, in which the last value of a name counts.
package shell

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// LookPath finds a program as a shell in dir with the environment env would.
func LookPath(name, dir string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return Under(dir, name), nil
	}
	search := Getenv(env, "PATH")
	for _, entry := range filepath.SplitList(search) {
		path := Under(dir, filepath.Join(cmp.Or(entry, "."), name))
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s: not found in the site's PATH (%s)", name, search)
}

// Under returns what path means in dir.
func Under(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// CancelAsGroup has the end of cmd's context send signal to its children too, in one of
// which a script may hang.
func CancelAsGroup(cmd *exec.Cmd, signal syscall.Signal) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, signal) }
}

// LastWords makes a command's output fit in a message, on one line. It keeps the
// end, because the verdict follows any banner.
func LastWords(output string) string {
	const limit = 2000
	var lines []string
	for line := range strings.Lines(output[max(0, len(output)-limit):]) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.ToValidUTF8(strings.Join(lines, "; "), "?")
}
