package stage

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gridwright/gridwright/internal/job"
)

// A packedLog holds the streams of all of a submission's commands, end to end.
// Where each lies is in its attempt's outcome, so bytes from an attempt that did
// not win are never read.
type packedLog struct {
	path string

	mu   sync.Mutex
	end  int64
	open bool
}

// LogPath returns the path of a submission's packed log.
func (f *Files) LogPath(id job.ID) string { return filepath.Join(f.dir, logsDir, name(id)+".log") }

// reserve returns a span that is the caller's alone, so that a slow stream holds
// up no other.
func (l *packedLog) reserve(length int64) (job.Span, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.open {
		info, err := os.Stat(l.path)
		if errors.Is(err, fs.ErrNotExist) {
			err = os.MkdirAll(filepath.Dir(l.path), 0o700)
		} else if err == nil {
			l.end = info.Size()
		}
		if err != nil {
			return job.Span{}, err
		}
		l.open = true
	}
	span := job.Span{Offset: l.end, Length: length}
	l.end += length
	return span, nil
}

// release gives back a span that could not be filled, if it is the last, so that
// tries which meet a full disk do not eat the space that the user frees.
func (l *packedLog) release(span job.Span) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.end == span.Offset+span.Length && os.Truncate(l.path, span.Offset) == nil {
		l.end = span.Offset
	}
}

// Pack adds length bytes of stream to a submission's packed log, durably.
func (f *Files) Pack(id job.ID, stream io.Reader, length int64) (job.Span, error) {
	if err := f.room(length); err != nil {
		return job.Span{}, local(err)
	}
	log := &f.submission(id).log
	span, err := log.reserve(length)
	if err != nil {
		return span, local(err)
	}
	file, err := os.OpenFile(log.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return span, local(err)
	}
	if err = fill(file, io.NewOffsetWriter(file, span.Offset), stream, length); err != nil {
		log.release(span)
	}
	return span, err
}
