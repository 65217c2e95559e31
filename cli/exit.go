package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/client"
)

// The exit codes.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitTimeout     = 124 // as timeout(1) has it
	exitInterrupted = 130 // as a shell reports SIGINT

	gridwayExitUsage   = 1
	gridwayExitFailure = 255
)

var (
	errTimeout     = errors.New("timed out")
	errInterrupted = errors.New("detached")
)

// A usageError is a mistake on the command line.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// usage makes err, unless it is nil, a mistake on the command line.
func usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

func isUsage(err error) bool {
	_, ok := errors.AsType[usageError](err)
	return ok
}

// A statusError ends a command that has already said all there is to say.
type statusError int

func (e statusError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// A gridwayError gives an error the words that GridWay has for it.
type gridwayError struct {
	error
	words string
}

func (e gridwayError) Unwrap() error { return e.error }

// exit prints err and returns the exit code that stands for it.
func (a *app) exit(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[statusError](err); ok {
		return int(status)
	}
	if line := gridwayLine(err); a.gridway && line != "" {
		a.notef("%s", line)
	}
	a.notef("gw: %v", err)
	switch {
	case errors.Is(err, errInterrupted):
		return exitInterrupted
	case a.gridway && isUsage(err):
		return gridwayExitUsage
	case a.gridway:
		return gridwayExitFailure
	case isUsage(err):
		return exitUsage
	case errors.Is(err, errTimeout):
		return exitTimeout
	}
	return exitFailure
}

// gridwayLine returns what GridWay would have printed for err, if anything.
func gridwayLine(err error) string {
	const failed = "FAILED: failed"
	if e, ok := errors.AsType[*pflag.NotExistError](err); ok {
		return fmt.Sprintf("error: invalid option '%s'", e.GetSpecifiedName())
	}
	if e, ok := errors.AsType[gridwayError](err); ok {
		return failed + " " + e.words
	}
	if e, ok := errors.AsType[*client.Error](err); ok && gridwayWords[e.Code] != "" {
		return failed + " " + gridwayWords[e.Code]
	}
	switch {
	case isUsage(err), errors.Is(err, errInterrupted):
		return ""
	case errors.Is(err, errTimeout):
		return failed + " timeout expired"
	case errors.Is(err, client.ErrNoDaemon):
		return "Could not connect to gwd"
	}
	return failed
}

var gridwayWords = map[client.Code]string{
	client.UnknownJob:   "bad job id",
	client.UnknownArray: "bad array id",
	client.UnknownHost:  "bad host id",
	client.Denied:       "permission denied",
}

func (a *app) hintUsage(cmd *cobra.Command) {
	if !cmd.HasAvailableSubCommands() {
		a.notef("usage: %s", cmd.UseLine())
	}
	a.notef("See '%s --help'.", cmd.CommandPath())
}
