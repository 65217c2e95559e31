package tether

import (
	"container/list"
	"io"
	"sync"
)

// lobbySize is how many may be at one step of the greeting.
const lobbySize = 1024

// A lobby bounds the connections that have yet to prove themselves. When it is full the
// one that has been there longest must go: a pilot is quick, so idlers cannot keep it out.
type lobby struct {
	mu      sync.Mutex
	waiting list.List // of io.Closer, oldest first
}

// enter adds c, which may be closed until leave is called.
func (l *lobby) enter(c io.Closer) (leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting.Len() == lobbySize {
		_ = l.waiting.Remove(l.waiting.Front()).(io.Closer).Close()
	}
	place := l.waiting.PushBack(c)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.waiting.Remove(place)
	}
}
