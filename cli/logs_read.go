package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/gridwright/gridwright/client"
)

// A logReader gives the streams of one job after another, by rising ID. It takes them from
// a single answer of the daemon, up to the first job that must be followed.
type logReader struct {
	*logsCommand
	next func() (client.LogPiece, error, bool)
	stop func()
	// ahead is a piece that has been read before its job's turn.
	ahead *client.LogPiece
	// singly is set once each job is asked for by itself.
	singly bool
}

func (c *logsCommand) newLogReader(ctx context.Context, f client.Filter, jobs int) *logReader {
	r := &logReader{logsCommand: c, singly: jobs == 1} // one job's bytes need no wrapping
	r.next, r.stop = iter.Pull2(c.daemon.Logs(ctx, f, pick(c.onlyStderr, client.Stderr, "")))
	return r
}

func (r *logReader) copy(ctx context.Context, l jobLog, stdout, stderr io.Writer) error {
	if r.singly = r.singly || r.follow && !l.finished; r.singly {
		r.stop()
		return r.copyStreams(ctx, l.ID, r.follow, pick(r.onlyStderr, nil, stdout), stderr)
	}
	for ; ; r.ahead = nil {
		if r.ahead == nil {
			piece, err, more := r.next()
			if err != nil || !more {
				return err
			}
			r.ahead = &piece
		}
		switch p := r.ahead; {
		case p.Job > l.ID:
			return nil
		case p.Job < l.ID: // it has come to pass the filter since the jobs were listed
		case p.Error != "":
			return errors.New(p.Error)
		default:
			if _, err := pick(p.Stream == client.Stderr, stderr, stdout).Write(p.Data); err != nil {
				return err
			}
		}
	}
}

// filled returns l with its streams.
func (r *logReader) filled(ctx context.Context, l jobLog) (jobLog, error) {
	var stdout, stderr strings.Builder
	err := r.copy(ctx, l, &stdout, &stderr)
	l.Stdout, l.Stderr = stdout.String(), stderr.String()
	return l, err
}

// copyLabelled is copy with the job's ID before each line.
func (r *logReader) copyLabelled(ctx context.Context, l jobLog, stdout, stderr io.Writer) error {
	label := fmt.Sprintf("%d: ", l.ID)
	out := &labeller{to: stdout, label: label}
	errs := &labeller{to: stderr, label: label, after: out}
	return cmp.Or(r.copy(ctx, l, out, errs), out.endLine(), errs.endLine())
}

// A labeller begins each line with a label.
type labeller struct {
	to    io.Writer
	label string
	// after, if set, has written before this one, perhaps to the same terminal.
	after   *labeller
	midLine bool
}

func (l *labeller) Write(p []byte) (int, error) {
	if l.after != nil {
		if err := l.after.endLine(); err != nil {
			return 0, err
		}
	}
	var text []byte
	for line := range bytes.Lines(p) {
		if !l.midLine {
			text = append(text, l.label...)
		}
		text, l.midLine = append(text, line...), line[len(line)-1] != '\n'
	}
	if _, err := l.to.Write(text); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (l *labeller) endLine() error {
	if !l.midLine {
		return nil
	}
	l.midLine = false
	_, err := io.WriteString(l.to, "\n")
	return err
}
