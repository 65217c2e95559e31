package stage

import "sync"

// maxMemos bounds a [memo], which begins afresh when it is full.
const maxMemos = 4096

// A memo works each value out once, however many ask for it at the same time. It keeps
// no failure.
type memo[K comparable, V any] struct {
	mu    sync.Mutex
	known map[K]func() (V, error)
}

func (m *memo[K, V]) of(key K, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	if m.known == nil || len(m.known) >= maxMemos {
		m.known = map[K]func() (V, error){}
	}
	if m.known[key] == nil {
		m.known[key] = sync.OnceValues(compute)
	}
	compute = m.known[key]
	m.mu.Unlock()

	value, err := compute()
	if err != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.known, key)
	}
	return value, err
}
