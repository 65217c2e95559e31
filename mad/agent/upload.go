package agent

import (
	"archive/tar"
	"context"
	"crypto/md5"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/mad/internal/storage"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

func (a *agent) sendManifest(w io.Writer, r *http.Request, t *attempt) error {
	cargo, err := readWhole[wire.Cargo](r)
	if err != nil {
		return err
	}
	tell := func(item wire.Item) error {
		content, err := t.dir.openItem(r.Context(), item)
		if err != nil {
			return err
		}
		defer content.Close()
		sum := md5.New()
		if _, err := io.CopyN(sum, content, item.Size); err != nil {
			return fmt.Errorf("read %s: %w", item.File, err)
		}
		item.MD5 = sum.Sum(nil)
		_, err = w.Write(codec.Encode(item))
		return err
	}
	switch {
	case cargo.Checkpoint > 0:
		return t.dir.checkpointItem(cargo.Checkpoint, tell)
	case a.packed(t):
		return t.dir.packedItems(cargo.Outputs, tell)
	}
	return t.dir.looseItems(cargo.Outputs, tell)
}

func (d attemptDir) looseItems(outputs []wire.Output, found func(wire.Item) error) error {
	for i, out := range outputs {
		if out == (wire.Output{}) {
			continue
		}
		for e, err := range out.Under(d.work()).Entries() {
			if err == nil && e.Info.Mode().IsRegular() {
				file, _ := filepath.Rel(string(d), e.Path) // both are absolute
				err = found(wire.Item{Output: i, Name: e.Name, Mode: e.Info.Mode().Perm(), File: file, Size: e.Info.Size()})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (d attemptDir) packedItems(outputs []wire.Output, found func(wire.Item) error) error {
	return d.eachPacked(outputs, func(output int, h *tar.Header, content *io.SectionReader) error {
		if h.Typeflag != tar.TypeReg {
			return nil
		}
		_, name, _ := strings.Cut(h.Name, "/")
		_, offset, _ := content.Outer()
		return found(wire.Item{Output: output, Name: filepath.Clean(name), Mode: h.FileInfo().Mode().Perm(), File: outputsFile, Offset: offset, Size: h.Size})
	})
}

// checkpointItem gives the latest checkpoint a second name, until the next is asked for. The
// runner removes the first when it has a newer one, which a long upload would never catch up with.
func (d attemptDir) checkpointItem(from int, found func(wire.Item) error) error {
	number := d.latestCheckpoint()
	if number < from {
		return fmt.Errorf("the site does not show checkpoint %d", from)
	}
	name := attemptDir("").checkpoint(number)
	earlier, _ := fs.Glob(os.DirFS(d.checkpoints()), "*.leaving") // the pattern is sound
	for _, old := range earlier {
		_ = os.Remove(filepath.Join(d.checkpoints(), old)) // a leftover goes with the attempt
	}
	if os.Link(d.file(name), d.file(name+".leaving")) == nil {
		name += ".leaving"
	}
	info, err := os.Stat(d.file(name))
	if err != nil {
		return err
	}
	return found(wire.Item{Mode: 0o600, File: name, Size: info.Size()})
}

// openItem reads an item's content, until ctx ends.
func (d attemptDir) openItem(ctx context.Context, item wire.Item) (io.ReadCloser, error) {
	if !filepath.IsLocal(item.File) {
		return nil, fmt.Errorf("%s lies outside the attempt's directory", item.File)
	}
	file, err := os.Open(d.file(item.File))
	if err != nil {
		return nil, err
	}
	return section{io.NewSectionReader(file, item.Offset, item.Size), file, context.AfterFunc(ctx, func() { _ = file.Close() })}, nil
}

type section struct {
	io.Reader
	file *os.File
	stop func() bool
}

func (s section) Close() error {
	s.stop()
	return s.file.Close()
}

func sendItem(w io.Writer, r *http.Request, t *attempt) error {
	item, err := readWhole[wire.Item](r)
	if err != nil {
		return err
	}
	content, err := t.dir.openItem(r.Context(), item)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(w, content)
	return err
}

func (a *agent) upload(_ io.Writer, r *http.Request, t *attempt) error {
	u, err := readWhole[wire.Upload](r)
	if err != nil {
		return err
	}
	client, err := a.ownStorage(r.Context())
	if err != nil {
		return err
	}
	return client.Put(r.Context(), u.URL, storage.ContentOf(u.Item, t.dir.openItem))
}
