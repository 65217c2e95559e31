package tether

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
)

func TestDoorEndsItsConnections(t *testing.T) {
	bothWays(t, func(t *testing.T, listen string, link pilot.Link) {
		s := newSite(t)
		d := s.open(t, listen)
		near, _ := s.connect(t, d, link)
		must(t, d.Close())
		if _, err := near.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("the pilot read %v, want EOF", err)
		}
		if _, err := d.Accept(); !errors.Is(err, net.ErrClosed) {
			t.Errorf("Accept: %v, want that it is closed", err)
		}
	})
}

func TestDoorsOpenedAtOnceShareOneSecret(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "pilots")
	doors := make([]*Door, 16)
	var opening errgroup.Group
	for i := range doors {
		opening.Go(func() (err error) {
			doors[i], err = Open(t.Context(), dir, "none")
			return err
		})
	}
	must(t, opening.Wait())
	s, err := readSecret(dir)
	must(t, err)
	current := 0
	for _, d := range doors {
		must(t, d.Close())
		if !slices.Equal(d.greeting.pilotSays, s.derive("pilot "+d.notice.Nonce)) {
			t.Error("a door has a secret of its own")
		}
		if d.Current() {
			current++
		}
	}
	if current != 1 {
		t.Errorf("%d doors are current", current)
	}
	made, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, path := range append(made, dir) {
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 || pilot.Valid(job.PilotID(info.Name())) {
			t.Errorf("%s (%v) is open to others, or named like a pilot", path, info.Mode())
		}
	}
}

func TestDamagedSecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), secretFile)
	must(t, touch(path))
	if _, err := Open(t.Context(), filepath.Dir(path), "none"); err == nil || !strings.Contains(err.Error(), path+" is damaged") {
		t.Errorf("Open: %v, want that the secret is damaged", err)
	}
}

func TestListen(t *testing.T) {
	needNetwork(t)
	taken := newSite(t).open(t, "127.0.0.1").notice.Addresses[0]
	for _, c := range []struct{ listen, address, trouble string }{
		{listen: "", address: "127.0.0.1:"},
		{listen: "0.0.0.0", address: "127.0.0.1:"},
		{listen: ":7101", address: "127.0.0.1:7101"},
		{listen: "127.0.0.2", address: "127.0.0.2:"},
		{listen: "127.0.0.2:7102", address: "127.0.0.2:7102"},
		{listen: "localhost", address: "127.0.0.1:"},
		{listen: "none"},
		{listen: taken.String(), trouble: "address already in use"},
		{listen: "192.0.2.1", trouble: "assign requested address"},
		{listen: "[2001:db8::1]", trouble: "listen tcp [2001:db8::1]:0"},
		{listen: "2001:db8::1", trouble: "listen tcp [2001:db8::1]:0"},
		{listen: ":70000", trouble: "invalid port"},
	} {
		t.Run(c.listen, func(t *testing.T) {
			s := newSite(t)
			d := s.open(t, c.listen)
			if err := d.Trouble(); (err == nil) != (c.trouble == "") || err != nil && !strings.Contains(err.Error(), c.trouble) {
				t.Errorf("Trouble: %v, want %q", err, c.trouble)
			}
			if c.address == "" {
				s.connect(t, d, pilot.Files)
				return
			}
			if got := d.notice.Addresses[0].String(); !strings.HasPrefix(got, c.address) {
				t.Errorf("the first address is %s, want %s", got, c.address)
			}
			s.connect(t, d, pilot.Network)
		})
	}
}

func TestReachable(t *testing.T) {
	var own []net.Addr
	for _, text := range []string{"127.0.0.1/8", "169.254.0.1/16", "10.0.0.1/8", "fe80::1/64", "fd00::1/64"} {
		ip, network, err := net.ParseCIDR(text)
		must(t, err)
		own = append(own, &net.IPNet{IP: ip, Mask: network.Mask})
	}
	want := []netip.Addr{netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("fd00::1"), netip.MustParseAddr("127.0.0.1")}
	if got := reachable(own); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestThousandPilotsAtOnce(t *testing.T) {
	count := 1000
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		count = 100 // the detector makes each handshake cost ten times as much
	}
	s := newSite(t)
	d := s.open(t, "127.0.0.1")
	var pilots errgroup.Group
	for i := range count {
		own := filepath.Join(s.dir, strconv.Itoa(i+2))
		must(t, os.Mkdir(own, 0o700))
		pilots.Go(func() error {
			c, err := Dial(t.Context(), own)
			if err != nil {
				return err
			}
			defer c.Close()
			_, err = io.WriteString(c, own)
			return err
		})
	}
	seen := map[string]bool{}
	for range count {
		c, err := d.Accept()
		must(t, err)
		name, err := io.ReadAll(c)
		must(t, err)
		must(t, c.Close())
		seen[string(name)] = true
	}
	must(t, pilots.Wait())
	if len(seen) != count {
		t.Errorf("%d pilots got in, want %d", len(seen), count)
	}
}

func TestKnocksAtAnotherDoorAreLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.open(t, "none")
		must(t, newKnock("ANOTHER", "1").leave(s.dir))
		time.Sleep(time.Minute)
		if len(s.litter()) != 1 {
			t.Error("the knock was taken")
		}
		s.open(t, "none")
		if left := s.litter(); len(left) > 0 {
			t.Errorf("a new door has kept %v", left)
		}
	})
}
