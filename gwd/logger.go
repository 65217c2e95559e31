package gwd

import (
	"context"
	"io"
	"log/slog"
	"sync"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/internal/job"
)

// A logger writes JSON lines to a file that it rotates.
type logger struct {
	*slog.Logger
	level slog.LevelVar

	mu   sync.Mutex
	file lumberjack.Logger
}

func newLogger(path string, console io.Writer, c config.Log) *logger {
	l := &logger{file: lumberjack.Logger{Filename: path}}
	options := &slog.HandlerOptions{Level: &l.level}
	handlers := []slog.Handler{slog.NewJSONHandler(l, options)}
	if console != nil {
		handlers = append(handlers, slog.NewTextHandler(console, options))
	}
	l.Logger = slog.New(slog.NewMultiHandler(handlers...))
	l.file.MaxBackups = c.MaxFiles // read by a goroutine of the library's, so set once
	l.configure(c)
	return l
}

func (l *logger) configure(c config.Log) {
	l.level.Set(c.Level)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.file.MaxSize = c.MaxSizeMB
}

func (l *logger) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.file.Write(p)
}

func (l *logger) close() { _ = l.file.Close() } // there is nowhere left to tell

// report logs a driver's report. Only faults are above the debug level, or a
// million jobs would push everything else out of the log.
func (l *logger) report(site string, r *job.Report) {
	switch o := r.Outcome; {
	case r.Phase == job.PhaseEnded && o.Fault != nil:
		l.Warn("attempt failed", "job", r.Job, "site", site, "blame", o.Fault.Blame, "cause", o.Fault.Cause, "detail", o.Fault.Detail)
	case l.Enabled(context.Background(), slog.LevelDebug):
		l.Debug("attempt", "job", r.Job, "site", site, "token", r.Token, "phase", r.Phase, "note", r.Note)
	}
}
