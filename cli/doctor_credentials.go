package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

// judgeCredentials tells of each once, however many sites need it, and of none that no site does.
func (s symptoms) judgeCredentials() []finding {
	var found []finding
	needers := map[string][]string{}
	for _, h := range s.hosts {
		f, needed := s.judgeCredential(h)
		if !needed {
			continue
		}
		if needers[f.Detail] == nil {
			found = append(found, f)
		}
		needers[f.Detail] = append(needers[f.Detail], h.Name)
	}
	for i, f := range found {
		found[i].Detail = fmt.Sprintf("for %s: %s", few(needers[f.Detail]), f.Detail)
	}
	return append(s.judgeSSHAgent(), found...)
}

func (s symptoms) judgeCredential(h client.Host) (f finding, needed bool) {
	c := h.Credential
	switch {
	case h.State == client.HostPaused:
		return checkCredential.is(sevFault, tell.OneLine(h.Error)).next(renewal(h.Error)), true
	case c == nil:
		return f, false
	case c.Warning != "":
		f = checkCredential.is(sevWarning, c.Warning).next(renewal(c.Warning))
	case c.ExpiresAt == nil:
		f = checkCredential.is(sevOK, "a "+c.Kind+" that does not say when it expires")
	default:
		f = checkCredential.is(sevOK, fmt.Sprintf("a %s of %s, good for %s", c.Kind, c.Subject, tell.Span(c.ExpiresAt.Sub(s.now).Truncate(time.Minute))))
	}
	f.ExpiresAt = c.ExpiresAt
	return f, true
}

// renewal offers the program that the drivers' own words name, if they name one.
func renewal(said string) (advice, command string) {
	for _, maker := range []string{"voms-proxy-init", "htgettoken"} {
		if strings.Contains(said, maker) {
			return "On the daemon's machine, with your community's options", maker
		}
	}
	return "Mend the credential on the daemon's machine, then", doctorAgain
}

// judgeSSHAgent cannot know whether a site needs the agent until it has refused the other keys.
func (s symptoms) judgeSSHAgent() []finding {
	agent := s.siteVitals.SSHAgent
	if agent == nil {
		return nil
	}
	const start = `eval "$(ssh-agent)" && ssh-add`
	refuser := slices.IndexFunc(s.hosts, func(h client.Host) bool { return strings.Contains(h.Error, "(publickey") })
	switch {
	case agent.Keys > 0:
		return []finding{checkSSHAgent.is(sevOK, agent.Socket+" holds "+tell.Plural(agent.Keys, "key"))}
	case agent.Error != "":
		return []finding{checkSSHAgent.is(sevWarning, fmt.Sprintf("the daemon's, %s, does not answer, so its next login may fail: %s", agent.Socket, agent.Error)).
			next("On the daemon's machine, start another, and tell the daemon", start+" && gw host")}
	case refuser < 0:
		return nil
	}
	name, state, load := s.hosts[refuser].Name, "the daemon knows of none", start
	if agent.Socket != "" {
		state, load = agent.Socket+" holds no key", "ssh-add"
	}
	return []finding{checkSSHAgent.is(sevWarning, fmt.Sprintf("%s, and %s has refused the keys in files", state, name)).
		next("If your key has a passphrase, on the daemon's machine", load+" && "+siteCommand("check", name))}
}
