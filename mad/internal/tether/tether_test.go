package tether

import (
	"bytes"
	"crypto/rand"
	"io"
	"slices"
	"testing"

	"github.com/gridwright/gridwright/internal/pilot"
)

func noise(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}

func TestBytesPassInOrder(t *testing.T) {
	bothWays(t, func(t *testing.T, listen string, link pilot.Link) {
		s := newSite(t)
		near, far := s.connect(t, s.open(t, listen), link)
		go func() { _, _ = io.Copy(far, far) }()
		for _, c := range []struct{ size, count int }{{1, 1}, {50, 5000}, {5 << 20, 1}} {
			sent := noise(c.size * c.count)
			written := start(func() (n int, err error) {
				for message := range slices.Chunk(sent, c.size) {
					if n, err = near.Write(message); err != nil {
						break
					}
				}
				return n, err
			})
			got := make([]byte, len(sent))
			_, err := io.ReadFull(near, got)
			must(t, err)
			_, err = written()
			must(t, err)
			if !bytes.Equal(got, sent) {
				t.Errorf("%d messages of %d bytes came back changed", c.count, c.size)
			}
		}
	})
}

func TestCloseComesAfterAllThatWasWritten(t *testing.T) {
	bothWays(t, func(t *testing.T, listen string, link pilot.Link) {
		s := newSite(t)
		d := s.open(t, listen)
		for _, pilotCloses := range []bool{true, false} {
			stays, closes := s.connect(t, d, link)
			if pilotCloses {
				stays, closes = closes, stays
			}
			_, err := io.WriteString(stays, "never read, which makes TCP reset a closed socket")
			must(t, err)
			sent := noise(8 << 20)
			closed := start(func() (int, error) {
				defer closes.Close()
				return closes.Write(sent)
			})
			got, err := io.ReadAll(stays)
			must(t, err)
			if !bytes.Equal(got, sent) {
				t.Errorf("read %d bytes, which are not the %d written", len(got), len(sent))
			}
			_, err = closed()
			must(t, err)
			must(t, stays.Close())
			if left := s.litter(); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		}
	})
}

func TestCloseEndsThoseWhoWait(t *testing.T) {
	bothWays(t, func(t *testing.T, listen string, link pilot.Link) {
		s := newSite(t)
		near, far := s.connect(t, s.open(t, listen), link)
		read := start(func() (int, error) { return near.Read(make([]byte, 1)) })
		written := start(func() (int, error) { return near.Write(make([]byte, 64<<20)) })
		_, err := far.Read(make([]byte, 1))
		must(t, err)
		must(t, near.Close())
		must(t, near.Close())
		if _, err := read(); err == nil {
			t.Error("the read succeeded")
		}
		if _, err := written(); err == nil {
			t.Error("the write succeeded")
		}
		must(t, far.Close())
		if _, err := far.Read(make([]byte, 1)); err == nil {
			t.Error("a read after Close succeeded")
		}
		if left := s.litter(); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
}
