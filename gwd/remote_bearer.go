package gwd

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/internal/passwd"
)

// openRemote lets the bearers of tokens at routes, for as long as the configuration names
// an address. It runs before the loop does.
func (d *daemon) openRemote(ctx context.Context, c config.Remote, routes http.Handler) error {
	tokens, err := d.store.Tokens()
	if err != nil {
		return advise(fmt.Errorf("read the store %s: %w", d.home.Store(), err))
	}
	for _, t := range tokens {
		d.keyring.add(t)
	}
	if err := d.dropExpiredTokens(time.Now()); err != nil {
		return err
	}
	d.remote.handler, d.remote.gate, d.remote.log = d.bearersOnly(routes), newGate(remoteLimits), d.log.Logger
	return d.remote.configure(ctx, c)
}

type grantKey struct{}

// bearersOnly stands before the routes, so a stranger learns not even which there are.
func (d *daemon) bearersOnly(routes http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		conn := connOf(r)
		hangUp := func() { time.AfterFunc(parting, func() { _ = conn.Close() }) }
		g, err := d.grantOf(r)
		if err == nil {
			err = d.remote.gate.admit(conn, g.UID)
		}
		if err != nil {
			d.log.Debug("remote client refused", "from", r.RemoteAddr, "error", err)
			w.Header().Set("Connection", "close") // or the server would read the body
			d.refuse(&response{ResponseWriter: w}, r, err)
			hangUp()
			return
		}
		ctx, cancel := context.WithCancel(context.WithValue(r.Context(), grantKey{}, g))
		defer cancel()
		// A context does not end a write to a client that has stopped reading.
		defer context.AfterFunc(g.life, func() { cancel(); hangUp() })()
		routes.ServeHTTP(w, r.WithContext(ctx))
	}
}

// grantOf returns the grant of a request's token.
func (d *daemon) grantOf(r *http.Request) (*grant, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, unauthorized("a request needs the header Authorization: Bearer TOKEN")
	}
	g, ok := d.keyring.find(time.Now(), strings.TrimSpace(secret))
	if !ok {
		return nil, unauthorized("the token is unknown, expired or revoked")
	}
	if !d.shared {
		return g, nil
	}
	// The number of an account that was removed may be given to somebody else.
	switch account, err := d.accounts.ByUID(r.Context(), g.UID); {
	case errors.Is(err, passwd.ErrUnknown), err == nil && account.Name != g.User:
		return nil, unauthorized("the token's account no longer exists")
	case err != nil:
		return nil, unavailable("look up the token's account: %v", err)
	}
	return g, nil
}
