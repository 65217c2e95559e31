package wire

import (
	"errors"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad/internal/credential"
)

// gramMargin is the default proxy_timeout of Globus's job manager, which refuses a proxy with less left.
const gramMargin = 10 * time.Minute

// Terms say which of a user's credentials a grid site is to see.
func (s Settings) Terms(u credential.User) credential.Terms {
	t := credential.Terms{User: u, Own: s.ToolEnv, Endpoint: s.Endpoint, Discovered: s.Discovered}
	switch s.Batch {
	case ByGRAM:
		t.Kinds, t.Margin = []credential.Kind{credential.Proxy}, gramMargin
	case ByARC:
		t.Kinds = []credential.Kind{credential.Proxy, credential.Token}
	default:
		t.Kinds = []credential.Kind{credential.Token, credential.Proxy}
	}
	return t
}

// OutageOf lays err at a step, unless it names its own or is a lack of credentials.
func OutageOf(step host.Step, err error) *host.Outage {
	if lack, ok := errors.AsType[*credential.Error](err); ok {
		return &host.Outage{Step: host.StepCredential, Message: lack.Error()}
	}
	if outage, ok := errors.AsType[*host.Outage](err); ok {
		return outage
	}
	return &host.Outage{Step: step, Message: err.Error()}
}
