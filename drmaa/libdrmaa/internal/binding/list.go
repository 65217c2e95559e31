package binding

import (
	"sync"

	"github.com/gridwright/gridwright/drmaa"
)

// A Kind is one of the types of list in drmaa.h.
type Kind int

// The kinds.
const (
	Names Kind = iota
	Values
	JobIDs
)

const aList = "the list"

type list struct {
	kind  Kind
	items []string

	mu   sync.Mutex
	next int
}

func (l *Library) newList(out *Handle, kind Kind, items []string) error {
	return l.lists.add(out, &list{kind: kind, items: items})
}

func (l *Library) list(kind Kind, h Handle) (*list, error) {
	found, err := l.lists.find(aList, h)
	if err == nil && found.kind != kind {
		return nil, unknownHandle(aList, h)
	}
	return found, err
}

// Next gives a list's next item. After an error it is still the next.
func (l *Library) Next(kind Kind, h Handle, out Buffer) error {
	list, err := l.list(kind, h)
	if err != nil {
		return err
	}
	put := out.Put
	if kind == JobIDs {
		put = out.putWhole
	}
	list.mu.Lock()
	defer list.mu.Unlock()
	if list.next == len(list.items) {
		return drmaa.ErrNoMoreElements
	}
	if err := put(list.items[list.next]); err != nil {
		return err
	}
	list.next++
	return nil
}

// Count gives the number of a list's items, read or not.
func (l *Library) Count(kind Kind, h Handle, out *int32) error {
	list, err := l.list(kind, h)
	if err != nil {
		return err
	}
	return store(out, int32(len(list.items)))
}

// Release frees a list.
func (l *Library) Release(h Handle) error { return l.lists.remove(aList, h) }
