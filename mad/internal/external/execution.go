package external

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/coproc"
)

// descriptionFile is GridWay's name for it, in any format.
const descriptionFile = "job.rsl.0"

// execution speaks to the execution MAD.
type execution struct {
	mad           *coproc.MAD
	host, manager string
	format        func(description) string
	timeout       time.Duration
	ids           idPool

	mu           sync.Mutex
	byName, byID map[string]*tracked
}

// A tracked is a job that has an ID.
type tracked struct {
	id      string
	changed chan struct{}

	// Guarded by the execution's mutex.
	knownTo *coproc.Process
	// said is the text of the latest callback.
	said string
	// last is set once the job is over, as a MAD then forgets it.
	last *batch.Entry
}

func newExecution(c Config, program coproc.Config, format func(description) string) *execution {
	e := &execution{host: c.Host, manager: c.Manager, format: format, timeout: c.Timeout, byName: map[string]*tracked{}, byID: map[string]*tracked{}}
	program.Callback = e.callback
	e.mad = coproc.New(program)
	return e
}

func (e *execution) track(name string) (*tracked, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if t := e.byName[name]; t != nil {
		return t, nil
	}
	id, err := e.ids.take()
	if err != nil {
		return nil, err
	}
	t := &tracked{id: id, changed: make(chan struct{}, 1)}
	e.byName[name], e.byID[id] = t, t
	return t, nil
}

func (e *execution) Forget(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if t := e.byName[name]; t != nil {
		delete(e.byName, name)
		delete(e.byID, t.id)
		e.ids.release(t.id)
	}
}

func (e *execution) Changed(name string) <-chan struct{} {
	e.mu.Lock()
	defer e.mu.Unlock()
	if t := e.byName[name]; t != nil {
		return t.changed
	}
	return nil
}

// callback takes a FAILURE for no more than a reason to poll: some MADs send it when they
// cannot reach the host.
func (e *execution) callback(id string, succeeded bool, info string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	t := e.byID[id]
	if t == nil {
		return
	}
	if entry, err := parseState(info); succeeded && err == nil && entry.State == batch.Over {
		t.last = &entry
	}
	said := fmt.Sprint(succeeded, info)
	if said == t.said { // a MAD may call back at every poll
		return
	}
	t.said = said
	chans.Poke(t.changed)
}

func parseState(text string) (batch.Entry, error) {
	switch state, code, _ := strings.Cut(text, ":"); state {
	case "PENDING":
		return batch.Entry{State: batch.Waiting}, nil
	case "SUSPENDED":
		return batch.Entry{State: batch.Waiting, Reason: "suspended"}, nil
	case "ACTIVE":
		return batch.Entry{State: batch.Running}, nil
	case "DONE":
		return batch.Entry{State: batch.Over, Failed: code != "" && code != "0"}, nil
	case "FAILED":
		return batch.Entry{State: batch.Over, Failed: true}, nil
	}
	return batch.Entry{}, fmt.Errorf("%.80q is not a job's state", text)
}

func (e *execution) Script(j batch.RemoteJob) string { return e.format(describe(j, e.manager)) }

func (e *execution) Submit(ctx context.Context, j batch.RemoteJob) (batch.Handle, error) {
	path := filepath.Join(j.Local, descriptionFile)
	if err := os.WriteFile(path, []byte(e.Script(j)), 0o600); err != nil {
		return "", err
	}
	t, err := e.track(j.Name)
	if err != nil {
		return "", err
	}
	p, err := e.mad.Process(ctx)
	if err != nil {
		return "", err
	}
	var handle string
	err = withPlainPath(path, func(path string) (err error) {
		handle, err = e.call(ctx, p, t, "SUBMIT", e.host+"/"+e.manager, path)
		return err
	})
	if refusal, ok := errors.AsType[*coproc.Refusal](err); ok {
		return "", fmt.Errorf("%w: %s", batch.ErrRefused, refusal.Message)
	} else if err != nil {
		return "", err
	}
	if err := coproc.CheckField(handle); err != nil {
		return "", fmt.Errorf("the handle %w", err)
	}
	return batch.Handle(handle), nil
}

// call notes whether p knows the job. After a failure it may not.
func (e *execution) call(ctx context.Context, p *coproc.Process, t *tracked, op string, fields ...string) (string, error) {
	info, err := p.Call(ctx, coproc.Request{Op: op, Fields: append([]string{t.id}, fields...), Limit: e.timeout})
	e.mu.Lock()
	defer e.mu.Unlock()
	if t.knownTo = p; err != nil {
		t.knownTo = nil
	}
	return info, err
}

func (e *execution) look(t *tracked) (knownTo *coproc.Process, last *batch.Entry) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return t.knownTo, t.last
}

func (e *execution) Poll(ctx context.Context, name string, h batch.Handle) (batch.Entry, error) {
	t, err := e.track(name)
	if err != nil {
		return batch.Entry{}, err
	}
	if _, last := e.look(t); last != nil {
		return *last, nil
	}
	p, err := e.mad.Process(ctx)
	if err != nil {
		return batch.Entry{}, err
	}
	var state string
	if knownTo, _ := e.look(t); knownTo == p {
		state, err = e.call(ctx, p, t, "POLL")
	} else {
		state, err = e.call(ctx, p, t, "RECOVER", string(h))
	}
	if err != nil {
		return batch.Entry{}, err
	}
	entry, err := parseState(state)
	if entry.State == batch.Over {
		e.mu.Lock()
		defer e.mu.Unlock()
		t.last = &entry
	}
	return entry, err
}

func (e *execution) Cancel(ctx context.Context, name string, h batch.Handle) error {
	t, err := e.track(name)
	if err != nil {
		return err
	}
	if knownTo, _ := e.look(t); knownTo == nil || knownTo.Ended() {
		_, err = e.Poll(ctx, name, h)
	}
	p, last := e.look(t)
	if last != nil || p == nil {
		return err
	}
	_, err = e.call(ctx, p, t, "CANCEL")
	return err
}
