// Package cli owns the command line: flags, the checks that need the user's
// files, and all that is printed. It is a part of the gw program, not an API.
//
// Each command has one implementation, one set of flags and two faces. As
// "gw ps" it is made for reading, and fails when a job does. Under GridWay's
// name, "gwps", it keeps the columns, messages and exit codes that GridWay's
// scripts rely on.
package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/mad/agent"
	"github.com/gridwright/gridwright/mad/child"
)

// An app is what one run of a command works with.
type app struct {
	stdin  *os.File
	stdout *os.File
	stderr *os.File
	// out buffers stdout. It keeps its first error, which Main reports.
	out *bufio.Writer

	// gridway is set under one of GridWay's names.
	gridway bool
	json    bool
	// parsed is set once cobra has found no fault with the command line.
	parsed bool
	// warnedOf is a trouble that the user was told of when the jobs were submitted.
	warnedOf client.Trouble

	// daemon starts a daemon if none runs; running never does.
	daemon, running *client.Client
}

// Main runs the command that args, which include the program's name, call for.
// It returns the exit code.
func Main(args []string) int {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, out: bufio.NewWriter(os.Stdout)}
	name := filepath.Base(args[0])
	_, a.gridway = gridwayCommands[name]
	if !a.gridway && len(args) > 1 && args[1] == "agent" {
		return a.exit(agent.Main(args[2:]))
	}
	if !a.gridway && len(args) > 1 && args[1] == child.Command {
		return a.exit(child.Main())
	}
	root := a.root(name)
	if len(args) > 1 && strings.HasPrefix(args[1], cobra.ShellCompRequestCmd) {
		prepareCompletion(root)
	} else {
		checkHelpTopics(root)
	}
	root.SetArgs(args[1:])
	cmd, err := root.ExecuteContextC(context.Background())
	if err != nil && !a.parsed {
		err = usageError{err}
	}
	if isUsage(err) {
		err = hinted(cmd, err)
	}
	if flushed := a.out.Flush(); err == nil {
		err = flushed
	}
	code := a.exit(err)
	if isUsage(err) {
		a.hintUsage(cmd)
	}
	return code
}

// connect makes the clients, which reach the daemon only at their first call.
func (a *app) connect() error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this program: %w", err)
	}
	if a.daemon, err = client.New(client.Options{Start: self}); err != nil {
		return err
	}
	a.running, err = client.New(client.Options{})
	return err
}

// printf adds to the result.
func (a *app) printf(format string, args ...any) { fmt.Fprintf(a.out, format, args...) }

// notef prints a line that is no part of the result.
func (a *app) notef(format string, args ...any) {
	_ = a.out.Flush() // keeps the two streams in order; Main sees the error again
	a.asidef(format, args...)
}

// asidef is notef for any goroutine.
func (a *app) asidef(format string, args ...any) {
	fmt.Fprintln(a.stderr, printableLines(fmt.Sprintf(format, args...)))
}

func (a *app) warn(warnings ...string) {
	for _, w := range warnings {
		a.notef("gw: warning: %s", w)
	}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
