package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"sync"
)

// A Hash is the SHA-256 of a file's content, in hexadecimal.
type Hash string

// ErrWrongHash is the agent's refusal of content that changed after it was hashed.
var ErrWrongHash = errors.New("the content does not have the hash that it was sent under")

// ErrFull is the agent's refusal of content for which it has no room now.
var ErrFull = errors.New("the work directory's disk is full")

// Valid reports whether h is well formed, and so safe as a file name.
func (h Hash) Valid() bool {
	sum, err := hex.DecodeString(string(h))
	return err == nil && len(sum) == sha256.Size
}

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// Copy copies r to w in pieces that suit large files.
func Copy(w io.Writer, r io.Reader) (int64, error) {
	buffer := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	// Hiding the types keeps them from taking a buffer of their own, and from splicing,
	// which holds a pipe's lock for as long as it waits on a socket.
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, buffer[:])
}

// CopyAndHash copies r to w, and returns the hash of what it copied.
func CopyAndHash(w io.Writer, r io.Reader) (Hash, error) {
	sum := sha256.New()
	_, err := Copy(io.MultiWriter(w, sum), r)
	return Hash(hex.EncodeToString(sum.Sum(nil))), err
}
