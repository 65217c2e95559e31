package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// flushGrace is how long children that outlive a program may go on writing to
// its streams, as a tee or a compressor does.
const flushGrace = time.Second

// streams are a task's three standard files.
type streams struct {
	child    [3]*os.File
	captures [len(job.Streams)]*capture
	hold     *hold
	// endedAt is set once the program has ended.
	endedAt time.Time
}

// openStreams goes on from what the streams' files hold if resumed is set.
func openStreams(ctx context.Context, task *wire.Task, cwd string, dir attemptDir, resumed bool, h *hold) (*streams, error) {
	s := &streams{hold: h}
	var err error
	if s.child[0], err = openInput(ctx, shell.Under(cwd, cmp.Or(task.Stdin, os.DevNull))); err != nil {
		return nil, fmt.Errorf("standard input: %w", err)
	}
	for i, stream := range job.Streams {
		switch {
		case stream == job.Stderr && task.Join:
			s.child[1+i] = s.child[i]
		case task.Capture[i]:
			s.captures[i], s.child[1+i], err = newCapture(dir.stream(stream), resumed, h)
		default:
			s.child[1+i], err = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
		}
		if err != nil {
			s.handOver()
			return nil, err
		}
	}
	return s, nil
}

// openInput opens a file to read. A named pipe waits for a writer, until ctx ends.
func openInput(ctx context.Context, path string) (*os.File, error) {
	if path == os.DevNull {
		return os.Open(path)
	}
	returned := make(chan struct{})
	defer close(returned)
	stop := context.AfterFunc(ctx, func() {
		if info, err := os.Stat(path); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
			return
		}
		// Nothing but a writer ends that wait.
		if writer, err := os.OpenFile(path, os.O_RDWR, 0); err == nil {
			defer writer.Close()
			<-returned
		}
	})
	file, err := os.Open(path)
	if !stop() && err == nil {
		return nil, errors.Join(ctx.Err(), file.Close())
	}
	return file, err
}

// handOver closes the agent's copies of the child's ends.
func (s *streams) handOver() {
	for _, file := range s.child {
		_ = file.Close() // nothing was written; a nil or joined one fails harmlessly
	}
}

// patience returns what is left of flushGrace. That starts at the first call, and
// anew after a full disk, which has held the children up too.
func (s *streams) patience() time.Duration {
	if s.endedAt.IsZero() {
		s.endedAt = time.Now()
	}
	return flushGrace - min(time.Since(s.endedAt), time.Since(s.hold.last()))
}

// settle gives the streams of a program that has ended their time to end too.
func (s *streams) settle() {
	for _, c := range s.captures {
		for c != nil && !chans.Closed(c.done) && s.patience() > 0 {
			select {
			case <-c.done:
			case <-time.After(s.patience()):
			}
		}
	}
}

// finish waits for the end of the streams once the program has ended, and calls
// kill to be rid of what it left running.
func (s *streams) finish(kill func()) (written [len(job.Streams)]int64, err error) {
	s.settle()
	kill()
	for _, c := range s.captures {
		if c != nil && !chans.Closed(c.done) { // a writer may have left the process group
			_ = c.pipe.SetReadDeadline(time.Now().Add(flushGrace))
		}
	}
	for i, c := range s.captures {
		if c != nil {
			<-c.done
			written[i], err = c.written, errors.Join(err, c.err)
		}
	}
	return written, err
}

// written returns the sizes of the streams of a task whose runner left no word.
func (d attemptDir) written() (sizes [len(job.Streams)]int64) {
	for i, s := range job.Streams {
		sizes[i] = sizeOf(d.stream(s))
	}
	return sizes
}

// longestBrief is the longest stream that travels with its task's result.
const longestBrief = 4 << 10

// brief returns the short streams among those of the given sizes.
func (d attemptDir) brief(sizes [len(job.Streams)]int64) (streams [len(job.Streams)][]byte) {
	for i, s := range job.Streams {
		if sizes[i] == 0 || sizes[i] > longestBrief {
			continue
		}
		// One that does not show in full here yet is asked for later.
		if content, err := os.ReadFile(d.stream(s)); err == nil && int64(len(content)) == sizes[i] {
			streams[i] = content
		}
	}
	return streams
}
