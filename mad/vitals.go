package mad

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	sshagent "golang.org/x/crypto/ssh/agent"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/vitals"
	"github.com/gridwright/gridwright/mad/internal/vet"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// vitalsPatience leaves an agent the time to say that its disk hangs.
const vitalsPatience = vitals.Patience + 2*time.Second

// Vitals are what a set finds over the connections that it has.
type Vitals struct {
	Sites []SiteVitals
	// SSHAgent is nil unless the set may make its own login to one of those.
	SSHAgent *SSHAgent
}

// SiteVitals are one site's. It has a Disk and a Clock, or an Error, unless it Dozes.
type SiteVitals struct {
	Name string
	// SSH has the arguments of ssh that lead there.
	SSH   []string
	Dozes bool
	// Disk is the one under the agent's directory, and Clock is the agent's.
	Disk  *vitals.Disk
	Clock *vitals.Skew
	// Silent is set beside Error if no agent could be heard.
	Silent bool
	Error  string
}

// An SSHAgent is the one that the set's ssh would ask for keys.
type SSHAgent struct {
	// Socket is empty if there is none.
	Socket string
	Keys   int
	Error  string
}

var errOlderAgent = errors.New("its agent is an older one, which stays until its jobs have ended")

// Vitals asks the agents of the named sites, all at once and for a few seconds at most.
// It makes no connection, and is no use of a site that would keep it from dozing.
func (s *Set) Vitals(ctx context.Context, names []string) (Vitals, error) {
	patience, cancel := context.WithTimeout(ctx, vitalsPatience)
	defer cancel()
	v := Vitals{Sites: make([]SiteVitals, len(names))}
	var asking sync.WaitGroup
	needsKeys := false
	for i, name := range names {
		c, _, err := s.Route(context.WithoutCancel(ctx), name)
		if v.Sites[i].Name = name; err != nil || c.Site == "" {
			v.Sites[i].Error = errNotConnected.Error()
			continue
		}
		if c.SSH != "" {
			v.Sites[i].SSH, needsKeys = append(slices.Clone(c.SSHOptions), c.SSH), needsKeys || !c.ManualLogin
		}
		asking.Go(func() { s.site(name).examine(patience, &v.Sites[i]) })
	}
	if needsKeys {
		v.SSHAgent = s.sshAgent(patience)
	}
	asking.Wait()
	return v, ctx.Err()
}

func (s *site) examine(ctx context.Context, v *SiteVitals) {
	if v.Dozes = s.dozes(); v.Dozes {
		return
	}
	switch r, skew, err := s.currentLink().session.takeVitals(ctx); {
	case err == nil:
		v.Disk, v.Clock = &r.Disk, &skew
	case errors.Is(err, errOlderAgent):
		v.Error = err.Error()
	case ctx.Err() != nil:
		v.Silent, v.Error = true, fmt.Sprintf("its agent has not answered for %s; it hangs, or its link is busy", vitalsPatience)
	default:
		v.Silent, v.Error = true, vet.Message(err.Error())
	}
}

// takeVitals may be called on no session.
func (s *session) takeVitals(ctx context.Context) (r vitals.Reading, _ vitals.Skew, _ error) {
	switch {
	case s == nil:
		return r, vitals.Skew{}, errNotConnected
	case s.older:
		return r, vitals.Skew{}, errOlderAgent
	}
	sent := vitals.Now()
	answer, err := s.ask(ctx, http.MethodGet, wire.RouteVitals, nil)
	received := vitals.Now()
	if err == nil {
		r, err = codec.Decode[vitals.Reading]([]byte(answer))
	}
	vet.Disk(&r.Disk)
	return r, vitals.Compare(sent, r.AskedAt, r.AnsweredAt, received), err
}

func (s *Set) sshAgent(ctx context.Context) *SSHAgent {
	s.mu.Lock()
	variables := slices.Concat(os.Environ(), s.credentials.ForSSH()) // as ssh gets them: the last wins
	s.mu.Unlock()
	a := new(SSHAgent)
	for _, v := range variables {
		if socket, ok := strings.CutPrefix(v, "SSH_AUTH_SOCK="); ok {
			a.Socket = socket
		}
	}
	if a.Socket == "" {
		return a
	}
	var err error
	if a.Keys, err = countKeys(ctx, a.Socket); err != nil {
		a.Error = err.Error()
	}
	return a
}

func countKeys(ctx context.Context, socket string) (int, error) {
	conn, err := home.Dial(ctx, socket)
	if dial, ok := errors.AsType[*net.OpError](err); ok {
		err = dial.Err
	}
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	keys, err := sshagent.NewClient(conn).List()
	return len(keys), err
}
