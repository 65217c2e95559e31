package home

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// A home directory is often shared between login nodes whose file locks do not
// see each other. So the daemon also writes its node's name in a file and keeps
// touching it, and other nodes keep out until the file is stale.
const (
	heartbeat  = 30 * time.Second
	staleAfter = 5 * time.Minute
	// A daemon that is stopping holds the lock a moment longer than its socket.
	handover = 10 * time.Second
)

// CheckOwner returns an error if a daemon on another node uses the directory.
func (d Dir) CheckOwner() error {
	info, err := os.Stat(d.Owner())
	if errors.Is(err, fs.ErrNotExist) || err == nil && time.Since(info.ModTime()) > staleAfter {
		return nil
	}
	text, err := os.ReadFile(d.Owner())
	if errors.Is(err, fs.ErrNotExist) {
		return nil // its daemon has just stopped
	}
	if err != nil {
		return err
	}
	here, err := os.Hostname()
	if err != nil {
		return err
	}
	if node := strings.TrimSpace(string(text)); node != here {
		return &ElsewhereError{d, node, here}
	}
	return nil
}

// An ElsewhereError says that a directory's daemon runs on another node.
type ElsewhereError struct {
	Dir        Dir
	Node, Here string
}

func (e *ElsewhereError) Error() string {
	return fmt.Sprintf("the daemon of %s runs on %s, and this is %s; log in there, or if that node is down, remove %s", e.Dir, e.Node, e.Here, e.Dir.Owner())
}

// Locked reports whether a process holds the daemon's lock. It makes no file.
func (d Dir) Locked() (bool, error) {
	lock := flock.New(d.Lock(), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free && err == nil, errors.Join(err, lock.Close())
}

// ErrRunning refuses a claim on a directory whose daemon answers.
var ErrRunning = errors.New("a daemon is already running")

// Claim makes the caller the one daemon of the directory, until it calls
// release.
func (d Dir) Claim(ctx context.Context) (release func(), err error) {
	if conn, err := Dial(ctx, d.Socket()); err == nil {
		return nil, errors.Join(fmt.Errorf("%w in %s", ErrRunning, d), conn.Close())
	}
	if err := d.CheckOwner(); err != nil {
		return nil, err
	}
	here, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	patience, cancel := context.WithTimeout(ctx, handover)
	defer cancel()
	lock := flock.New(d.Lock())
	if _, err := lock.TryLockContext(patience, 5*startPoll); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another daemon holds %s, or gw admin does", d.Lock())
	} else if err != nil {
		return nil, fmt.Errorf("lock %s: %w", d.Lock(), err)
	}
	if err := renameio.WriteFile(d.Owner(), []byte(here+"\n"), 0o600); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	beating, stop := context.WithCancel(context.WithoutCancel(ctx))
	go d.beat(beating)
	return func() {
		stop()
		_ = os.Remove(d.Owner()) // left behind, it only goes stale
		_ = lock.Close()
	}, nil
}

func (d Dir) beat(ctx context.Context) {
	for ticks := time.Tick(heartbeat); ; {
		select {
		case now := <-ticks:
			_ = os.Chtimes(d.Owner(), now, now) // the next beat tries again
		case <-ctx.Done():
			return
		}
	}
}
