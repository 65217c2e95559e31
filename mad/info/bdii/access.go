package bdii

import (
	"cmp"
	"fmt"
	"path"
	"strings"
)

// A user is whom access rules are applied to. One with no VO is admitted everywhere.
type user struct {
	// vo, group and role are in lower case. title is for messages.
	vo, group, role, title string
}

func newUser(vo, fqan string) user {
	u := user{vo: strings.ToLower(vo), title: cmp.Or(fqan, "the VO "+vo)}
	u.group, u.role = splitFQAN(strings.ToLower(cmp.Or(fqan, "/"+vo)))
	return u
}

// splitFQAN reads /vo[/group...][/role=r][/capability=c], where a role of null is none.
func splitFQAN(fqan string) (group, role string) {
	fqan, _, _ = strings.Cut(fqan, "/capability=")
	group, role, _ = strings.Cut(fqan, "/role=")
	if role == "null" {
		role = ""
	}
	return strings.TrimSuffix(group, "/"), role
}

// A fit is how closely a rule names the user.
type fit int

const (
	excluded fit = iota
	asAnyone
	byVO
	byWildcard
	byFQAN
)

// admission returns the closest fit among rules, and why that is none if it is. A DENY
// outweighs all else, and where nothing is allowed by name, everyone is.
func (u user) admission(rules []string) (_ fit, denied string) {
	if u.vo == "" {
		return asAnyone, ""
	}
	best, allows := excluded, false
	for _, rule := range rules {
		subject, denies := strings.CutPrefix(strings.ToLower(rule), "deny:")
		switch fit := u.fit(subject); {
		case !denies:
			best, allows = max(best, fit), true
		case fit != excluded:
			return excluded, fmt.Sprintf("the access rule %s shuts out %s", rule, u.title)
		}
	}
	switch {
	case !allows:
		return asAnyone, ""
	case best == excluded:
		return excluded, fmt.Sprintf("the access rules (%s) do not admit %s", excerpt(rules), u.title)
	}
	return best, ""
}

func excerpt(rules []string) string {
	const most = 5
	if len(rules) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(rules[:most], ", "), len(rules)-most)
	}
	return strings.Join(rules, ", ")
}

// fit applies one rule, in lower case. Old sites leave out the scheme.
func (u user) fit(rule string) fit {
	scheme, subject, found := strings.Cut(rule, ":")
	if !found {
		scheme, subject = "", rule
	}
	scheme, subject = strings.TrimSpace(scheme), strings.TrimSpace(subject)
	switch {
	case scheme != "" && scheme != "vo" && scheme != "voms" && scheme != "fqan":
		return excluded
	case subject == "*" || scheme == "" && subject == "all":
		return asAnyone
	case subject == u.vo:
		return byVO
	case !strings.HasPrefix(subject, "/") || !u.holds(subject):
		return excluded
	case strings.Contains(subject, "*"):
		return byWildcard
	}
	return byFQAN
}

// holds reports whether the user's FQAN fits a pattern. A group that ends in /* stands for
// itself and all below it, in any role unless one is named.
func (u user) holds(pattern string) bool {
	group, role := splitFQAN(pattern)
	if top, below := strings.CutSuffix(group, "/*"); below {
		return strings.HasPrefix(u.group+"/", top+"/") && (!strings.Contains(pattern, "/role=") || matches(role, u.role))
	}
	return matches(group, u.group) && matches(role, u.role)
}

func matches(pattern, name string) bool {
	ok, _ := path.Match(pattern, name) // a malformed pattern fits nobody
	return ok
}
