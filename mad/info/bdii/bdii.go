// Package bdii owns the information driver for a BDII: an LDAP directory in which
// sites publish their queues and hardware in the GLUE 1.3 or GLUE 2 schema.
//
// A refresh is one paged search, whose records a pure mapping turns into hosts. Each
// version of GLUE is read into offers, each one way into a queue, and what follows
// is the same for both. Start at [New].
//
// It is a part of the daemon, not an API.
package bdii

import (
	"context"
	"errors"
	"fmt"
	"time"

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
	// current indexes the server to ask first: the last that answered, or the one after
	// the last that failed.
	current int
}

// New returns the source for a directory. It does no I/O.
func New(settings Settings) *Source { return &Source{settings: settings} }

// Discover describes every host in the directory, from the first server that gives a
// whole answer.
func (s *Source) Discover(ctx context.Context) (info.Answer, error) {
	searches, err := s.settings.Searches()
	if err != nil {
		return info.Answer{}, err
	}
	failures := errors.New("no server is named")
	for tried := range len(s.settings.URLs) {
		server := s.settings.URLs[s.current]
		answer, err := s.ask(ctx, server, searches, patience(ctx, len(s.settings.URLs)-tried))
		if err == nil {
			return answer, nil
		}
		s.current = (s.current + 1) % len(s.settings.URLs)
		err = fmt.Errorf("%s: %w", server, explain(ctx, err, s.settings.Base))
		if tried > 0 {
			err = fmt.Errorf("%w; %w", failures, err)
		}
		failures = err
		if ctx.Err() != nil {
			break
		}
	}
	return info.Answer{}, failures
}

// Monitor describes every host too. A search for some hosts would make the server test
// each entry against each name, and so take longer than one for all.
func (s *Source) Monitor(ctx context.Context, _ []string) (info.Answer, error) {
	return s.Discover(ctx)
}

// Close does nothing: no connection outlives a refresh.
func (s *Source) Close() {}

// patience is how long a server may be silent: its share of the time that is left. One
// that keeps sending may take longer, or a large directory might never be read.
func patience(ctx context.Context, serversLeft int) time.Duration {
	deadline, ok := ctx.Deadline()
	if !ok {
		return time.Minute
	}
	return time.Until(deadline) / time.Duration(serversLeft)
}

// ask reads the whole directory from one server.
func (s *Source) ask(ctx context.Context, server string, searches []Search, patience time.Duration) (info.Answer, error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	conn, err := s.settings.connect(ctx, server, patience)
	if err != nil {
		return info.Answer{}, err
	}
	session := newSession(conn)
	defer session.client.Close()
	// An empty answer is a failure: a BDII that has just started has not asked its sites yet.
	empty := fmt.Errorf("no queues under %s", s.settings.Base)
	if s.settings.Filter != "" {
		empty = fmt.Errorf("no queue under %s passes the filter %s", s.settings.Base, s.settings.Filter)
	}
	for _, search := range searches {
		records, err := session.fetch(search)
		if err != nil {
			return info.Answer{}, err
		}
		answer := describe(search.offers(records, newUser(s.settings.VO, s.settings.FQAN)), records)
		if len(answer.Entries) > 0 {
			return answer, nil
		}
		if len(answer.Warnings) > 0 {
			empty = fmt.Errorf("no usable queue under %s: %s", s.settings.Base, answer.Warnings[0])
		}
	}
	return info.Answer{}, empty
}
