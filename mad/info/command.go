package info

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/mad/internal/shell"
)

// A Command is a [Source] that runs a program, which prints lines of attributes.
type Command struct {
	Words []string
	// Host is the one that the lines before any HOSTNAME are about.
	Host string
}

// Discover runs the program. What one that fails has printed may be a part, and is dropped.
func (c Command) Discover(ctx context.Context) (a Answer, err error) {
	name := filepath.Base(c.Words[0])
	var stdout, stderr output
	cmd := exec.CommandContext(ctx, c.Words[0], c.Words[1:]...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	// A script may hang in a child, or leave one that holds the pipes open.
	shell.CancelAsGroup(cmd, syscall.SIGKILL)
	cmd.WaitDelay = time.Second
	err = cmd.Run()
	switch {
	case stdout.overflowed || stderr.overflowed:
		return a, fmt.Errorf("%s printed more than the limit of %d MiB", name, maxTextMiB)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return a, fmt.Errorf("%s: %s", name, shell.LastWords(stderr.text.String()+"\n"+err.Error()))
	}
	lines, err := readLines("the output of "+name, &stdout.text)
	a.addHosts(lines, c.Host)
	return a, err
}

// Monitor runs the program.
func (c Command) Monitor(ctx context.Context, _ []string) (Answer, error) { return c.Discover(ctx) }

// Close does nothing.
func (Command) Close() {}

// An output takes a stream up to the limit. Its writer then gets a broken pipe.
type output struct {
	text       bytes.Buffer
	overflowed bool
}

func (o *output) Write(p []byte) (int, error) {
	if o.overflowed = o.text.Len()+len(p) > maxTextMiB<<20; o.overflowed {
		return 0, bytes.ErrTooLarge
	}
	return o.text.Write(p)
}
