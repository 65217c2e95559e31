// Package credential owns a user's grid credentials: where X.509 proxies, bearer tokens and
// trusted authorities lie, how long they last, and how they are shown and delegated.
//
// A [User] reads them afresh, with this process's rights. A [Wallet] holds the one that a
// site is to see. Nothing here writes a file or fetches one, and no error quotes a secret.
package credential

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
)

// A Kind is a way to prove who one is.
type Kind = host.CredentialKind

// The kinds.
const (
	Proxy = host.Proxy
	Token = host.Token
)

// A Version differs between any two credentials. It is no secret, and may be stored.
type Version string

func versionOf(content []byte) Version {
	sum := sha256.Sum256(content)
	return Version(hex.EncodeToString(sum[:8]))
}

// A Credential is a proxy or a token as it was read. It never changes.
type Credential struct {
	Kind Kind
	// Path is its file. The token of BEARER_TOKEN has none.
	Path string
	// Subject stays the same when it is renewed. It is empty for a token that is no JWT.
	Subject string
	// Expires is zero if it does not say.
	Expires time.Time
	Version Version

	chain    *tls.Certificate
	token    string
	audience []string
}

// Bearer returns a token's secret, and "" for a proxy.
func (c *Credential) Bearer() string { return c.token }

// String names the credential for its user.
func (c *Credential) String() string { return place(c.Kind, c.Path) }

func place(kind Kind, path string) string {
	if path == "" {
		return "the token in " + tokenVariable
	}
	return fmt.Sprintf("the %s %s", kind, path)
}

// Check returns an [*Error] if the credential has expired.
func (c *Credential) Check(now time.Time) error {
	if c.Expires.IsZero() || now.Before(c.Expires) {
		return nil
	}
	return &Error{Problem: Expired, Cause: c.String() + " expired at " + c.end(), Fix: c.renewal()}
}

func (c *Credential) endsTooSoon(why string) error {
	return &Error{Problem: Expired, Cause: fmt.Sprintf("%s expires at %s, and %s", c, c.end(), why), Fix: c.renewal()}
}

func (c *Credential) end() string { return c.Expires.Local().Format("2006-01-02 15:04 MST") }

// notice is how long before its expiry a credential draws a warning. Tokens last minutes, and
// are mostly renewed by a program.
var notice = map[Kind]time.Duration{Proxy: time.Hour, Token: 5 * time.Minute}

// Summary returns what the daemon may know of it.
func (c *Credential) Summary() *host.Credential {
	s := &host.Credential{Kind: c.Kind, Subject: c.Subject, Name: c.String(), Renewal: c.renewal()}
	if !c.Expires.IsZero() {
		s.Expires, s.WarnAt = c.Expires, c.Expires.Add(-notice[c.Kind])
	}
	return s
}

// renewal says how to renew it.
func (c *Credential) renewal() string {
	if c.Path == "" {
		return "set a new one, and run any gw command"
	}
	return "renew it with " + makers[c.Kind]
}

var makers = map[Kind]string{
	Proxy: "voms-proxy-init, arcproxy or grid-proxy-init",
	Token: "htgettoken or oidc-token",
}

var making = map[Kind]string{Proxy: "make a proxy with ", Token: "get a token with "}

// A Problem is what is wrong with a credential.
type Problem int

// The problems.
const (
	Missing Problem = iota + 1
	Expired
	// Unusable is one that cannot be read, is not safe, or is not for that server.
	Unusable
)

// An Error is a lack of credentials, which only the user can mend.
type Error struct {
	Problem    Problem
	Cause, Fix string
}

func (e *Error) Error() string {
	if e.Fix == "" {
		return e.Cause
	}
	return e.Cause + "; " + e.Fix
}

// Excuse returns a fault that costs neither a job nor its site anything, if err is a lack of
// credentials or a server that is not trusted. Otherwise it returns nil.
func Excuse(err error) *job.Fault {
	switch {
	case problemOf(err) != 0:
		return job.NewFault(job.BlameBusy, "no credential for the site", err)
	case errors.Is(err, ErrUntrusted):
		return job.NewFault(job.BlameBusy, ErrUntrusted.Error(), err)
	}
	return nil
}

// IsMissing reports whether err says that there is no credential at all.
func IsMissing(err error) bool { return problemOf(err) == Missing }

// HasExpired reports whether err says that a credential is there, and needs renewing.
func HasExpired(err error) bool { return problemOf(err) == Expired }

func problemOf(err error) Problem {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Problem
	}
	return 0
}

func unusable(fix, format string, args ...any) *Error {
	return &Error{Problem: Unusable, Cause: fmt.Sprintf(format, args...), Fix: fix}
}

// The variables that lead to credentials.
const (
	proxyVariable     = "X509_USER_PROXY"
	certDirVariable   = "X509_CERT_DIR"
	bundleVariable    = "SSL_CERT_FILE"
	tokenVariable     = "BEARER_TOKEN"
	tokenFileVariable = "BEARER_TOKEN_FILE"
	hostsVariable     = "BEARER_TOKEN_HOSTS"
	runtimeVariable   = "XDG_RUNTIME_DIR"
)

// naming has the variables by which a user picks a credential of each kind.
var naming = map[Kind][]string{Proxy: {proxyVariable}, Token: {tokenVariable, tokenFileVariable}}

// namedIn returns those of the kinds that env picks, and the others.
func namedIn(env []string, kinds ...Kind) (named, others []Kind) {
	for _, kind := range kinds {
		if (User{Env: env}).Get(naming[kind]...) != "" {
			named = append(named, kind)
		} else {
			others = append(others, kind)
		}
	}
	return named, others
}
