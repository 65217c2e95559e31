package ledger

import (
	"errors"
	"io/fs"
	"path/filepath"
	"sync"
)

// A Writer adds entries to ledgers. Those that come for one while it waits for the disk
// share the next write. Its zero value is ready, and it is safe for concurrent use.
type Writer struct {
	mu sync.Mutex
	// last has the newest batch of each directory that is being written to.
	last map[string]*batch
}

type batch struct {
	lines []byte
	// begun is set once it takes no more lines, and err before done is closed.
	begun bool
	err   error
	done  chan struct{}
}

// Append adds entries to the ledger of a directory, and returns once they are on disk. To
// add one twice does no harm. A new file gets the mode that umask leaves.
func (w *Writer) Append(home string, umask fs.FileMode, entries ...Entry) error {
	var lines []byte
	for _, e := range entries {
		lines = appendLine(lines, &e)
	}
	b, before := w.join(home, lines)
	if b == before {
		<-b.done
		return b.err
	}
	defer close(b.done)
	if before != nil {
		<-before.done
	}
	w.mu.Lock()
	b.begun = true
	w.mu.Unlock()

	file, err := write(filepath.Join(home, Name), 0o666&^umask, b.lines)
	if b.err = err; err == nil {
		b.err = errors.Join(file.Sync(), file.Close())
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.last[home] == b {
		delete(w.last, home)
	}
	return b.err
}

// join puts lines in a batch. If that is not the one that was last before, the caller is to
// write it.
func (w *Writer) join(home string, lines []byte) (b, before *batch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.last == nil {
		w.last = map[string]*batch{}
	}
	if before = w.last[home]; before == nil || before.begun {
		w.last[home] = &batch{done: make(chan struct{})}
	}
	b = w.last[home]
	b.lines = append(b.lines, lines...)
	return b, before
}
