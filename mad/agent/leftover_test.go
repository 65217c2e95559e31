package agent

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A recital is a batch system that gives its listings in turn, and then empty ones.
type recital struct {
	batch.System
	listings  [][]batch.Entry
	cancelled []batch.Handle
}

func (r *recital) List(context.Context) (entries []batch.Entry, _ error) {
	if len(r.listings) > 0 {
		entries, r.listings = r.listings[0], r.listings[1:]
	}
	return entries, nil
}

func (r *recital) Cancel(_ context.Context, handles []batch.Handle) error {
	r.cancelled = append(r.cancelled, handles...)
	return nil
}

func TestSeeOff(t *testing.T) {
	running := batch.Entry{Handle: "1", Name: "ours", State: batch.Running}
	waiting := batch.Entry{Handle: "1", Name: "ours"}
	failed := batch.Entry{Handle: "1", Name: "ours", State: batch.Over, Fault: job.Lost("node failed")}
	again, theirs := batch.Entry{Handle: "2", Name: "ours"}, batch.Entry{Handle: "3", Name: "theirs"}
	for name, c := range map[string]struct {
		trail    trail
		listings [][]batch.Entry
		want     []batch.Handle
	}{
		"it tidies up":           {trail{entry: running}, [][]batch.Entry{{running, theirs}, {theirs}}, nil},
		"it goes back in line":   {trail{entry: running}, [][]batch.Entry{{running}, {waiting}}, []batch.Handle{"1"}},
		"it is submitted again":  {trail{entry: failed, goneAt: time.Now()}, [][]batch.Entry{{failed, again, theirs}}, []batch.Handle{"2"}},
		"it was barred, unheard": {trail{barred: true}, nil, []batch.Handle{"1"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			site, system := newSiteState(), &recital{listings: c.listings}
			site.configure(wire.Settings{PollInterval: time.Minute})
			b := &batcher{poller: newPoller(t.Context(), site)}
			c.trail.handle = "1"
			b.seeOff(&c.trail, b.poller.listing(), "ours")
			// A listing that came before its first look would show the job gone, with nothing to cancel.
			synctest.Wait()
			site.set(readiness{system: system})
			time.Sleep(time.Hour)
			synctest.Wait()
			equal(t, name+": cancelled", system.cancelled, c.want)
			equal(t, name+": followers", b.poller.followers, 0)
		})
	}
}
