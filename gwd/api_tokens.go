package gwd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/passwd"
)

const (
	tokenLifetime    job.Seconds = 30 * 24 * 3600
	maxTokenLifetime job.Seconds = 366 * 24 * 3600
	maxTokenName                 = 100
	// maxTokens is for each user.
	maxTokens = 100
)

func (d *daemon) postTokens(r *http.Request) (client.Token, error) {
	ctx := r.Context()
	if callerOf(ctx).token != "" { // or one that was stolen would outlive its revocation
		return client.Token{}, denied("a token cannot make tokens; run gw token create on the daemon's machine")
	}
	request, err := body[client.TokenRequest](r)
	if err != nil {
		return client.Token{}, err
	}
	if err := checkTokenRequest(request); err != nil {
		return client.Token{}, invalid(err)
	}
	holder, err := d.holderOf(ctx, request.User)
	if err != nil {
		return client.Token{}, err
	}
	id, secret, hash := mint()
	t := store.Token{ID: id, Hash: hash, Name: request.Name, UID: holder.UID, User: holder.Name}
	err = d.change(ctx, func(now time.Time) error {
		t.CreatedAt, t.ExpiresAt = now, now.Add(cmp.Or(request.Lifetime, tokenLifetime).Duration()).Round(0)
		return d.addToken(now, t)
	})
	answer := describeToken(t)
	answer.Secret = secret
	return answer, err
}

func checkTokenRequest(r client.TokenRequest) error {
	switch {
	case r.Lifetime < 0 || r.Lifetime > maxTokenLifetime:
		return fmt.Errorf("a token lasts from a second to %d days", maxTokenLifetime/(24*3600))
	case len(r.Name) > maxTokenName || strings.ContainsFunc(r.Name, unicode.IsControl):
		return fmt.Errorf("a token's name is one line of at most %d bytes", maxTokenName)
	}
	return nil
}

// holderOf returns the account for which the caller asks a token, if they may.
func (d *daemon) holderOf(ctx context.Context, name string) (passwd.Account, error) {
	switch c := callerOf(ctx); {
	case name == "" || name == c.Name:
		return c.Account, nil
	case !d.shared:
		return passwd.Account{}, invalid(fmt.Errorf("this daemon serves only %s", c.Name))
	case !c.admin:
		return passwd.Account{}, denied("only an administrator may make a token for another user")
	}
	account, err := d.accounts.ByName(ctx, name)
	if err == nil { // of the names that share a number, a token is checked against the first
		account, err = d.accounts.ByUID(ctx, account.UID)
	}
	switch {
	case errors.Is(err, passwd.ErrUnknown):
		return account, invalid(err)
	case err != nil:
		return account, unavailable("%v", err)
	case account.UID == 0 && callerOf(ctx).UID != 0:
		return account, denied("only root may make a token for root")
	}
	return account, nil
}

func (d *daemon) getTokens(r *http.Request) ([]client.Token, error) {
	c, now := callerOf(r.Context()), time.Now()
	tokens := []client.Token{}
	for _, t := range d.keyring.matching(func(t store.Token) bool { return inForce(now, t) && c.controlsToken(t) }) {
		tokens = append(tokens, describeToken(t))
	}
	return tokens, nil
}

func (d *daemon) postRevoke(r *http.Request) (revoked client.Token, err error) {
	id := r.PathValue("id")
	err = d.change(r.Context(), func(now time.Time) error {
		found := d.keyring.matching(func(t store.Token) bool { return t.ID == id && inForce(now, t) })
		switch {
		case len(found) == 0: // id is not quoted, as it may be a secret given by mistake
			return &client.Error{Code: client.UnknownToken, Message: "no token has that ID; gw token list shows those that are in force"}
		case !d.caller.controlsToken(found[0]):
			return denied("token %s belongs to another user", id)
		}
		revoked = describeToken(found[0])
		return d.dropTokens(found)
	})
	return revoked, err
}

func (c *caller) controlsToken(t store.Token) bool {
	return !c.confined() || t.UID == c.UID && t.User == c.Name
}

func describeToken(t store.Token) client.Token {
	return client.Token{ID: t.ID, Name: t.Name, User: t.User, CreatedAt: t.CreatedAt.Local(), ExpiresAt: t.ExpiresAt.Local()}
}

func (d *daemon) addToken(now time.Time, t store.Token) error {
	if err := d.dropExpiredTokens(now); err != nil {
		return err
	}
	if len(d.keyring.matching(func(old store.Token) bool { return old.UID == t.UID && old.User == t.User })) >= maxTokens {
		return limited("%s has %d tokens, which is the limit; end some with gw token revoke", t.User, maxTokens)
	}
	if err := d.store.AddToken(t); err != nil {
		return err
	}
	d.keyring.add(t)
	return nil
}

func (d *daemon) dropExpiredTokens(now time.Time) error {
	return d.dropTokens(d.keyring.matching(func(t store.Token) bool { return !inForce(now, t) }))
}

func (d *daemon) dropTokens(tokens []store.Token) error {
	if len(tokens) == 0 {
		return nil
	}
	if err := d.store.DropTokens(tokens); err != nil {
		return err
	}
	for _, t := range tokens {
		d.keyring.remove(t)
	}
	return nil
}
