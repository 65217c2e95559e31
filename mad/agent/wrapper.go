package agent

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// wrapperWord returns what the wrapper has printed about the program's end.
func (x *execution) wrapperWord() word {
	x.files.settle()
	c := x.files.captures[0]
	length := c.flush() - c.earlier
	file, err := os.Open(c.path)
	if err != nil { // it printed nothing
		return word{exit: x.exit}
	}
	defer file.Close()
	return parseWord(io.NewSectionReader(file, c.earlier, length), x.exit)
}

// parseWord reads a wrapper's output, where the last line of each kind counts.
// With no status there, the wrapper's own exit is the program's.
func parseWord(output io.Reader, exit *job.Exit) word {
	var status string
	self := job.Move{Reason: job.ReasonSelf}
	lines := bufio.NewReaderSize(output, maxLine)
	for midLine := false; ; {
		line, more, err := lines.ReadLine()
		if err != nil {
			break
		}
		if name, value, ok := strings.Cut(string(line), "="); ok && !midLine && !more {
			switch value = strings.ToValidUTF8(strings.TrimSpace(value), "\uFFFD"); name {
			case "EXIT_STATUS":
				status = value
			case "NEW_REQS":
				self.Requirements = value
			case "NEW_RANK":
				self.Rank = value
			}
		}
		midLine = more
	}
	switch code, err := strconv.ParseUint(status, 10, 8); {
	case status == "S":
		return word{exit: exit, move: &self}
	case status == "P":
		return word{exit: exit, move: &job.Move{Reason: job.ReasonPerformance}, killed: true}
	case err == nil:
		return word{exit: &job.Exit{Code: int(code)}}
	}
	return word{exit: exit}
}

// stories returns the job's streams so far. Each starts with the capture's file.
// Where a wrapper keeps the program's stream in a file, that follows the earlier
// attempts' in place of the wrapper's own.
func (x *execution) stories() (stories [len(job.Streams)]story) {
	for i, c := range x.files.captures {
		if c != nil {
			stories[i] = story{{c.path, c.flush()}}
		}
	}
	if x.Task.Wrapper == "" {
		return stories
	}
	for i, s := range job.Streams {
		kept := filepath.Join(x.inv.dir, string(s)+"."+ofProgram)
		switch c := x.files.captures[i]; {
		case !isFile(kept):
		case c != nil:
			stories[i] = story{{c.path, c.earlier}, {kept, sizeOf(kept)}}
		case x.Task.Join:
			stories[0] = append(stories[0], part{kept, sizeOf(kept)})
		}
	}
	return stories
}

// adoptStreams makes the files that a wrapper has left the job's streams.
func (x *execution) adoptStreams(r *wire.Result) error {
	if x.Task.Wrapper == "" {
		return nil
	}
	for i, s := range x.stories() {
		if len(s) > 1 {
			if err := s.gather(); err != nil {
				return err
			}
			r.Written[i] = s.length()
		}
	}
	return nil
}

// gather puts all of a story in the file of its first part.
func (s story) gather() error {
	file, err := os.OpenFile(s[0].path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	// A cancelled job's streams come home too, so nothing cuts this short.
	return errors.Join(file.Truncate(s[0].length), s[1:].copyTo(context.Background(), file), file.Close())
}
