package stage

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Archive adds the packed logs and the latest checkpoints to w. A recorded span never
// changes, so a log's copy has all that were recorded before the call. No purge may run
// meanwhile.
func (f *Files) Archive(w *tar.Writer) error {
	if err := f.eachIn(logsDir, func(path string) error { return f.archiveTree(w, path) }); err != nil {
		return err
	}
	return f.eachIn(checkpointsDir, func(dir string) error { return f.archiveCheckpoint(w, dir) })
}

// eachIn passes over what goes away under it, as the checkpoint of a job that ends does.
func (f *Files) eachIn(dir string, do func(path string) error) error {
	entries, err := os.ReadDir(filepath.Join(f.dir, dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, e := range entries {
		if err := do(filepath.Join(f.dir, dir, e.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// archiveCheckpoint writes the link last, so that only a whole set counts.
func (f *Files) archiveCheckpoint(w *tar.Writer, dir string) error {
	set, err := f.sets.holdLatest(dir)
	if err != nil {
		return err
	}
	defer f.sets.release(set) //nolint:errcheck // the next release removes what this one cannot
	if err := f.archiveTree(w, set); err != nil {
		return err
	}
	job := filepath.Join(checkpointsDir, filepath.Base(dir))
	return w.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: filepath.Join(job, latestLink), Linkname: linkTo(set)})
}

func (f *Files) archiveTree(w *tar.Writer, root string) error {
	return filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, err := filepath.Rel(f.dir, path)
		if err != nil {
			return err
		}
		return archiveEntry(w, path, name, d)
	})
}

func archiveEntry(w *tar.Writer, path, name string, d fs.DirEntry) error {
	info, err := d.Info()
	if err != nil {
		return err
	}
	h := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	switch {
	case info.IsDir():
		h.Typeflag = tar.TypeDir
	case info.Mode().IsRegular():
		return archiveFile(w, h, path, info.Size())
	default:
		h.Typeflag = tar.TypeSymlink
		if h.Linkname, err = os.Readlink(path); err != nil {
			return err
		}
	}
	return w.WriteHeader(h)
}

func archiveFile(w *tar.Writer, h *tar.Header, path string, size int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	h.Typeflag, h.Size = tar.TypeReg, size
	if err := w.WriteHeader(h); err != nil {
		return err
	}
	var content io.Reader = file
	if filepath.Dir(h.Name) == logsDir {
		// A log can lose a last span that was never recorded: see [packedLog.release].
		content = io.MultiReader(file, zeros{})
	}
	if _, err := io.CopyN(w, content, size); err != nil {
		return fmt.Errorf("copy %s: %w", path, err)
	}
	return nil
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}
