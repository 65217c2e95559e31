package child

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad"
	"github.com/gridwright/gridwright/mad/internal/vet"
)

// Parent and child are one program, so their protocol has no version. The parent opens
// every stream. The first carries a hello and then commands down, and news up. Each
// other carries one question down, and the parts of its answer up. After the answer to
// a call, it is that call's line.

// A hello tells the child who it is.
type hello struct {
	UID, GID      int
	Groups        []int
	Dir, Instance string
}

// A command is a call that has no answer. One of its fields is set.
type command struct {
	Order        *job.Order  `json:"order,omitempty"`
	Change       *mad.Change `json:"change,omitempty"`
	Reconnect    string      `json:"reconnect,omitempty"`
	LoginChanged string      `json:"login_changed,omitempty"`
	Credentials  *[]string   `json:"credentials,omitempty"`
}

// news is an event, and the number of commands that the child had begun by then.
type news struct {
	mad.Event
	Begun uint64 `json:"begun"`
}

// A question is a call that has an answer. One of its fields but After is set.
type question struct {
	// After is the number of commands that are to be carried out first.
	After  uint64
	Route  *string
	Log    *mad.LogQuery
	Script *job.Order
	Call   *mad.Call
	Purge  []mad.Extent
	Vitals *[]string
}

// A route is the answer to a question for one.
type route struct {
	Site    mad.Site
	ByLogin bool
}

// A part is some of an answer's bytes, or its end.
type part struct {
	Data  []byte `json:"data,omitempty"`
	End   bool   `json:"end,omitempty"`
	Error string `json:"error,omitempty"`
}

// What the child sends comes in frames that begin with their length, so that the parent
// can refuse one unread. The limits leave room for all that passes package vet.
const (
	maxNews     = vet.MaxPathBytes + 4<<20
	maxItems    = vet.MaxPaths + 1<<17
	maxPartData = 32 << 10
	maxPart     = 2 * maxPartData
)

func frame[M news | part](m M) []byte {
	data := codec.Append(make([]byte, 4, 256), m)
	binary.BigEndian.PutUint32(data, uint32(len(data)-4))
	return data
}

// readFrame returns a message and its size. It takes memory only as bytes arrive.
func readFrame[M news | part](r io.Reader, limit int) (m M, size int, err error) {
	var head [4]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return m, 0, err
	}
	length := int64(binary.BigEndian.Uint32(head[:]))
	if length > int64(limit) {
		return m, 0, fmt.Errorf("a message has %d bytes, and the limit is %d", length, limit)
	}
	data, err := io.ReadAll(io.LimitReader(r, length))
	switch {
	case err != nil:
		return m, 0, err
	case len(data) > maxItems && countItems(data) > maxItems:
		return m, 0, fmt.Errorf("a message has over %d values", maxItems)
	}
	m, err = codec.Decode[M](data)
	return m, len(data), err
}

// countItems counts the values in CBOR data (RFC 8949, section 3). One byte there may
// take eighty once decoded, and the decoder limits only each list by itself.
func countItems(data []byte) (n int) {
	const byteString, textString = 2, 3
	for ; len(data) > 0; n++ {
		major, argument := data[0]>>5, uint64(data[0]&31)
		data = data[1:]
		switch {
		case argument > 27: // a length that is left open, or no CBOR
			argument = 0
		case argument >= 24:
			width := min(len(data), 1<<(argument-24))
			argument = 0
			for _, b := range data[:width] {
				argument = argument<<8 | uint64(b)
			}
			data = data[width:]
		}
		if major == byteString || major == textString {
			data = data[min(argument, uint64(len(data))):]
		}
	}
	return n
}

// muxConfig returns what both ends agree on. The kernel tells either of the other's death.
func muxConfig() *yamux.Config {
	c := yamux.DefaultConfig()
	c.LogOutput, c.EnableKeepAlive, c.ConnectionWriteTimeout = io.Discard, false, 2*time.Minute
	return c
}

// A muxGuard is the parent's end of the link. It fails at a frame by which the child
// would ping, or open a stream: for each ping the multiplexer starts a goroutine, without
// limit.
type muxGuard struct {
	io.ReadWriteCloser
	// tripped is told of the failure, which the streams see only as their end.
	tripped func(error)
	// header has the first seen bytes of a frame's header, and body counts what is to come
	// of its data.
	header [12]byte
	seen   int
	body   uint32
}

var errUnasked = errors.New("it has begun an exchange of its own")

func (g *muxGuard) Read(p []byte) (int, error) {
	const typeData, flagSYN = 0, 1 // see yamux's spec.md
	n, err := g.ReadWriteCloser.Read(p)
	for rest := p[:n]; len(rest) > 0; {
		skipped := min(uint32(len(rest)), g.body)
		copied := copy(g.header[g.seen:], rest[skipped:])
		rest, g.body, g.seen = rest[int(skipped)+copied:], g.body-skipped, g.seen+copied
		if g.seen < len(g.header) {
			break
		}
		if binary.BigEndian.Uint16(g.header[2:])&flagSYN != 0 {
			g.tripped(errUnasked)
			return 0, errUnasked
		}
		if g.seen = 0; g.header[1] == typeData {
			g.body = binary.BigEndian.Uint32(g.header[8:])
		}
	}
	return n, err
}
