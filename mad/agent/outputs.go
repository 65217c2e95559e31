package agent

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"net/http"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

func (a *agent) sendOutputs(w io.Writer, r *http.Request, t *attempt) error {
	outputs, err := codec.Next[[]wire.Output](codec.NewReader(r.Body))
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	if a.packed(t) {
		return t.dir.repack(archive, outputs)
	}
	var keep func(string, wire.Hash)
	if r.URL.Query().Has("keep") {
		keep = func(path string, h wire.Hash) { a.cache.adopt(path, h, t.dir, a.site.current().CacheAge) }
	}
	if err := archiveOutputs(r.Context(), archive, t.dir, outputs, keep); err != nil {
		return err
	}
	return archive.Close()
}

// archiveOutputs gives keep, if that is set, each file that is too large to travel in a task.
func archiveOutputs(ctx context.Context, archive *tar.Writer, dir attemptDir, outputs []wire.Output, keep func(string, wire.Hash)) error {
	for i, out := range outputs {
		if out == (wire.Output{}) {
			continue
		}
		for e, err := range out.Under(dir.work()).Entries() {
			if err != nil {
				return err
			}
			var sum hash.Hash
			var also []io.Writer
			if keep != nil && e.Info.Mode().IsRegular() && e.Info.Size() > wire.Small {
				sum = sha256.New()
				also = append(also, sum)
			}
			if err := archiveEntry(ctx, archive, &tar.Header{Name: path.Join(strconv.Itoa(i), e.Name), Format: tar.FormatGNU}, e, also...); err != nil {
				return err
			}
			if sum != nil {
				keep(e.Path, wire.Hash(hex.EncodeToString(sum.Sum(nil))))
			}
		}
	}
	return nil
}

// packed reports whether the attempt's outputs are in outputsFile: the visitor or the pilot
// that ran it has answered for them already.
func (a *agent) packed(t *attempt) bool { return a.site.current().Remote() || t.errand != nil }

// repack answers [wire.RouteOutputs] from outputsFile, less what goes to servers.
func (d attemptDir) repack(archive *tar.Writer, outputs []wire.Output) error {
	err := d.eachPacked(outputs, func(_ int, h *tar.Header, content *io.SectionReader) error {
		if err := archive.WriteHeader(h); err != nil {
			return err
		}
		_, err := io.CopyN(archive, content, h.Size)
		return err
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

// eachPacked calls f for each entry of outputsFile that belongs to one of the outputs.
func (d attemptDir) eachPacked(outputs []wire.Output, f func(output int, h *tar.Header, content *io.SectionReader) error) error {
	file, err := os.Open(d.file(outputsFile))
	if err != nil {
		return err
	}
	defer file.Close()
	for archive := tar.NewReader(file); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		index, _, _ := strings.Cut(h.Name, "/")
		i, err := strconv.Atoi(index)
		if err != nil || i < 0 || i >= len(outputs) || outputs[i] == (wire.Output{}) {
			continue
		}
		offset, err := file.Seek(0, io.SeekCurrent) // the reader has no buffer
		if err == nil {
			err = f(i, h, io.NewSectionReader(file, offset, h.Size))
		}
		if err != nil {
			return err
		}
	}
}

// packOutputs archives in d what the daemon will ask for of a task that has run in from.
func (d attemptDir) packOutputs(ctx context.Context, from attemptDir, task *wire.Task, r wire.Result, keep func(string, wire.Hash)) error {
	present, _ := r.Left(task.Outputs)
	present = append(present, harvest(task, r.Passed)...)
	if len(present) == 0 || r.Cancelled || r.Move != nil {
		return nil
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	err := writeArchive(d.file(outputsFile), func(archive *tar.Writer) error { return archiveOutputs(ctx, archive, from, present, keep) })
	if err != nil {
		_ = os.Remove(d.file(outputsFile)) // that makes room for the word of its failure
	}
	return err
}
