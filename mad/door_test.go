package mad

import (
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gridwright/gridwright/internal/host"
)

func setWithDoors(t *testing.T) *Set {
	t.Helper()
	return &Set{Options: Options{Dir: t.TempDir()}, logins: make(chan struct{}, maxLogins), doors: map[string]*door{}}
}

// knockers has n callers enter their doors, and counts those that are let through.
// None of them gets an answer.
func knockers(t *testing.T, n int, at func(int) *door) *atomic.Int32 {
	t.Helper()
	var through atomic.Int32
	for i := range n {
		go func() {
			if leave, answer := at(i).enter(t.Context(), false); answer == nil {
				through.Add(1)
				<-t.Context().Done()
				leave()
			}
		}()
	}
	return &through
}

func wantThrough(t *testing.T, through *atomic.Int32, want int32) {
	t.Helper()
	if synctest.Wait(); through.Load() != want {
		t.Fatalf("%d have knocked, want %d", through.Load(), want)
	}
}

func TestSitesShareAKnock(t *testing.T) {
	for name, c := range map[string]struct {
		answer              *host.Outage
		waiters, latecomers int32
	}{
		"got in":  {nil, 3, 1},
		"refused": {&host.Outage{Step: host.StepConnect, Message: "Permission denied (publickey)."}, 0, 0},
		"down":    {&host.Outage{Step: host.StepConnect, Message: "Connection refused"}, 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				set := setWithDoors(t)
				at := func(int) *door { return set.door(Site{SSH: "box"}) }
				leave, _ := at(0).enter(t.Context(), false)
				waiters := knockers(t, 3, at)
				wantThrough(t, waiters, 0)
				at(0).record(c.answer)
				leave()
				wantThrough(t, waiters, c.waiters)
				time.Sleep(refusedPause - time.Second)
				wantThrough(t, knockers(t, 3, at), c.latecomers)
				if c.latecomers == 0 {
					time.Sleep(time.Second)
					wantThrough(t, knockers(t, 3, at), 1)
				}
			})
		})
	}
}

func TestHungLoginsMakeRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := setWithDoors(t)
		through := knockers(t, maxLogins+3, func(i int) *door { return set.door(Site{SSH: strconv.Itoa(i)}) })
		wantThrough(t, through, maxLogins)
		time.Sleep(loginPatience)
		wantThrough(t, through, maxLogins+3)
	})
}
