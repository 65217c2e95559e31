package agent

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// keptOutputs has a numbered directory for each output of a task that ran in a pilot.
const keptOutputs = "outputs"

// unstow lays out for its user what is left of a task whose directory was on a pilot's node:
// its outputs, and its latest checkpoint.
func (a *agent) unstow(t *attempt) error {
	a.mu.Lock()
	result := t.status.Result
	a.mu.Unlock()
	outputs := t.dir.file(keptOutputs)
	if result != nil && len(result.Harvest) > 0 {
		return extract(bytes.NewReader(result.Harvest), outputs)
	}
	return errors.Join(extractFile(t.dir.file(outputsFile), outputs), extractFile(t.dir.checkpoint(t.dir.latestCheckpoint()), string(t.dir)))
}

// extractFile replaces an archive, if there is one, with what it holds.
func extractFile(path, dir string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if err := extract(file, dir); err != nil {
		return err
	}
	return os.Remove(path)
}

// extract leaves the files that dir has already.
func extract(r io.Reader, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for archive := tar.NewReader(r); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		// A stage's products travel under hidden names.
		name := filepath.Clean(strings.Replace(h.Name, "/"+tree.Holding, "/", 1))
		if _, err := root.Lstat(name); err == nil {
			continue
		}
		if err := placeFrom(root, wire.Input{Name: name, Mode: h.FileInfo().Mode(), Link: h.Linkname}, archive); err != nil {
			return err
		}
	}
}
