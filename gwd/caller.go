package gwd

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/passwd"
)

// A caller is who has made a request, with the rights that the configuration then gave
// them. Where the daemon acts for itself the caller is nil, and has all rights.
type caller struct {
	passwd.Account
	owner engine.Owner
	terms config.Terms
	admin bool
	// token is the ID of the one that they came by, or empty on the socket.
	token string
	guest *guest
}

type callerKey struct{}

func callerOf(ctx context.Context) *caller {
	c, _ := ctx.Value(callerKey{}).(*caller)
	return c
}

func (c *caller) user() job.UID {
	if c == nil {
		return job.Self
	}
	return c.owner.User()
}

// confined reports whether the caller sees only their own jobs.
func (c *caller) confined() bool { return c != nil && !c.admin }

func (c *caller) owns(o engine.Owner) bool { return o.User() == c.user() }

// controls reports whether the caller may see and change what an owner has.
func (c *caller) controls(o engine.Owner) bool { return !c.confined() || c.owns(o) }

// permit refuses what is another's. Every way to a job or a workflow passes through it.
func (c *caller) permit(o engine.Owner, what string, id int64) error {
	if c.controls(o) {
		return nil
	}
	return foreign(what, id)
}

// permitUser refuses a filter that names another user.
func (c *caller) permitUser(name string) error {
	if c.confined() && name != "" && name != c.Name {
		return denied("only an administrator may see the jobs of %q", name)
	}
	return nil
}

// lists reports whether the caller's list of one user's jobs, or of all, has an owner's.
func (c *caller) lists(user string, o engine.Owner) bool {
	return c.controls(o) && (user == "" || user == o.Name || c.owns(o) && user == c.Name)
}

// permitPriority keeps the one priority that counts against other users for admins.
func (c *caller) permitPriority(p int) error {
	if c.confined() && p == job.Urgent {
		return denied("priority %d goes before all users' jobs, and only an administrator may give it; use up to %d", p, p-1)
	}
	return nil
}

// scope sets one user's request keys apart from another's.
func (c *caller) scope(key string) string {
	if key == "" || !c.owner.Shared {
		return key
	}
	return fmt.Sprint(c.UID, "/", key)
}

// identify says who has sent a request. token is the ID of the one that they have shown.
func (d *daemon) identify(r *http.Request) (uid int, token string, err error) {
	if g, ok := r.Context().Value(grantKey{}).(*grant); ok {
		return g.UID, g.ID, nil
	}
	p := r.Context().Value(peerKey{}).(*peer)
	if p.err != nil {
		return 0, "", fmt.Errorf("find out who is calling: %w", p.err)
	}
	return p.uid, "", nil
}

// recognize returns the caller who has a user ID.
func (d *daemon) recognize(ctx context.Context, uid int) (*caller, error) {
	if !d.shared {
		if uid != os.Getuid() {
			return nil, denied("the daemon in %s serves only %s; set GW_HOME to a directory of your own", d.home, d.self.Name)
		}
		return d.callerFor(d.self), nil
	}
	account, err := d.accounts.ByUID(ctx, uid)
	switch {
	case errors.Is(err, passwd.ErrUnknown):
		return nil, denied("user %d has no account on the daemon's machine", uid)
	case err != nil:
		return nil, unavailable("look up user %d: %v", uid, err)
	}
	return d.callerFor(account), nil
}

func (d *daemon) callerFor(a passwd.Account) *caller {
	cfg := d.settings.Load()
	c := &caller{Account: a, owner: engine.Owner{UID: a.UID, Name: a.Name, Shared: d.shared}}
	if !d.shared {
		c.terms, c.admin = cfg.OwnTerms(a.Name, a.GroupNames), true
		return c
	}
	c.terms = cfg.TermsOf(a.Name, a.GroupNames)
	c.terms.Submit = c.terms.Submit && (a.UID != 0 || cfg.Shared.AllowRoot)
	c.admin = a.UID == 0 || slices.Contains(a.GroupNames, cfg.Shared.AdminGroup)
	return c
}

// whyBarred says why the caller may run no jobs, or returns "".
func (c *caller) whyBarred() string {
	switch {
	case c.terms.Submit:
		return ""
	case c.owner.Shared && c.UID == 0:
		return "jobs do not run as root; use an ordinary account, or set shared.allow_root in config.yaml"
	}
	return c.Name + " may not run jobs here; an administrator can allow that under users in config.yaml"
}
