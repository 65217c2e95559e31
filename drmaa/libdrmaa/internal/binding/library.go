package binding

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/gridwright/gridwright/drmaa"
)

// A Library is all that a process has of DRMAA: at most one session, and the
// templates and lists that it has not freed. The zero value is ready, and safe for
// concurrent use.
type Library struct {
	opening sync.Mutex
	current atomic.Pointer[drmaa.Session]

	templates handles[*template]
	lists     handles[*list]
}

var errNoSession = errorf(drmaa.ErrNoActiveSession, "call drmaa_init first")

func (l *Library) session() (*drmaa.Session, error) {
	if s := l.current.Load(); s != nil {
		return s, nil
	}
	return nil, errNoSession
}

// Init opens the session.
func (l *Library) Init(contact *string) error {
	l.opening.Lock()
	defer l.opening.Unlock()
	if l.current.Load() != nil {
		return errorf(drmaa.ErrAlreadyActiveSession, "call drmaa_exit first")
	}
	if contact == nil {
		contact = new("")
	}
	s, err := drmaa.Open(context.Background(), *contact)
	if err != nil {
		return err
	}
	l.current.Store(s)
	return nil
}

// Exit closes the session, which ends the waits in progress.
func (l *Library) Exit() error {
	s := l.current.Swap(nil)
	if s == nil {
		return errNoSession
	}
	return s.Close()
}

// Contact gives the session's contact or, with no session, the default one.
func (l *Library) Contact(out Buffer) error {
	if s := l.current.Load(); s != nil {
		return out.putWhole(s.Contact())
	}
	return out.Put("")
}
