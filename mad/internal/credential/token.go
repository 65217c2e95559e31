package credential

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Token returns the user's bearer token, which may have expired. It looks in the order of
// WLCG's discovery, but goes no further than a file that is named: the next might be
// another identity's. Its error is an [*Error].
func (u User) Token() (*Credential, error) {
	if text := strings.TrimSpace(u.Get(tokenVariable)); text != "" {
		return parseToken("", []byte(text))
	}
	if path := u.path(tokenFileVariable); path != "" {
		text, err := readNamed(tokenFileVariable, path, nil)
		if err != nil {
			return nil, readError(Token, path, err)
		}
		return parseToken(path, text)
	}
	var first error
	for _, dir := range []string{u.path(runtimeVariable), sharedTemp} {
		if dir == "" {
			continue
		}
		c, err := usualToken(ownFile(dir, "bt_u"))
		if !IsMissing(err) {
			return c, err
		}
		if first == nil {
			first = err
		}
	}
	return nil, first
}

func usualToken(path string) (*Credential, error) {
	text, err := readFile(path, private)
	if err != nil {
		return nil, readError(Token, path, err)
	}
	return parseToken(path, text)
}

// parseToken believes what a JWT says of itself. To check that is the server's business.
func parseToken(path string, text []byte) (*Credential, error) {
	text = bytes.TrimSpace(text)
	c := &Credential{Kind: Token, Path: path, Version: versionOf(text), token: string(text)}
	if len(text) == 0 {
		return nil, &Error{Problem: Missing, Cause: c.String() + " is empty", Fix: c.renewal()}
	}
	if bytes.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, unusable(c.renewal(), "%s is not one line of plain text", c)
	}
	if parts := strings.Split(c.token, "."); len(parts) == 3 {
		var claims struct {
			Issuer   string   `json:"iss"`
			Subject  string   `json:"sub"`
			Audience audience `json:"aud"`
			Expires  float64  `json:"exp"`
		}
		if payload, err := base64.RawURLEncoding.DecodeString(parts[1]); err == nil && json.Unmarshal(payload, &claims) == nil {
			c.Subject, c.audience = strings.Trim(claims.Issuer+","+claims.Subject, ","), claims.Audience
			const farOff = 1 << 33 // seconds, past the year 2200
			if claims.Expires > 0 && claims.Expires < farOff {
				c.Expires = time.Unix(int64(claims.Expires), 0)
			}
		}
	}
	return c, nil
}

// An audience is one string in a JWT, or a list of them.
type audience []string

func (a *audience) UnmarshalJSON(text []byte) error {
	var one string
	if json.Unmarshal(text, &one) == nil {
		*a = audience{one}
		return nil
	}
	return json.Unmarshal(text, (*[]string)(a))
}

func (u User) tokenHosts() []string {
	return strings.FieldsFunc(u.Get(hostsVariable), func(r rune) bool { return r == ',' || r == ' ' })
}

// NamesForToken reports whether BEARER_TOKEN_HOSTS lists a server. A bare name means HTTPS.
func (u User) NamesForToken(server *url.URL) bool {
	return slices.ContainsFunc(u.tokenHosts(), func(host string) bool {
		if !strings.Contains(host, "://") {
			host = "https://" + host
		}
		return strings.EqualFold(strings.TrimSuffix(host, "/"), server.Scheme+"://"+server.Host)
	})
}

// entrusts reports whether the user, or the issuer of the token, has named a site's host.
// The port does not count, since a BDII spells out those that people leave away.
func (u User) entrusts(c *Credential, endpoint string) bool {
	host := hostname(endpoint)
	return host != "" && slices.ContainsFunc(append(u.tokenHosts(), c.audience...), func(name string) bool {
		return name != anyAudience && strings.EqualFold(hostname(name), host)
	})
}

// anyAudience is how WLCG's tokens say that they are good at every server.
const anyAudience = "https://wlcg.cern.ch/jwt/v1/any"

// hostname takes a URL, or a host with or without a port.
func hostname(server string) string {
	if !strings.Contains(server, "://") {
		server = "//" + server
	}
	u, err := url.Parse(server)
	if err != nil {
		return ""
	}
	return u.Hostname()
}
