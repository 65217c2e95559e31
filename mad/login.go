package mad

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad/internal/transport"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// Centres lock an account after a few failed logins. So once a site is known to need
// a typed answer, it is reached only through a login that its user has opened.

// A Login is a connection to a site that its user opens by hand.
type Login = transport.Login

// LoginTo returns the login that the set whose files lie in dir would use for a site.
func LoginTo(dir, site, ssh string, options []string) Login {
	return Login{Dir: loginDir(dir, site), SSH: ssh, Options: options}
}

// Logout ends the login to a site, and reports whether there was one.
func Logout(ctx context.Context, dir, site string) (bool, error) {
	return transport.CloseLogins(ctx, loginDir(dir, site))
}

func loginsIn(dir string) string { return filepath.Join(dir, "logins") }

// loginDir is this node's alone. Another node that shares dir would take a live socket
// for a dead one, and remove it.
func loginDir(dir, site string) string {
	node, _ := os.Hostname() // a node with no name is still one node
	return filepath.Join(loginsIn(dir), url.PathEscape(site+"@"+node))
}

// Route returns how a site is reached, and whether that is only through its user's
// login. While the site holds attempts, it may differ from the configuration, or be
// missing there. The site is zero if the set has no use for it.
func (s *Set) Route(name string) (c Site, byLogin bool) {
	s.mu.Lock()
	site := s.sites[name]
	s.mu.Unlock()
	if site == nil {
		return Site{}, false
	}
	site.mu.Lock()
	defer site.mu.Unlock()
	if site.done() {
		return Site{}, false
	}
	return site.config, site.manual() || site.typing.neededAt(site.config.SSH)
}

// LoginChanged sets a site up afresh after its user has logged in or out.
func (s *Set) LoginChanged(name string) { s.site(name).reconnect(false) }

// manual is called with the lock held. Unlike other edits, this one waits for no attempt.
func (s *site) manual() bool { return s.config.ManualLogin || s.next != nil && s.next.ManualLogin }

// open starts a session: through the user's login if there is one, and else by a
// connection of its own if it may make one.
func (s *site) open(ctx context.Context, c Site) (*session, wire.Welcome, *host.Outage) {
	t := s.set.target(c)
	switch login := s.login(c); {
	case c.SSH == "":
	case login.IsOpen():
		t.Login = &login
		s.noteTyping(c.SSH)
	case !s.mayKnock(c):
		return nil, wire.Welcome{}, &host.Outage{Step: host.StepLogin}
	}
	session, w, err := openSession(ctx, s.set.programs, t, c.Settings)
	outage, failed := errors.AsType[*host.Outage](err)
	switch {
	case t.Login != nil, failed && outage.Step == host.StepConnect:
	case failed && outage.Step == host.StepLogin:
		s.noteTyping(c.SSH)
	default: // it got in by itself
		s.noteTyping("")
	}
	return session, w, outage
}

func (s *site) login(c Site) Login { return LoginTo(s.set.Dir, s.name, c.SSH, c.SSHOptions) }

// mayKnock reports whether to make a connection of our own. It uses up the user's leave
// for one.
func (s *site) mayKnock(c Site) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	asked := s.checked
	s.checked = false
	return !s.manual() && (asked || !s.typing.neededAt(c.SSH))
}

// noteTyping records which destination needs a typed answer, if any.
func (s *site) noteTyping(destination string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checked = s.checked && destination == "" // a check that came meanwhile has its answer
	if err := s.typing.set(destination); err != nil {
		s.set.Log.Warn("note whether a site needs a login", "site", s.name, "error", err)
	}
}

// wantsLogin returns the outage to report in place of o if only the user can bring the
// site back, and else nil.
func (s *site) wantsLogin(c Site, o *host.Outage) *host.Outage {
	s.mu.Lock()
	manual, typing := s.manual(), s.typing.neededAt(c.SSH)
	s.mu.Unlock()
	if o.Step != host.StepLogin && (c.SSH == "" || !manual && !typing || s.login(c).IsOpen()) {
		return nil
	}
	message := "run: gw site login " + s.name
	if !manual {
		message += " (or, if a key should do: gw site check " + s.name + ")"
	}
	if o.Message != "" {
		message += "; " + o.Message
	}
	return &host.Outage{Step: host.StepLogin, Message: message}
}

// A typingNote is the ssh destination at which a site has needed a typed answer. It is
// kept on disk for the next daemon.
type typingNote struct{ path, destination string }

func readTypingNote(dir, site string) typingNote {
	path := filepath.Join(loginsIn(dir), site+".needed")
	destination, _ := os.ReadFile(path) // most sites have none
	return typingNote{path, string(destination)}
}

func (n *typingNote) neededAt(destination string) bool {
	return destination != "" && destination == n.destination
}

func (n *typingNote) set(destination string) error {
	if destination == n.destination {
		return nil
	}
	if n.destination = destination; destination != "" {
		dir := filepath.Dir(n.path)
		return errors.Join(os.MkdirAll(dir, 0o700), renameio.WriteFile(n.path, []byte(destination), 0o600, renameio.WithTempDir(dir)))
	}
	if err := os.Remove(n.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
