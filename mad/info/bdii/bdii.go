// Package bdii owns the information driver for a BDII: an LDAP directory in which
// sites publish their queues and hardware in the GLUE 1.3 or GLUE 2 schema.
//
// It is a part of the daemon, not an API.
package bdii

import (
	"context"
	"errors"

	"github.com/gridwright/gridwright/mad/info"
)

// Settings say which directory to read, and for whom.
type Settings struct {
	// URLs are servers with the same data, in the order in which they are tried.
	URLs []string
	Base string
	// VO is the user's virtual organisation, and FQAN their VOMS attribute in it.
	VO, FQAN string
	// Filter, if set, is an LDAP filter that a queue's entry must pass.
	Filter   string
	StartTLS bool
	// CAPath is a file or directory of the certificates to trust, or empty for the system's.
	CAPath string
}

// A Source is a directory as an [info.Source].
type Source struct {
	settings Settings
}

// New returns the source for a directory. It does no I/O.
func New(settings Settings) *Source { return &Source{settings: settings} }

// Discover describes every host in the directory.
func (s *Source) Discover(context.Context) (info.Answer, error) {
	return info.Answer{}, errors.ErrUnsupported
}

// Monitor describes the named hosts afresh.
func (s *Source) Monitor(ctx context.Context, _ []string) (info.Answer, error) {
	return s.Discover(ctx)
}

// Close does nothing: no connection outlives a refresh.
func (s *Source) Close() {}
