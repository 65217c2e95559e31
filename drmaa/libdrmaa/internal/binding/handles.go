package binding

import (
	"sync"
	"sync/atomic"

	"github.com/gridwright/gridwright/drmaa"
)

// A Handle is what C takes for a pointer to a template or a list. None is given
// twice, and all are odd, so a freed one or a real pointer is never mistaken for one.
type Handle uintptr

// firstHandle is above the addresses that some runtimes refuse as pointers.
const firstHandle = 1<<20 + 1

var handlesGiven atomic.Uintptr

// handles holds values for as long as C does.
type handles[T any] struct{ values sync.Map }

func (hs *handles[T]) add(out *Handle, value T) error {
	h := Handle(firstHandle + 2*handlesGiven.Add(1))
	if err := store(out, h); err != nil {
		return err
	}
	hs.values.Store(h, value)
	return nil
}

func (hs *handles[T]) find(what string, h Handle) (value T, err error) {
	v, ok := hs.values.Load(h)
	if !ok {
		return value, unknownHandle(what, h)
	}
	return v.(T), nil
}

func (hs *handles[T]) remove(what string, h Handle) error {
	if _, ok := hs.values.LoadAndDelete(h); !ok {
		return unknownHandle(what, h)
	}
	return nil
}

func unknownHandle(what string, h Handle) error {
	if h == 0 {
		return null(what)
	}
	return errorf(drmaa.ErrInvalidArgument, "%s has been freed, or is something else", what)
}

// blank leaves NULL in a result, so that the caller may free it even after an error.
func blank(out *Handle) error { return store(out, 0) }
