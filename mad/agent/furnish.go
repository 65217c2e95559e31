package agent

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/disk"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// furnish makes a staged task's directories in yard, with their inputs, and lays the task's
// checkpoint over them. Its streams so far go to dir. All are copies, as a job may change them.
func (c *cache) furnish(ctx context.Context, dir, yard attemptDir, task *wire.Task) error {
	if task.Staged() {
		// Programs that started on a full disk would fail one after another.
		if err := disk.Room(c.dir, 0); err != nil {
			return err
		}
		// A batch job may start long after the cache has let go of a later stage's inputs.
		for i := range max(1, len(task.Stages)) {
			if err := fill(ctx, yard.stage(i), inputsOf(task, i), c.place); err != nil {
				return err
			}
		}
	}
	if len(task.Restore) == 0 {
		return nil
	}
	var streams, files []wire.Input
	for _, in := range task.Restore {
		if slices.Contains(job.Streams[:], job.Stream(in.Name)) {
			streams = append(streams, in)
		} else {
			files = append(files, in)
		}
	}
	if err := fill(ctx, string(dir), streams, c.restore); err != nil || len(files) == 0 {
		return err
	}
	return fill(ctx, string(yard), files, c.restore)
}

func fill(ctx context.Context, dir string, inputs []wire.Input, place func(*os.Root, wire.Input) error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil || len(inputs) == 0 {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, in := range inputs {
		if err := errors.Join(ctx.Err(), place(root, in)); err != nil {
			return err
		}
	}
	return nil
}

func (c *cache) place(root *os.Root, in wire.Input) error {
	if in.Hash == "" {
		return place(root, in, "")
	}
	if c.takeSpare(root, in) {
		return nil
	}
	return place(root, in, c.source(in))
}

// place makes an input. A file gets the content of source, or with none, its own.
func place(root *os.Root, in wire.Input, source string) error {
	if source == "" || in.Link != "" || in.Mode.IsDir() {
		return placeFrom(root, in, bytes.NewReader(in.Content))
	}
	content, err := os.Open(source)
	if err != nil {
		return err
	}
	defer content.Close()
	return placeFrom(root, in, content)
}

func placeFrom(root *os.Root, in wire.Input, content io.Reader) error {
	if in.Mode.IsDir() {
		return root.MkdirAll(in.Name, 0o777)
	}
	if err := root.MkdirAll(filepath.Dir(in.Name), 0o777); err != nil {
		return err
	}
	// Of two entries with one name, the later wins.
	if err := root.Remove(in.Name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if in.Link != "" {
		return root.Symlink(in.Link, in.Name)
	}
	file, err := root.OpenFile(in.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, in.Mode.Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// restore places a part of a checkpoint as it was, whatever input has its name.
func (c *cache) restore(root *os.Root, in wire.Input) error {
	if info, err := root.Lstat(in.Name); err == nil && info.IsDir() != in.Mode.IsDir() {
		if err := root.RemoveAll(in.Name); err != nil {
			return err
		}
	}
	if err := c.place(root, in); err != nil || in.Link != "" {
		return err
	}
	// Some file systems have no modes.
	_ = root.Chmod(in.Name, in.Mode.Perm())
	return root.Chtimes(in.Name, time.Time{}, time.Unix(0, in.Modified))
}

// inputFault blames the job for inputs whose names clash, and else the site.
func inputFault(err error) *job.Fault {
	for _, clash := range []error{syscall.EEXIST, syscall.ENOTDIR, syscall.ENAMETOOLONG} {
		if errors.Is(err, clash) {
			return job.NewFault(job.BlameJob, "bad input name", err)
		}
	}
	return setUpFault(job.BlameSite, "cannot make the work directory", err)
}
