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
