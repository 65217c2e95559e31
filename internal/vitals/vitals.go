// Package vitals owns the measuring of a machine's clock and of the disk under one
// directory. The command, the daemon and each agent measure their own, and judge nothing.
package vitals

import (
	"time"

	"golang.org/x/sync/singleflight"
)

// Patience is how long a disk has to answer.
const Patience = 5 * time.Second

// Now is this machine's clock. Only tests set it, to play a machine whose clock is wrong.
var Now = time.Now

// A Reading is a machine's answer to one question.
type Reading struct {
	// AskedAt and AnsweredAt are by that machine's clock.
	AskedAt    time.Time `json:"asked_at"`
	AnsweredAt time.Time `json:"answered_at"`
	Disk       Disk      `json:"disk"`
}

// pending lets all who ask about a directory share one look, since none can be called off.
var pending singleflight.Group

// Take reads the disk that holds dir, or would hold it. It returns within [Patience], even if
// that hangs.
func Take(dir string) Reading {
	r := Reading{AskedAt: Now()}
	r.Disk = within(dir, measure)
	r.AnsweredAt = Now()
	return r
}

func within(dir string, look func(dir string) Disk) Disk {
	select {
	case answer := <-pending.DoChan(dir, func() (any, error) { return look(dir), nil }):
		return answer.Val.(Disk)
	case <-time.After(Patience):
		return Disk{Dir: dir, Hangs: true}
	}
}

// A Skew is how far another clock is ahead of this machine's, give or take a margin.
type Skew struct {
	Seconds       float64 `json:"seconds"`
	MarginSeconds float64 `json:"margin_seconds"`
}

// Compare finds the skew from a question that left at sent and whose answer came at received.
// The other two times are the other clock's. Nobody knows how the time on the way divides
// between there and back, so half of it is the margin.
func Compare(sent, asked, answered, received time.Time) Skew {
	there, back := asked.Sub(sent).Seconds(), received.Sub(answered).Seconds()
	return Skew{Seconds: (there - back) / 2, MarginSeconds: max(0, there+back) / 2}
}
