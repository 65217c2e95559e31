package bdii

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/go-ldap/ldap/v3"
)

// A Search asks a server for all that one version of GLUE says of queues.
type Search struct {
	Base, Filter string
	Attributes   []string
	PageSize     uint32

	offers func([]record, user) []*offer
}

// Searches returns what a source with these settings asks, in turn, until it finds queues.
// One search for both versions would cost the server half as much again.
func (s Settings) Searches() ([]Search, error) {
	own := strings.TrimSpace(s.Filter)
	if own != "" {
		if own[0] != '(' {
			own = "(" + own + ")" // as ldapsearch allows
		}
		// On its own, so that it cannot close the parentheses around it.
		if _, err := ldap.CompileFilter(own); err != nil {
			return nil, fmt.Errorf("the filter %s: %w", s.Filter, err)
		}
	}
	var views string
	if s.VO != "" {
		// Most of a directory is the views of other VOs. One that may admit ours has its
		// name or a wildcard in a rule.
		views = fmt.Sprintf("(&%s(|(GlueCEAccessControlBaseRule=*%s*)(GlueCEAccessControlBaseRule=*%s*)))",
			classes("GlueVOView"), ldap.EscapeFilter(s.VO), ldap.EscapeFilter("*"))
	}
	const pageSize = 1000
	one := "(|" + views + "(&" + classes("GlueCE") + own + ")" + classes("GlueCluster", "GlueSubCluster") + ")"
	two := "(|(&" + classes("GLUE2ComputingShare") + own + ")" + classes("GLUE2MappingPolicy", "GLUE2AccessPolicy", "GLUE2ComputingService",
		"GLUE2ComputingEndpoint", "GLUE2ComputingManager", "GLUE2ExecutionEnvironment", "GLUE2Benchmark") + ")"
	searches := []Search{{s.Base, one, glue1Attributes, pageSize, glue1Offers}, {s.Base, two, glue2Attributes, pageSize, glue2Offers}}
	// The base's name only says which is worth trying first.
	if strings.HasSuffix(strings.ToLower(s.Base), "glue") {
		slices.Reverse(searches)
	}
	return searches, nil
}

func classes(names ...string) string {
	return "(objectClass=" + strings.Join(names, ")(objectClass=") + ")"
}

// A session is a connection to a server.
type session struct {
	client  *ldap.Conn
	entries *sieve
}

func newSession(conn net.Conn) session {
	entries := newSieve(conn)
	client := ldap.NewConn(entries, false)
	client.Start()
	return session{client, entries}
}

// fetch returns all of the records that a search finds, or an error.
func (s session) fetch(search Search) ([]record, error) {
	result, err := s.client.SearchWithPaging(&ldap.SearchRequest{
		BaseDN: search.Base, Scope: ldap.ScopeWholeSubtree, Filter: search.Filter, Attributes: search.Attributes,
	}, search.PageSize)
	records, broken := s.entries.take()
	switch {
	// go-ldap keeps only the words of an error in reading. A server may hang up once it has answered.
	case err != nil && broken != nil && !ldapResult(err):
		return nil, broken
	case err != nil:
		return nil, err
	case len(result.Referrals) > 0:
		return nil, fmt.Errorf("a part of the directory is a referral to %q, which is not followed", result.Referrals[0])
	}
	return records, nil
}

// ldapResult reports whether an error is the server's own verdict.
func ldapResult(err error) bool {
	result, ok := errors.AsType[*ldap.Error](err)
	return ok && result.ResultCode < ldap.ErrorNetwork
}

// explain puts a server's failure in words that say what to do, and that are the same
// each time.
func explain(ctx context.Context, err error, base string) error {
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case ctx.Err() != nil || errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded):
		return errors.New("no whole answer in time")
	case ldap.IsErrorWithCode(err, ldap.LDAPResultNoSuchObject):
		return fmt.Errorf("it has no base %s; GLUE 1 is usually under o=grid, and GLUE 2 under o=glue", base)
	case ldap.IsErrorWithCode(err, ldap.LDAPResultSizeLimitExceeded):
		return errors.New("its size limit cut the answer short; ask for less with base or filter")
	case ldap.IsErrorWithCode(err, ldap.LDAPResultReferral):
		return fmt.Errorf("the base %s is a referral to another server, which is not followed", base)
	}
	return err
}
