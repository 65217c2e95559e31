// Package ledger owns the record of the stages that have succeeded in a workflow's
// directory: what each ran, on what, where, and what it made. The drivers append to it.
// The commands read it, to skip what is up to date and to tell how a file came about.
//
// Paths in it start at the directory, which may therefore be moved.
package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// Name is that of the ledger's file in a workflow's directory.
const Name = ".gw-ledger"

// A Ledger holds the latest entries of one directory, as they were when it was opened. It
// is not safe for concurrent use.
type Ledger struct {
	// Home is the directory where the entries' paths start.
	Home string

	latest map[key]*Entry
	makers map[string]*Entry
	runs   map[string]mean
	// seen spares a file that many stages share from being read for each.
	seen map[sighting]File
}

type mean struct {
	sum time.Duration
	n   int64
}

// Open reads the ledger of a directory. It is empty if nothing has succeeded there.
func Open(home string) (*Ledger, error) {
	l := &Ledger{Home: home, latest: map[key]*Entry{}, makers: map[string]*Entry{}, runs: map[string]mean{}, seen: map[sighting]File{}}
	file, err := os.Open(filepath.Join(home, Name))
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	entries, err := readCurrent(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	for _, e := range entries {
		l.enter(e)
	}
	return l, nil
}

func (l *Ledger) enter(e *Entry) {
	for _, k := range e.keys() {
		l.latest[k] = e
	}
	for _, out := range e.Outputs {
		for _, f := range out.Files {
			l.makers[l.Locate(e, f)] = e
		}
	}
	if !e.Unfinished {
		m := l.runs[e.Step]
		l.runs[e.Step] = mean{m.sum + e.Ran, m.n + 1}
	}
}

// ErrNone is the error of [Find] if no directory above a file has a ledger.
var ErrNone = errors.New("no workflow has run in any directory above it")

// Find opens the nearest ledger above a file that knows its maker, or else the nearest.
func Find(path string) (nearest *Ledger, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	for dir, below := path, ""; dir != below; dir, below = filepath.Dir(dir), dir {
		if _, err := os.Stat(filepath.Join(dir, Name)); err != nil {
			continue
		}
		l, err := Open(dir)
		if err != nil {
			return nil, err
		}
		if _, ok := l.Maker(path); ok {
			return l, nil
		}
		if nearest == nil {
			nearest = l
		}
	}
	if nearest == nil {
		return nil, fmt.Errorf("%s: %w", path, ErrNone)
	}
	return nearest, nil
}

// Maker returns the latest entry that made a path, or a directory above it. A relative
// path starts at the ledger's home.
func (l *Ledger) Maker(path string) (*Entry, bool) {
	for path, below := job.LocalPath(l.Home, path), ""; path != below; path, below = filepath.Dir(path), path {
		if e := l.makers[path]; e != nil {
			return e, true
		}
	}
	return nil, false
}

// Locate returns where one of an entry's files is now.
func (l *Ledger) Locate(e *Entry, f File) string {
	return job.LocalPath(job.LocalPath(l.Home, e.Workdir), f.Path)
}

// MeanRun returns how long a step's items took, on average, the last time that each ran.
func (l *Ledger) MeanRun(step string) (time.Duration, bool) {
	m, ok := l.runs[step]
	return m.sum / time.Duration(max(1, m.n)), ok
}
