package drmaa

import (
	"fmt"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
)

// A contact names a session and its daemon's state directory. An empty name asks for
// a new session, and an empty home for the default daemon.
type contact struct{ session, home string }

// parseContact reads "session=NAME;home=DIR", or either half. DIR is all the rest, so
// that a path needs no quoting.
func parseContact(text string) (c contact, err error) {
	rest := strings.TrimSpace(text)
	if rest == "localhost" { // GridWay's only contact
		return c, nil
	}
	if after, ok := strings.CutPrefix(rest, "session="); ok {
		if c.session, rest, _ = strings.Cut(after, ";"); c.session == "" {
			return c, fmt.Errorf("%.80q names no session", text)
		}
	}
	home, ok := strings.CutPrefix(rest, "home=")
	if rest != "" && (!ok || home == "") {
		return c, fmt.Errorf("%.80q is not empty, session=NAME, home=DIR or session=NAME;home=DIR", text)
	}
	if c.home, err = local(home, ".", false); err != nil {
		return c, fmt.Errorf("%.80q starts at a home directory, and there is none", text)
	}
	return c, job.CheckSession(c.session)
}

func (c contact) String() string { return "session=" + c.session + ";home=" + c.home }
