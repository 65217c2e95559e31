package config

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-ldap/ldap/v3"
)

// A BDII is an LDAP directory of GLUE entries.
type BDII struct {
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

func (b *BDII) fields() []field {
	return []field{
		oneOrMany("url", &b.URLs, ldapURL, "[ldap://a.example.org:2170, ldap://b.example.org:2170]"),
		one("base", &b.Base, searchBase),
		one("vo", &b.VO, voName),
		one("fqan", &b.FQAN, fqan),
		one("filter", &b.Filter, ldapFilter),
		one("start_tls", &b.StartTLS, boolean).only(b.notTwiceTLS),
		one("ca_path", &b.CAPath, localPath).only(b.overTLS),
	}
}

func (b *BDII) has(scheme string) bool {
	return slices.ContainsFunc(b.URLs, func(server string) bool { return strings.HasPrefix(server, scheme) })
}

// notTwiceTLS lets a list mix the schemes, so that all of its servers can have TLS.
func (b *BDII) notTwiceTLS() string {
	return unless(!b.StartTLS || b.has("ldap:"), "does not apply to ldaps://, which has TLS from the start; remove it, or write ldap://")
}

func (b *BDII) overTLS() string {
	return unless(b.StartTLS || b.has("ldaps:"), "does not apply without TLS; add start_tls: true, or write ldaps://")
}

func (b *BDII) firstHost() string {
	first, err := url.Parse(cmp.Or(b.URLs...))
	if err != nil {
		return ""
	}
	return first.Hostname()
}

// settleBDII fills in the defaults, and checks what depends on more than one key.
func (d *decoder) settleBDII(b *BDII, entries map[string]entry) {
	b.Base = cmp.Or(b.Base, "o=grid")
	if b.FQAN == "" {
		return
	}
	vo := strings.Split(b.FQAN, "/")[1]
	if b.VO = cmp.Or(b.VO, vo); !strings.EqualFold(b.VO, vo) {
		d.reportf(entries["fqan"].key, "fqan is in the VO %s, but vo is %s; correct one, or remove vo", vo, b.VO)
	}
}

var (
	serverPattern = regexp.MustCompile(`^(\w[\w.-]*|\[[^\]]+\])(:\d+)?$`)
	voPattern     = regexp.MustCompile(`^\w[\w.-]*$`)
	fqanPattern   = regexp.MustCompile(`^(/\w[\w.-]*)+(?i:/Role=[\w.-]+)?(?i:/Capability=[\w.-]+)?$`)
)

// ldapURL also takes a bare host, for the port that a BDII has by custom.
func ldapURL(text string) (string, error) {
	bare := !strings.Contains(text, "://")
	u, err := url.Parse(unless(!bare, "ldap://") + text)
	if err != nil || u.Scheme != "ldap" && u.Scheme != "ldaps" || !serverPattern.MatchString(u.Host) || u.User != nil {
		return "", fmt.Errorf("%q is not an LDAP server; write it like ldap://bdii.example.org:2170, and several as [a, b]", text)
	}
	if strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return "", fmt.Errorf("%q is more than a server; put what follows the port in base and filter", text)
	}
	if port, _ := strconv.Atoi(cmp.Or(u.Port(), "1")); port < 1 || port > 65535 {
		return "", fmt.Errorf("%q has no such port; write one from 1 to 65535", text)
	}
	if bare && u.Port() == "" {
		u.Host = net.JoinHostPort(u.Hostname(), "2170")
	}
	return u.Scheme + "://" + u.Host, nil
}

func searchBase(text string) (string, error) {
	if _, err := ldap.ParseDN(text); err != nil {
		return "", fmt.Errorf("%q is not the name of an entry; write it like o=grid", text)
	}
	return oneLine(text)
}

func ldapFilter(text string) (string, error) {
	filter := strings.TrimSpace(text)
	if !strings.HasPrefix(filter, "(") {
		filter = "(" + filter + ")"
	}
	if len(filter) > maxFilterBytes {
		return "", fmt.Errorf("the filter is longer than the limit of %d KiB; shorten it", maxFilterBytes>>10)
	}
	if _, err := ldap.CompileFilter(filter); err != nil {
		return "", fmt.Errorf("%q is not an LDAP filter; write it like (a=1), and join several like (&(a=1)(b=2))", text)
	}
	return oneLine(filter)
}

func voName(text string) (string, error) {
	if !voPattern.MatchString(text) {
		return "", fmt.Errorf("%q cannot name a VO; write one name, like atlas, and any group or role in fqan", text)
	}
	return text, nil
}

func fqan(text string) (string, error) {
	if !fqanPattern.MatchString(text) {
		return "", fmt.Errorf("%q is not a VOMS attribute; write it like /atlas or /atlas/group/Role=production", text)
	}
	return text, nil
}
