package mad

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// An attempt can be found only by the way that it was sent. If an edit of the
// configuration led elsewhere, the attempt would look lost and run a second time.
// So a site keeps its old way for as long as it has attempts, and has that on disk
// for the case that the edit is made while no daemon runs.

// sameAgent reports whether two configurations lead to one agent's directory and its
// MADs, given that they lead to one machine.
func sameAgent(a, b Site) bool {
	return a.Workdir == b.Workdir && a.Batch == b.Batch && a.FileTransfer == b.FileTransfer && a.Endpoint == b.Endpoint && a.GridFTP == b.GridFTP &&
		(a.SSH == "") == (b.SSH == "") && sameMADs(a.External, b.External)
}

func sameMADs(a, b External) bool {
	return a.Execution == b.Execution && a.Transfer == b.Transfer && a.Format == b.Format
}

// configure reports whether the site is set up afresh.
func (s *site) configure(c Site, ch Change) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	fresh := s.retired || ch.Renews(c, &s.config, s.link.outage)
	if s.retired = false; len(s.attempts) > 0 && s.config.Site != "" && (!sameAgent(c, s.config) || c.SSH != s.config.SSH) {
		s.next = &c
	} else {
		s.config, s.next = c, nil
	}
	switch {
	case s.keepConnected():
	case fresh, ch.Asked && s.link.paused(): // an agent reads its login's variables as it is set up
		s.restart()
	case ch.Asked && s.link.outage != nil:
		s.retryNow()
	}
	return fresh
}

// retire has the site stay connected only until its attempts are over.
func (s *site) retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired, s.next = true, nil
	if len(s.attempts) > 0 && s.config.Site != "" {
		s.keepConnected()
	}
	if s.link.session != nil { // the scheduler no longer looks after its pilots
		s.link.session.send(wire.Request{Discharge: &job.PilotOrder{Gently: true}})
	}
	s.leaveIfDone()
}

// keepConnected starts the site's goroutine, and reports whether it had none.
func (s *site) keepConnected() bool {
	if s.hangUp != nil {
		return false
	}
	s.hangUp = func() {}
	s.set.tasks.Go(s.stayConnected)
	return true
}

// tryNewAddress switches at once to a configuration that differs in its ssh
// destination, when the old one is out of reach: the site has been renamed. That
// is not known of one that only its user can log in to.
func (s *site) tryNewAddress() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil || !sameAgent(*s.next, s.config) || s.byLogin(s.config) {
		return false
	}
	s.config, s.next = *s.next, nil
	return true
}

func (s *site) memo() string { return filepath.Join(s.set.Dir, "sites", s.name) }

// remember writes c down before anything is sent by it.
func (s *site) remember(c Site) error {
	data := codec.Encode(c)
	if old, _ := os.ReadFile(s.memo()); string(old) == string(data) {
		return nil
	}
	dir := filepath.Dir(s.memo())
	return errors.Join(os.MkdirAll(dir, 0o700), renameio.WriteFile(s.memo(), data, 0o600, renameio.WithTempDir(dir)))
}

// recall takes up the configuration that an earlier daemon last used.
func (s *site) recall() {
	data, err := os.ReadFile(s.memo())
	if err == nil {
		s.config, err = codec.Decode[Site](data)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.set.Log.Warn("recall how a site was reached", "site", s.name, "error", err)
	}
}
