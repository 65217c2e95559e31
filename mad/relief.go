package mad

import (
	"context"
	"time"

	"github.com/gridwright/gridwright/mad/internal/chans"
)

// An agent stays for as long as a daemon is connected. So one of an older gw, which an upgrade
// has found at work, is sent away once it is idle, and the next connection starts this one's.

// The bounds on the time between two looks at such an agent. It doubles each time that one is
// sent away, as that may be unable to leave.
const (
	firstRelief   = 2 * time.Second
	longestRelief = time.Hour
)

// dispensable reports whether the site's agent is an older one with no attempt and no pilot. It
// is called with the lock held.
func (s *site) dispensable() bool {
	return s.link.session != nil && s.link.session.older && len(s.attempts) == 0 && len(s.nodes) == 0
}

// relieve ends the session whose context is ctx, once its agent is dispensable.
func (s *site) relieve(ctx context.Context) {
	for ctx.Err() == nil {
		s.mu.Lock()
		pause := max(s.reliefPause, firstRelief)
		s.mu.Unlock()
		chans.Sleep(ctx.Done(), pause)
		s.mu.Lock()
		if ctx.Err() == nil && s.dispensable() {
			s.reliefPause = min(2*pause, longestRelief)
			s.restart()
		}
		s.mu.Unlock()
	}
}

const olderAgent = "the site's agent is of an older gw, and stays until its jobs have ended"
