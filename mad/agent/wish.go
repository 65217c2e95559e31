package agent

import (
	"sync"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A wish is the later of the orders [job.Freeze] and [job.Thaw], or "" before either.
type wish struct {
	// changed has one reader: whoever carries the wish out, or passes it on.
	changed chan struct{}

	mu   sync.Mutex
	verb job.Verb
}

func newWish() *wish { return &wish{changed: make(chan struct{}, 1)} }

func (w *wish) set(verb job.Verb) (news bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if news, w.verb = w.verb != verb, verb; news {
		chans.Poke(w.changed)
	}
	return news
}

func (w *wish) get() job.Verb {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.verb
}

// refusal is the answer to the wish for a program that cannot be reached.
func (w *wish) refusal(why string) wire.Suspension {
	if w.get() != job.Freeze {
		return wire.Suspension{}
	}
	return wire.Suspension{Refusal: why}
}
