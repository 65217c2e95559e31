package scheduler

import "github.com/gridwright/gridwright/internal/host"

// hasNewCredential reports whether c ends a pause, or is more than a renewal of the site's last.
func (s *site) hasNewCredential(c *host.Credential) bool {
	last := s.host.Credential
	return c != nil && (s.awaitsUser() || last != nil && (c.Name != last.Name || c.Subject != last.Subject))
}

// Identity returns the subject of the proxy by which the user's first grid site is reached, or "".
func (g *Grid) Identity() string {
	for _, s := range g.sites {
		if c := s.host.Credential; c != nil && c.Kind == host.Proxy {
			return c.Subject
		}
	}
	return ""
}
