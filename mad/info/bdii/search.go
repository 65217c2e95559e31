package bdii

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-ldap/ldap/v3"
)

// A Search is all that a refresh asks of a server. It covers both versions of GLUE, as a
// server passes over the classes and attributes that it does not know.
type Search struct {
	Base, Filter string
	Attributes   []string
	PageSize     uint32
}

// Search returns the search that a source with these settings makes.
func (s Settings) Search() (Search, error) {
	own := strings.TrimSpace(s.Filter)
	if own != "" {
		if own[0] != '(' {
			own = "(" + own + ")" // as ldapsearch allows
		}
		// On its own, so that it cannot close the parentheses around it.
		if _, err := ldap.CompileFilter(own); err != nil {
			return Search{}, fmt.Errorf("the filter %s: %w", s.Filter, err)
		}
	}
	filter := "(&(|" + classes("GlueCE", "GLUE2ComputingShare") + ")" + own + ")"
	if vo := newUser(s.VO, s.FQAN).vo; vo != "" {
		// Most of a directory is the views of other VOs. One that may admit ours has its
		// name or a wildcard in a rule.
		filter += fmt.Sprintf("(&%s(|(GlueCEAccessControlBaseRule=*%s*)(GlueCEAccessControlBaseRule=*%s*)))",
			classes("GlueVOView"), ldap.EscapeFilter(vo), ldap.EscapeFilter("*"))
	}
	filter += classes("GlueCluster", "GlueSubCluster", "GLUE2MappingPolicy", "GLUE2AccessPolicy", "GLUE2ComputingService",
		"GLUE2ComputingEndpoint", "GLUE2ComputingManager", "GLUE2ExecutionEnvironment", "GLUE2Benchmark")
	return Search{Base: s.Base, Filter: "(|" + filter + ")", Attributes: slices.Concat(glue1Attributes, glue2Attributes), PageSize: 1000}, nil
}

func classes(names ...string) string {
	return "(objectClass=" + strings.Join(names, ")(objectClass=") + ")"
}

// fetch returns all of the records that a search finds, or an error.
func (s Settings) fetch(ctx context.Context, server string, search Search, patience time.Duration) ([]record, error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	conn, err := s.connect(ctx, server, patience)
	if err != nil {
		return nil, err
	}
	entries := newSieve(conn)
	client := ldap.NewConn(entries, false)
	client.Start()
	defer client.Close()
	result, err := client.SearchWithPaging(&ldap.SearchRequest{
		BaseDN: search.Base, Scope: ldap.ScopeWholeSubtree, Filter: search.Filter, Attributes: search.Attributes,
	}, search.PageSize)
	records, broken := entries.take()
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
func explain(ctx context.Context, err error, search Search) error {
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case ctx.Err() != nil || errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded):
		return errors.New("no whole answer in time")
	case ldap.IsErrorWithCode(err, ldap.LDAPResultNoSuchObject):
		return fmt.Errorf("it has no base %s; GLUE 1 is usually under o=grid, and GLUE 2 under o=glue", search.Base)
	case ldap.IsErrorWithCode(err, ldap.LDAPResultSizeLimitExceeded):
		return errors.New("its size limit cut the answer short; ask for less with base or filter")
	case ldap.IsErrorWithCode(err, ldap.LDAPResultReferral):
		return fmt.Errorf("the base %s is a referral to another server, which is not followed", search.Base)
	}
	return err
}
