package simnode

import (
	"fmt"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A node that ran more than its cores allow, or ended tasks early, would flatter the daemon.
func TestTasksTakeTurns(t *testing.T) {
	start := func(token job.Token) wire.Request {
		return wire.Request{Start: &wire.Task{Token: token, Resources: job.Resources{Cores: 2}}}
	}
	onlyA := []string{"0s b is cancelled", "0s a runs", "1s a exits"}
	both := []string{"0s a runs", "1s a exits", "1s b runs", "2s b exits"}
	for name, c := range map[string]struct {
		after wire.Request
		want  []string
	}{
		"a repeated start":        {start("a"), both},
		"revoked too late":        {wire.Request{Revoke: "a"}, both},
		"revoked in line":         {wire.Request{Revoke: "b"}, onlyA},
		"forgotten in line":       {wire.Request{Forget: "b"}, onlyA},
		"cancelled while running": {wire.Request{Cancel: "a"}, []string{"0s a is cancelled", "0s b runs", "1s b exits"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if got := story(start("a"), start("b"), c.after); !slices.Equal(got, c.want) {
					t.Errorf("got %q, want %q", got, c.want)
				}
			})
		})
	}
}

// story returns the news of a node of three cores, whose tasks take a second.
func story(requests ...wire.Request) (lines []string) {
	r, w := io.Pipe()
	outbox, began := wire.NewOutbox(w), time.Now()
	time.AfterFunc(time.Minute, func() { outbox.Close() })
	node := newTasks(outbox, 3, time.Second)
	for _, request := range requests {
		node.obey(request)
	}
	for news := codec.NewReader(r); ; {
		n, err := codec.Next[wire.News](news)
		if err != nil {
			return lines
		}
		deed := "runs"
		switch result := n.Status.Result; {
		case result != nil && result.Cancelled:
			deed = "is cancelled"
		case result != nil:
			deed = "exits"
		}
		lines = append(lines, fmt.Sprintf("%s %s %s", time.Since(began).Truncate(time.Second), n.Status.Token, deed))
	}
}
