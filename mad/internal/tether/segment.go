package tether

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"strconv"
)

// A kind is what a frame says.
type kind byte

const (
	kindData kind = iota + 1 // with no payload, it is a heartbeat
	kindNext                 // the stream goes on in the next segment
	kindEnd                  // the writer has hung up
)

// A frame is a checksum of the rest, a kind, the payload's length, and the payload.
const (
	headerSize = 4 + 1 + 2
	maxPayload = 1<<16 - 1
)

func encodeFrame(k kind, payload []byte) []byte {
	frame := make([]byte, headerSize, headerSize+len(payload))
	frame[4] = byte(k)
	binary.BigEndian.PutUint16(frame[5:], uint16(len(payload)))
	frame = append(frame, payload...)
	binary.BigEndian.PutUint32(frame, crc32.ChecksumIEEE(frame[4:]))
	return frame
}

// decodeFrame reports false until data begins with a whole frame. While a write is under
// way, another node may see only its start, or zeros in place of some of its pages.
func decodeFrame(data []byte) (k kind, payload []byte, whole bool) {
	if len(data) < headerSize {
		return 0, nil, false
	}
	end := headerSize + int(binary.BigEndian.Uint16(data[5:]))
	if len(data) < end || binary.BigEndian.Uint32(data) != crc32.ChecksumIEEE(data[4:end]) {
		return 0, nil, false
	}
	return kind(data[4]), data[headerSize:end], true
}

// A cursor is a place in one direction of a line, which is a row of files: the segments.
// Each use opens the file and closes it, which is when NFS shows one node's writes to another.
type cursor struct {
	stem    string
	segment int
	offset  int64
}

func (c *cursor) path(segment int) string { return c.stem + "." + strconv.Itoa(segment) }

func (c *cursor) turn() { c.segment, c.offset = c.segment+1, 0 }

// append adds a frame. It makes no file, so it fails once the reader has removed them.
func (c *cursor) append(k kind, payload []byte) error {
	f, err := os.OpenFile(c.path(c.segment), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	n, err := f.WriteAt(encodeFrame(k, payload), c.offset)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	c.offset += int64(n)
	return nil
}

// rest returns what the segment holds past the cursor.
func (c *cursor) rest() ([]byte, error) {
	f, err := os.Open(c.path(c.segment))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.NewSectionReader(f, c.offset, 2*segmentSize))
}
