package agent

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"io"
	"os"

	"github.com/gridwright/gridwright/mad/internal/tree"
)

// A part is the start of a file.
type part struct {
	path   string
	length int64
}

func (p part) copyTo(ctx context.Context, w io.Writer) error {
	if p.length == 0 {
		return nil
	}
	file, err := os.Open(p.path)
	if err != nil {
		return err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	if _, err = io.CopyN(w, file, p.length); ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// A story is a stream so far: its parts, end to end.
type story []part

func (s story) length() (n int64) {
	for _, p := range s {
		n += p.length
	}
	return n
}

func (s story) copyTo(ctx context.Context, w io.Writer) error {
	for _, p := range s {
		if err := p.copyTo(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

func archiveStory(ctx context.Context, archive *tar.Writer, name string, s story) error {
	if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o600, Size: s.length()}); err != nil {
		return err
	}
	return s.copyTo(ctx, archive)
}

// archiveEntry adds e under the header h, whose type, mode and size it sets. Its content
// goes to also as well.
func archiveEntry(ctx context.Context, archive *tar.Writer, h *tar.Header, e tree.Entry, also ...io.Writer) error {
	switch h.Mode = int64(e.Info.Mode().Perm()); {
	case e.Link != "":
		h.Typeflag, h.Linkname = tar.TypeSymlink, e.Link
	case e.Info.IsDir():
		h.Typeflag = tar.TypeDir
	default:
		h.Typeflag, h.Size = tar.TypeReg, e.Info.Size()
	}
	if err := archive.WriteHeader(h); err != nil {
		return err
	}
	return part{e.Path, h.Size}.copyTo(ctx, io.MultiWriter(append(also, archive)...))
}

func writeArchive(path string, fill func(*tar.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(file, pipeSize)
	archive := tar.NewWriter(buffer)
	if err = fill(archive); err == nil {
		err = errors.Join(archive.Close(), buffer.Flush())
	}
	return errors.Join(err, file.Close())
}
