package agent

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A probed is a site that answers a probe with err.
type probed struct {
	batch.Passage
	err error
}

func (p probed) Make(context.Context, string) error   { return p.err }
func (p probed) Remove(context.Context, string) error { return p.err }

// A job that is forsaken is barred, and so loses its place in the queue.
func TestWhoIsForsaken(t *testing.T) {
	down := errors.New("no route to host")
	for name, c := range map[string]struct {
		site          probed
		element, want bool
	}{
		"only the batch system is silent": {want: true},
		"the whole site is out of reach":  {site: probed{err: down}},
		"an element is silent":            {element: true},
	} {
		a := &agent{site: newSiteState()}
		a.site.configure(wire.Settings{PollInterval: time.Minute})
		j := &journey{carrier: newCarrier(a), remote: c.site, tr: trail{handle: "1"}, pollErr: down, polledAt: time.Now().Add(-2 * time.Hour)}
		missing := remoteLookout{j}.missing
		if c.element {
			missing = elementLookout{remoteLookout{j}}.missing
		}
		if _, over := j.result(t.Context(), down); over || missing() != c.want {
			t.Errorf("%s: the job is over: %t; forsaken: %t, want %t", name, over, missing(), c.want)
		}
	}
}

func TestAnUnsentJobIsCancelledAtASiteThatIsNotSetUp(t *testing.T) {
	l, err := newLayout(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	a := &agent{layout: l, site: newSiteState()}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	left := &attempt{token: "1", dir: a.attempt("1"), welcome: ctx}
	if err := errors.Join(os.MkdirAll(string(left.dir), 0o700), save(left.dir.order(), order{Task: &wire.Task{}})); err != nil {
		t.Fatal(err)
	}
	if r := newCarrier(a).resume(ctx, left); !r.Cancelled {
		t.Errorf("got %+v, want it cancelled", r)
	}
}
