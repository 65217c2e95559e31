package drmaa

import "sync"

// locks is a mutex for each job, which takes memory only while it is held.
type locks struct {
	// held maps a JobID to a channel that is closed when its lock is given up.
	held sync.Map
}

func (l *locks) lock(id JobID) (unlock func()) {
	mine := make(chan struct{})
	for {
		other, taken := l.held.LoadOrStore(id, mine)
		if !taken {
			return func() {
				l.held.Delete(id)
				close(mine)
			}
		}
		<-other.(chan struct{})
	}
}
