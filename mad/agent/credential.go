package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"

	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/credential"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A bearer keeps the wallet of a grid site's agent in step with the user's variables. They
// stay in its memory: no job gets them, and they outlast the daemon that has sent them.
type bearer struct {
	// wallet is what the site's driver proves itself with, for as long as the agent lives.
	wallet *credential.Wallet

	mu       sync.Mutex
	settings wire.Settings
	// login is the environment of a login here, and given what the user's clients have had since.
	login []string
	given home.Credentials
}

func newBearer(a *agent) *bearer {
	b := &bearer{wallet: credential.NewWallet(credential.Terms{})}
	b.wallet.Admit = (&identity{agent: a}).admit
	return b
}

// An identity is whom a site knows the agent's jobs by. To anybody else it would say that there
// are no such jobs, and they would be taken for lost.
type identity struct {
	agent *agent
	// name is also on disk, for the agent's successor.
	name string
}

func (id *identity) admit(c *credential.Credential) error {
	path, name := filepath.Join(id.agent.root, "identity"), fmt.Sprintf("a %s of %s", c.Kind, cmp.Or(c.Subject, "no known subject"))
	if id.name == "" {
		id.name, _ = load[string](path) // absent until the first
	}
	if name == id.name {
		return nil
	}
	atSite := func(t *attempt) bool { // one that is being submitted detains the agent, and may run already
		return !t.over() && !t.forgotten && (t.detains || t.status.Handle != "" || t.status.Phase != job.PhaseStageIn)
	}
	if id.name != "" && id.agent.count(atSite) > 0 {
		return &credential.Error{
			Problem: credential.Unusable, Cause: fmt.Sprintf("%s is that of %s, and the jobs at the site were sent with %s", c, cmp.Or(c.Subject, "somebody else"), id.name),
			Fix: "bring that back until they have ended, or kill them",
		}
	}
	id.name = name
	if err := save(path, name); err != nil {
		slog.Warn("note whose credential is in use", "error", err)
	}
	return nil
}

func (b *bearer) greet(h wire.Hello) {
	b.change(func() { b.settings, b.given = h.Settings, home.Credentials(h.Credentials).Over(b.given) })
}

func (b *bearer) take(given home.Credentials) { b.change(func() { b.given = given.Over(b.given) }) }

func (b *bearer) loggedIn(env siteEnv) { b.change(func() { b.login = env.login }) }

func (b *bearer) change(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if f(); b.settings.Endpoint == "" {
		return
	}
	b.wallet.Set(b.settings.Terms(credential.User{Home: shell.Getenv(b.login, "HOME"), Env: b.given.Over(b.login)}))
}

// vouch describes a grid site while there is a credential for it. So no driver need tell the
// daemon of one that is missing, and a failure for want of one is never laid at the site's door.
func (b *bearer) vouch(describe describer) describer {
	return func(ctx context.Context) (host.Host, error) {
		if _, err := b.wallet.Ready(); err != nil {
			return host.Host{}, err
		}
		h, err := describe(ctx)
		c, lack := b.wallet.Ready()
		if lack != nil {
			return host.Host{}, lack
		}
		h.Credential = c.Summary()
		return h, err
	}
}

// lack says why a grid site is paused for now. It is nil at any other site.
func (b *bearer) lack() error {
	b.mu.Lock()
	grid := b.settings.Endpoint != ""
	b.mu.Unlock()
	if !grid {
		return nil
	}
	_, err := b.wallet.Ready()
	return err
}

// standing differs whenever the credential, the user's variables, or what is wrong with them, do.
func (b *bearer) standing() string {
	c, err := b.wallet.Ready()
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(c.Version, b.wallet.User().Env)
}

// changes returns a channel that is ready when a grid site's credential has been renewed
// or has expired, or its variables have changed. That is worth a description at once, whatever the back-off.
func (b *bearer) changes(ctx context.Context) <-chan struct{} {
	changed, seen := make(chan struct{}, 1), b.standing()
	go func() {
		for {
			if !chans.Sleep(ctx.Done(), credential.Pace) {
				return
			}
			if now := b.standing(); now != seen {
				seen = now
				chans.Poke(changed)
			}
		}
	}()
	return changed
}
