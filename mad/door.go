package mad

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad/internal/transport"
)

const (
	// maxLogins bounds the logins in progress over all sites, which may share a jump
	// host. OpenSSH starts to drop connections at 10 unfinished ones.
	maxLogins = 8
	// loginPatience is how long a login counts as one of those. It may be one that hangs.
	loginPatience = 5 * time.Second
)

// A door is an ssh destination with its options. Centres count failed logins by account,
// so the sites behind one door take turns at it, and share what they learn.
type door struct {
	// turn is held by the site that is finding out whether the door opens.
	turn chan struct{}
	// logins has an element for each login in progress, at any door.
	logins chan struct{}
	// note is a file that exists while typing is set, for the next daemon.
	note string

	mu sync.Mutex
	// typing is set if the door is known to need a typed answer.
	typing bool
	// failure is how the latest knock ended, at answered. It is nil if that got in.
	failure  *host.Outage
	answered time.Time
}

func doorName(c Site) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", c.SSH, c.SSHOptions)))
}

// door may be called with a site's lock held.
func (s *Set) door(c Site) *door {
	name := doorName(c)
	s.doorsMu.Lock()
	defer s.doorsMu.Unlock()
	if s.doors[name] == nil {
		note := filepath.Join(loginsIn(s.Dir), name+".needed")
		_, err := os.Stat(note)
		s.doors[name] = &door{turn: make(chan struct{}, 1), logins: s.logins, note: note, typing: err == nil}
	}
	return s.doors[name]
}

// forgetRefusals ends the pauses after refused keys: the user may have mended the cause.
func (s *Set) forgetRefusals() {
	s.doorsMu.Lock()
	defer s.doorsMu.Unlock()
	for _, d := range s.doors {
		d.mu.Lock()
		d.answered = time.Time{}
		d.mu.Unlock()
	}
}

// enter waits until the caller may knock, or returns the answer that another has got
// for it. If insist is set, it takes no such answer. Call leave, once or more, after
// the knock's own answer is recorded.
func (d *door) enter(ctx context.Context, insist bool) (leave func(), answer *host.Outage) {
	asked := time.Now()
	endTurn, err := take(ctx, d.turn)
	if err != nil {
		return nil, &host.Outage{Step: host.StepConnect, Message: err.Error()}
	}
	opens, answer := d.known(asked)
	if answer != nil && !insist {
		endTurn()
		return nil, answer
	}
	endLogin, err := take(ctx, d.logins)
	if err != nil {
		endTurn()
		return nil, &host.Outage{Step: host.StepConnect, Message: err.Error()}
	}
	if opens {
		endTurn()
	}
	patience := time.AfterFunc(loginPatience, endLogin)
	return func() {
		patience.Stop()
		endLogin()
		endTurn()
	}, nil
}

// known returns what holds for a site that has waited since asked. An older success
// does not: a key may have expired by the time that all sites reconnect at once.
func (d *door) known(asked time.Time) (opens bool, failure *host.Outage) {
	d.mu.Lock()
	defer d.mu.Unlock()
	fresh := !d.answered.Before(asked)
	switch {
	case d.failure != nil && (fresh || transport.Refused(d.failure) && time.Since(d.answered) < refusedPause):
		return false, new(*d.failure)
	case d.typing:
		return false, &host.Outage{Step: host.StepLogin}
	}
	return fresh, nil
}

// record takes the end of a knock, which is nil if it got in. It reports whether that
// has opened a door that had turned sites away.
func (d *door) record(failure *host.Outage) (reopened bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	shut := d.typing || d.failure != nil && transport.Refused(d.failure)
	if d.failure, d.answered = nil, time.Now(); failure != nil {
		d.failure = new(*failure)
	}
	return shut && failure == nil
}

func (d *door) needsTyping() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.typing
}

func (d *door) setTyping(needed bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if needed == d.typing {
		return nil
	}
	if d.typing = needed; needed {
		return errors.Join(os.MkdirAll(filepath.Dir(d.note), 0o700), os.WriteFile(d.note, nil, 0o600))
	}
	if err := os.Remove(d.note); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
