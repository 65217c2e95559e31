package legacy

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/gridwright/gridwright/config"
)

// priorities are the RP_HOST and RP_IM of sched.conf. Only what they exclude has a
// counterpart: a host's own priority counts, else its IM's, else the default, and 0 bars
// it.
type priorities struct {
	hosts    []*setting
	ims      map[string]*setting
	fallback *setting
}

func (c *converter) readPriorities(settings []*setting) priorities {
	p := priorities{ims: map[string]*setting{}}
	for _, s := range latest(settings, "RP_HOST", "RP_IM") {
		if c.number(s, s.value, 0); bars(s) {
			s.reason = "it bars nothing that was carried over"
		}
		switch {
		case s.index == "":
			c.mistakef(s, "it names nothing; write %s[name] = %s", s.key, s.value)
		case strings.EqualFold(s.index, "DEFAULT"):
			p.fallback = s
		case s.key == "RP_IM":
			p.ims[strings.ToLower(s.index)] = s
		default:
			p.hosts = append(p.hosts, s)
		}
	}
	return p
}

// rules returns those that let jobs go to just the hosts of an IM that are not barred,
// given the rule for them all, and the settings that they put into effect.
func (p priorities) rules(im string, all config.Rule) (rules []config.Rule, barring []*setting) {
	general := cmp.Or(p.ims[strings.ToLower(im)], p.fallback)
	for _, host := range p.hosts {
		r := all
		if r.Hosts = host.index; bars(host) {
			r.Site.Attributes = []config.Attribute{{Name: "QUEUE_STATUS", Value: "closed"}}
			barring = append(barring, host)
		}
		if bars(host) != bars(general) {
			rules = append(rules, r)
		}
	}
	if bars(general) {
		return rules, append(barring, general)
	}
	return append(rules, all), barring
}

// ofHost returns the setting that holds for a host with no IM, or nil.
func (p priorities) ofHost(name string) *setting {
	for _, s := range p.hosts {
		if strings.EqualFold(s.index, name) {
			return s
		}
	}
	return p.fallback
}

func bars(priority *setting) bool {
	if priority == nil {
		return false
	}
	n, err := strconv.Atoi(priority.value)
	return err == nil && n == 0
}

// number reads a whole number that is all or part of the value of s.
func (c *converter) number(s *setting, text string, least int) int {
	const most = 1_000_000
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		c.mistakef(s, "%q is not allowed; write a whole number from %d to %d", text, least, most)
		return least
	}
	return n
}
