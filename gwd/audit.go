package gwd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/audit"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/job"
)

func auditLog(dir home.Dir) string { return filepath.Join(string(dir), "audit.log") }

// A trail is a request's line in the audit log. [daemon.guard] begins and ends it, and
// handlers add what only they know.
type trail struct {
	audit.Entry
	began time.Time
}

// newTrail takes of the URL only a site's name: a user may have put a token's text in the
// place of its ID.
func newTrail(r *http.Request, action audit.Action) *trail {
	t := &trail{audit.Entry{Via: audit.Socket, Route: r.Pattern, Action: action}, time.Now()}
	if t.Site = r.PathValue("name"); r.TLS != nil {
		t.Via, t.Address = audit.TLS, r.RemoteAddr
	}
	return t
}

type trailKey struct{}

// trailOf returns a request's trail. Where the daemon acts for itself, nobody reads it.
func trailOf(ctx context.Context) *trail {
	if t, ok := ctx.Value(trailKey{}).(*trail); ok {
		return t
	}
	return &trail{}
}

// conclude counts and records a request. A status of 0 is a broken connection.
func (d *daemon) conclude(r *http.Request, status int, err error) {
	t, routed := r.Context().Value(trailKey{}).(*trail)
	if !routed { // it had no token
		t = newTrail(r, reads)
	}
	d.metrics.Answered(cmp.Or(t.Route, "none"), status, time.Since(t.began))
	d.record(t.Entry, err)
}

// record writes a line if the request was for a change, or its caller was not allowed it.
func (d *daemon) record(e audit.Entry, err error) {
	refusal, refused := errors.AsType[*client.Error](err)
	switch {
	case err == nil:
		e.Result = audit.OK
	case !refused:
		e.Result = audit.Interrupted
	default:
		e.Result = audit.Result(refusal.Code)
	}
	barred := refused && (refusal.Code == client.Denied || refusal.Code == client.Unauthorized)
	// The other messages may quote a command, an environment or the configuration.
	if barred || refused && refusal.Code == client.Limited {
		e.Reason = refusal.Message
	}
	if barred || e.Action != reads {
		d.audit.Record(e)
	}
}

// touches notes an owner whose jobs the request is about.
func (t *trail) touches(o engine.Owner) {
	if o.Shared && t.UID != nil && *t.UID != o.UID {
		t.AddOwner(o.Name)
	}
}

func (t *trail) submitted(r client.Receipt, request *job.Request) {
	t.Selection, t.Changed = r.Selection(), new(r.Count)
	t.Jobs, t.Name = []job.ID{r.FirstID}, request.Template.Title()
	if request.Priority != 0 {
		t.Values = map[string]string{"priority": strconv.Itoa(request.Priority)}
	}
}

func (t *trail) started(id job.FlowID, plan *job.Plan) { t.Flow, t.Name = &id, plan.Source }

func (t *trail) cancelled(v engine.FlowView, changed int) {
	t.Flow, t.Name, t.Changed = new(v.ID), v.Source, &changed
	t.touches(v.Owner)
}

func (t *trail) asks(c job.Control) {
	t.Action, t.Selection, c.Selection = audit.Action(c.Action), c.Selection, job.Selection{}
	c.Rows = nil // they may be millions, and hold secrets; the columns show that there were some
	t.Values = valuesOf(c)
	delete(t.Values, "action")
}

// controlled runs in the loop, while the selection is in memory.
func (t *trail) controlled(e *engine.Engine, s job.Selection, changed int) {
	t.Selection, t.Changed = s, &changed
	touch := func(id job.ID) {
		owner, _ := e.OwnerOf(id)
		t.touches(owner)
	}
	for _, id := range s.Jobs {
		touch(id)
	}
	for _, id := range s.Arrays {
		first, _ := e.FirstOf(id)
		touch(first)
	}
}

func (t *trail) purged(p client.Purge, result client.Purged) {
	if t.Selection = p.Selection; p.Empty() {
		t.Selection = result.Selection
	}
	if p.Selection = (job.Selection{}); p.DryRun {
		t.Action = reads
		return
	}
	t.Values, t.Changed = valuesOf(p), &result.Changed
}

func (t *trail) stops(s client.StopPilots) {
	t.Site, s.Site = s.Site, ""
	t.Values = valuesOf(s)
}

// notingToken has the trail say which token a handler has made or revoked.
func notingToken(f func(*http.Request) (client.Token, error)) handler {
	return value(func(r *http.Request) (client.Token, error) {
		token, err := f(r)
		if t := trailOf(r.Context()); err == nil {
			t.Name, t.Values = token.Name, map[string]string{"id": token.ID, "user": token.User, "expires_at": token.ExpiresAt.Format(time.RFC3339)}
		}
		return token, err
	})
}

// valuesOf returns as text the fields that a flat request has set.
func valuesOf[T job.Control | client.Purge | client.StopPilots](request T) map[string]string {
	var fields map[string]json.RawMessage
	data, _ := json.Marshal(request) // neither can fail, with these types
	_ = json.Unmarshal(data, &fields)
	values := make(map[string]string, len(fields))
	for name, raw := range fields {
		text := string(raw)
		_ = json.Unmarshal(raw, &text) // which leaves a number as it is
		values[name] = text
	}
	return values
}
