package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gridwright/gridwright/gwd/internal/store"
)

// A File is a backup that is whole, and of a known format.
type File struct {
	Label
	file *os.File
	size int64 // of the archive
}

// Open reads all of a file, and returns it if it can be restored.
func Open(path string) (*File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file; name a file that gw admin backup wrote", path)
	}
	f := &File{size: info.Size() - sha256.Size}
	if f.file, err = os.Open(path); err != nil {
		return nil, err
	}
	if err := f.verify(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), f.Close())
	}
	return f, nil
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

func (f *File) archive() io.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(f.file, 0, max(0, f.size)), bufferSize)
}

// labelled moves on to an archive's first entry, and reports whether that is a label.
func labelled(archive *tar.Reader) bool {
	h, err := archive.Next()
	return err == nil && h.Name == labelName
}

func (f *File) verify() error {
	archive := tar.NewReader(f.archive())
	if !labelled(archive) {
		return errors.New("it is not a backup, or its start is damaged; name a file as gw admin backup wrote it")
	}
	damaged := errors.New("it is cut short or damaged, since its checksum does not match; use another backup")
	if json.NewDecoder(io.LimitReader(archive, bufferSize)).Decode(&f.Label) != nil {
		return damaged
	}
	// A newer program may sum in another way.
	if err := store.CheckFormat(f.Format); err != nil {
		return err
	}
	sum, want := sha256.New(), make([]byte, sha256.Size)
	if _, err := io.Copy(sum, f.archive()); err != nil {
		return err
	}
	if _, err := f.file.ReadAt(want, f.size); err != nil {
		return err
	}
	if !bytes.Equal(sum.Sum(nil), want) {
		return damaged
	}
	return nil
}

// Unpack loads the records into a new store, and writes the files below dir, durably.
func (f *File) Unpack(ctx context.Context, s *store.Store, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for archive := tar.NewReader(f.archive()); ctx.Err() == nil; {
		h, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return syncTree(dir)
		case err != nil, h.Name == labelName:
		case strings.HasPrefix(h.Name, partPrefix):
			err = load(s, archive)
		default:
			err = unpack(root, h, archive)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func load(s *store.Store, r io.Reader) error {
	part, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	return s.Load(part)
}

func unpack(root *os.Root, h *tar.Header, r io.Reader) error {
	if err := root.MkdirAll(filepath.Dir(h.Name), 0o700); err != nil {
		return err
	}
	mode := h.FileInfo().Mode().Perm()
	switch h.Typeflag {
	case tar.TypeDir:
		return errors.Join(root.MkdirAll(h.Name, 0o700), root.Chmod(h.Name, mode|0o700))
	case tar.TypeSymlink:
		return root.Symlink(h.Linkname, h.Name)
	}
	file, err := root.OpenFile(h.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(&sparing{w: file, dir: root.Name()}, r); err != nil {
		return err
	}
	return errors.Join(file.Chmod(mode), root.Chtimes(h.Name, time.Time{}, h.ModTime), file.Sync(), file.Close())
}

func syncTree(dir string) error {
	return filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() {
			return err
		}
		return store.SyncDir(path)
	})
}
