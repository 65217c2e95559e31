package agent

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// An attempt at a site that shares no files with its agent has a directory on each side.
// The carrier, here, and the visitor, there, talk by these files, of which the carrier can
// only put and get whole copies.
const (
	// parcelFile goes out: a tar archive of the order, and then each input's content.
	parcelFile = "parcel.tar"
	// bulletinFile goes out with one entry, so that a failure to get it is never taken
	// for an answer.
	bulletinFile = "bulletin"
	// pulseFile changes for as long as the visitor lives.
	pulseFile = "pulse"
	// outputsFile comes back: the answer to [wire.RouteOutputs].
	outputsFile = "outputs.tar"

	// These go out as orders. What they hold does not count, as a copy is seen half made.
	barFile    = "bar"
	vacateFile = "vacate"
	cancelFile = "cancel"
)

// turnFile names the nth order to suspend or resume. A file cannot be taken back, so
// they alternate, and the carrier puts the one after the turn in the bulletin.
func turnFile(n int) string { return turnPrefix + strconv.Itoa(n) }

const turnPrefix = "turn."

func isOrder(name string) bool {
	return name == barFile || name == vacateFile || name == cancelFile || strings.HasPrefix(name, turnPrefix)
}

func verbOfTurn(n int) job.Verb {
	if n%2 == 1 {
		return job.Freeze
	}
	return job.Thaw
}

// pack writes the parcel of an order whose inputs are in the cache.
func (c *cache) pack(ctx context.Context, path string, o order) error {
	return writeArchive(path, func(archive *tar.Writer) error {
		data := codec.Encode(o)
		if err := archive.WriteHeader(&tar.Header{Name: "order", Mode: 0o600, Size: int64(len(data))}); err != nil {
			return err
		}
		if _, err := archive.Write(data); err != nil {
			return err
		}
		packed := map[wire.Hash]bool{"": true}
		for _, in := range o.Task.Files() {
			if packed[in.Hash] {
				continue
			}
			info, err := os.Stat(c.path(in.Hash))
			if err == nil {
				err = archiveStory(ctx, archive, string(in.Hash), story{{c.path(in.Hash), info.Size()}})
			}
			if packed[in.Hash] = true; err != nil {
				return err
			}
		}
		return nil
	})
}

// unpack puts a parcel's contents in the cache, which checks them, and returns its order.
func (c *cache) unpack(path string) (o order, err error) {
	file, err := os.Open(path)
	if err != nil {
		return o, err
	}
	defer file.Close()
	archive := tar.NewReader(file)
	if _, err := archive.Next(); err != nil {
		return o, err
	}
	var data bytes.Buffer
	if _, err := data.ReadFrom(archive); err != nil {
		return o, err
	}
	for o, err = codec.Decode[order](data.Bytes()); err == nil; {
		var h *tar.Header
		switch h, err = archive.Next(); {
		case errors.Is(err, io.EOF):
			return o, nil
		case err == nil && !wire.Hash(h.Name).Valid():
			err = wire.ErrWrongHash
		case err == nil:
			_, err = c.put(wire.Hash(h.Name), archive)
		}
	}
	return o, err
}
