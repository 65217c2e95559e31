package credential

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gridwright/gridwright/mad/internal/shell"
)

const (
	// Pace is how often a wallet is worth a look, to notice a renewal or an expiry.
	Pace = time.Second
	// rewriteTime is how long a file may be absent or in part while it is being renewed.
	rewriteTime = 3 * time.Second
	// spurnTime is how long a site's word that a credential ends too soon is believed.
	spurnTime = 5 * time.Minute
)

// Terms say which of a user's credentials a site is to see.
type Terms struct {
	User User
	// Own are the site's own variables. They win over the user's.
	Own []string
	// Kinds are those that the site takes, the preferred one first.
	Kinds []Kind
	// Margin is how long a credential must still hold for the site to take a job.
	Margin time.Duration
	// Endpoint is the site's URL, or its host.
	Endpoint string
	// Discovered is set if only a BDII vouches for the site. It then gets a token only if
	// BEARER_TOKEN_HOSTS or the token's audience names it, for it could use the token elsewhere.
	// And its certificate must be from the grid's authorities: the web's give one to whoever has a domain.
	Discovered bool
}

// user returns the user as the site's own variables leave them.
func (t Terms) user() User {
	env := t.User.Env
	if named, _ := namedIn(t.Own, Token); named != nil { // or the user's BEARER_TOKEN would win over the site's file
		env = shell.Without(env, naming[Token]...)
	}
	return User{Home: t.User.Home, Env: slices.Concat(env, t.Own)}
}

// find returns the first credential that is there, expired or not: a site may take the next
// for another person, who has none of the jobs. Those that the site's variables name are the
// only ones. Those that the user's name come first.
func (t Terms) find(known *Credential) (*Credential, error) {
	kinds, _ := namedIn(t.Own, t.Kinds...)
	if kinds == nil {
		kinds = slices.Concat(namedIn(t.User.Env, t.Kinds...))
	}
	var causes, fixes []string
	for _, kind := range kinds {
		c, err := t.read(kind, known)
		e, _ := errors.AsType[*Error](err)
		if !IsMissing(err) {
			return c, err
		}
		causes, fixes = append(causes, e.Cause), append(fixes, e.Fix)
	}
	return nil, &Error{Problem: Missing, Cause: strings.Join(causes, ", and "), Fix: strings.Join(fixes, ", or ")}
}

func (t Terms) read(kind Kind, known *Credential) (*Credential, error) {
	u := t.user()
	if kind == Proxy {
		return u.proxy(known)
	}
	c, err := u.Token()
	if err == nil && t.Discovered && !u.entrusts(c, t.Endpoint) {
		return nil, &Error{
			Problem: Missing, Cause: c.String() + " is not sent to a host that only a BDII vouches for",
			Fix: "add " + hostname(t.Endpoint) + " to " + hostsVariable,
		}
	}
	return c, err
}

// A Wallet holds the credential that one site is to see, and follows its renewals.
// It is safe for concurrent use.
type Wallet struct {
	// Admit, if it is set before the first use, may refuse a credential that holds. It is
	// called for one at a time, and must not use the wallet.
	Admit func(*Credential) error

	transport Transport

	mu    sync.Mutex
	terms Terms
	// held is the last that could be read, and lost when it first could not.
	held *Credential
	lost time.Time
	// spurned is the one that the site found too near its end, at spurnedAt.
	spurned   Version
	spurnedAt time.Time
}

// NewWallet returns a wallet that has read nothing yet.
func NewWallet(t Terms) *Wallet { return &Wallet{terms: t, transport: Transport{insists: true}} }

// Set replaces the terms.
func (w *Wallet) Set(t Terms) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !reflect.DeepEqual(w.terms, t) {
		w.terms, w.held = t, nil
		w.transport.Reset()
	}
}

// User returns the user, with the site's own variables.
func (w *Wallet) User() User {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.terms.user()
}

// Discovered is that of the [Terms].
func (w *Wallet) Discovered() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.terms.Discovered
}

// Current returns the credential as it is now, or an [*Error] if the site cannot be shown one.
// It is cheap enough to call for each request.
func (w *Wallet) Current() (*Credential, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	c, err := w.terms.find(w.held)
	gone := w.held != nil && (err != nil || c.Path != w.held.Path)
	if lost := cmp.Or(w.lost, now); gone && now.Sub(lost) < rewriteTime && w.held.Check(now) == nil {
		c, err, w.lost = w.held, nil, lost
	} else {
		w.held, w.lost = c, time.Time{}
	}
	if err == nil {
		err = c.Check(now)
	}
	if err == nil && w.Admit != nil {
		err = w.Admit(c)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Ready is [Wallet.Current] for new work. It also fails if the credential ends too soon for the
// site, or if the authorities are not where the user says.
func (w *Wallet) Ready() (*Credential, error) {
	c, err := w.Current()
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch margin := w.terms.Margin; {
	case !c.Expires.IsZero() && time.Until(c.Expires) <= margin:
		err = c.endsTooSoon(fmt.Sprintf("the site takes no job in its last %.0f minutes", margin.Minutes()))
	case c.Version == w.spurned && time.Since(w.spurnedAt) < spurnTime:
		err = c.endsTooSoon(tooSoon)
	default:
		err = w.terms.user().checkCertDir()
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

const tooSoon = "the site has refused a job because that is too soon"

// Spurn notes that the site finds c too near its end, and returns the [*Error] which says so.
// The wallet is then not ready with c for some minutes. The site may have erred, so not for ever.
func (w *Wallet) Spurn(c *Credential) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.spurned, w.spurnedAt = c.Version, time.Now()
	return c.endsTooSoon(tooSoon)
}

// Environ returns env as a client program needs it to use the current credential and the
// site's authorities. No variable in it leads to another credential, but a program may still
// find one in /tmp, unless it is told which kind to use.
func (w *Wallet) Environ(env []string) ([]string, error) {
	c, err := w.Current()
	if err != nil {
		return nil, err
	}
	env = shell.Without(env, proxyVariable, tokenVariable, tokenFileVariable, certDirVariable, "X509_USER_CERT", "X509_USER_KEY")
	u := w.User()
	if dir := u.CertDir(); dir != "" {
		env = append(env, certDirVariable+"="+dir)
	}
	if w.Discovered() { // these take the place of the system's authorities in OpenSSL
		env = append(shell.Without(env, bundleVariable, "SSL_CERT_DIR"), bundleVariable+"="+os.DevNull, "SSL_CERT_DIR="+os.DevNull)
	} else if bundle := u.path(bundleVariable); bundle != "" {
		env = append(shell.Without(env, bundleVariable), bundleVariable+"="+bundle)
	}
	switch {
	case c.Kind == Proxy:
		return append(env, proxyVariable+"="+c.Path), nil
	case c.Path != "":
		return append(env, tokenFileVariable+"="+c.Path), nil
	}
	return append(env, tokenVariable+"="+c.token), nil
}
