package tether

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/internal/testbed"
)

func (s site) dialing(ctx context.Context) func() (Conn, error) {
	return start(func() (Conn, error) { return Dial(ctx, s.own) })
}

func TestDialWaits(t *testing.T) {
	for name, before := range map[string]func(*testing.T, site){
		"no door":   func(*testing.T, site) {},
		"dead door": func(t *testing.T, s site) { must(t, s.open(t, "none").Close()) },
	} {
		waiting := func(end string, test func(*testing.T, site, context.CancelFunc, func() (Conn, error))) {
			t.Run(name+"/"+end, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					s := newSite(t)
					before(t, s)
					ctx, cancel := context.WithCancel(t.Context())
					defer cancel()
					dialed := s.dialing(ctx)
					time.Sleep(10 * time.Minute)
					synctest.Wait()
					if left := s.litter(); len(left) > 2 {
						t.Errorf("more than a line and a knock: %v", left)
					}
					began := time.Now()
					test(t, s, cancel, dialed)
					if took := time.Since(began); took > 3*slowest {
						t.Errorf("it took %v on the fake clock", took)
					}
					if left := s.litter(); len(left) > 0 {
						t.Errorf("left behind: %v", left)
					}
				})
			})
		}
		waiting("opened", func(t *testing.T, s site, cancel context.CancelFunc, dialed func() (Conn, error)) {
			d := s.open(t, "none")
			near, err := dialed()
			must(t, err)
			cancel() // the connection outlives it
			far := accept(t, d, near, pilot.Files)
			must(t, errors.Join(near.Close(), far.Close()))
		})
		waiting("cancelled", func(t *testing.T, _ site, cancel context.CancelFunc, dialed func() (Conn, error)) {
			cancel()
			if _, err := dialed(); !errors.Is(err, context.Canceled) {
				t.Errorf("Dial: %v, want that it is cancelled", err)
			}
		})
		waiting("removed", func(t *testing.T, s site, _ context.CancelFunc, dialed func() (Conn, error)) {
			must(t, os.RemoveAll(s.own))
			if _, err := dialed(); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("Dial: %v, want that its directory is gone", err)
			}
		})
	}
}

func TestNetworkIsPreferredAgainAfterADeadDoor(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	must(t, s.open(t, "").Close())
	dialed := s.dialing(t.Context())
	testbed.Eventually(t, "the pilot knocks", func() bool { return len(s.litter()) == 2 })
	d := s.open(t, "")
	near, err := dialed()
	must(t, err)
	accept(t, d, near, pilot.Network)
	if left := s.litter(); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestAddressThatNeverAnswers(t *testing.T) {
	t.Parallel()
	for listen, link := range map[string]pilot.Link{"": pilot.Network, "none": pilot.Files} {
		s := newSite(t)
		d := s.open(t, listen)
		s.listenAhead(t, d)
		s.connect(t, d, link)
	}
}

func TestLaterDoorTakesOver(t *testing.T) {
	bothWays(t, func(t *testing.T, listen string, link pilot.Link) {
		s := newSite(t)
		first := s.open(t, listen)
		near, _ := s.connect(t, first, link)
		second := s.open(t, listen)
		if first.Current() || !second.Current() {
			t.Errorf("current: the first %t, the second %t", first.Current(), second.Current())
		}
		if _, err := near.Read(make([]byte, 1)); err == nil {
			t.Error("the read succeeded")
		}
		if _, err := first.Accept(); !errors.Is(err, net.ErrClosed) {
			t.Errorf("the first door's Accept: %v, want that it is closed", err)
		}
		near, far := s.connect(t, second, link)
		must(t, errors.Join(near.Close(), far.Close()))
		if left := s.litter(); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
		must(t, os.Remove(filepath.Join(s.dir, doorFile)))
		if second.Current() {
			t.Error("a door that cannot be found is current")
		}
	})
}

func TestPilotLeavesAReplacedDoorThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		near, _ := s.connect(t, s.open(t, "none"), pilot.Files)
		// The door takes itself for the latest, and only the pilot knows better.
		endIfReplaced(near.(*conn), s.dir, notice{Nonce: "EARLIER"})
		if _, err := near.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
			t.Errorf("Read: %v, want that it is closed", err)
		}
	})
}
