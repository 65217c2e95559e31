// Package codec owns the one binary encoding of the store, the agents' journals
// and the link to the agents: CBOR, with the field names of the json tags.
// Unlike JSON it keeps file names that are not UTF-8. Unknown fields are skipped,
// so a field can be added without a new version.
package codec

import (
	"bytes"
	"io"
	"math"

	"github.com/fxamacker/cbor/v2"
)

var (
	encoding = must(cbor.EncOptions{Time: cbor.TimeRFC3339NanoUTC}.UserBufferEncMode())
	decoding = must(cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32}.DecMode())
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Encode returns the encoding of v. It panics if T has no encoding, which no
// value can bring about.
func Encode[T any](v T) []byte { return must(encoding.Marshal(v)) }

// Append is [Encode] into the spare room of a slice, which saves a large value its copies.
func Append[T any](to []byte, v T) []byte {
	buffer := bytes.NewBuffer(to)
	err := encoding.MarshalToBuffer(v, buffer)
	return must(buffer.Bytes(), err)
}

// Decode returns the value that data encodes.
func Decode[T any](data []byte) (v T, err error) {
	err = decoding.Unmarshal(data, &v)
	return v, err
}

// A Reader reads encoded values that follow one another.
type Reader struct{ decoder *cbor.Decoder }

// NewReader returns a reader of r. It reads ahead.
func NewReader(r io.Reader) Reader { return Reader{decoding.NewDecoder(r)} }

// Next returns the reader's next value.
func Next[T any](r Reader) (v T, err error) {
	err = r.decoder.Decode(&v)
	return v, err
}
