package stage

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// RestartFiles returns a selector for each entry of a job's RESTART_FILES. A value
// that leads one out of the job's directory gives a [*job.Fault].
func RestartFiles(w *job.Work) (selectors []tree.Selector, err error) {
	for _, name := range w.Template.RestartFiles {
		s := resolve(job.Transfer{Source: name}, w.Template.Lookup(w.Variables), filepath.Clean).Selector
		if !filepath.IsLocal(s.Path) || !filepath.IsLocal(s.String()) {
			return nil, &job.Fault{Blame: job.BlameJob, Cause: "bad restart file name", Detail: s.String() + " lies outside the job's directory"}
		}
		selectors = append(selectors, s)
	}
	return selectors, nil
}

// A Checkpoint is the directory that keeps one job's state between attempts.
type Checkpoint struct {
	files *Files
	dir   string
}

// Checkpoint returns the checkpoint of a job that has no [CheckpointPlace].
func (f *Files) Checkpoint(w *job.Work, instance string) Checkpoint {
	if w.Template.CheckpointURL == "" {
		return f.ownCheckpoint(w.Variables.JobID)
	}
	url := job.Substitute(w.Template.CheckpointURL, checkpointVariables(w))
	return Checkpoint{f, filepath.Join(job.LocalPath(w.Home, url), checkpointName(w, instance))}
}

func checkpointVariables(w *job.Work) lookup {
	v := w.Variables
	v.Arch = "" // every attempt must come to the same place
	return w.Template.Lookup(v)
}

// checkpointName is for under a CHECKPOINT_URL. It has the daemon's instance too, as job IDs
// are unique only within one store.
func checkpointName(w *job.Work, instance string) string {
	return name(w.Variables.JobID) + "." + instance
}

func (f *Files) ownCheckpoint(id job.ID) Checkpoint {
	return Checkpoint{f, filepath.Join(f.dir, checkpointsDir, name(id))}
}

// DropCheckpoint leaves a job with no checkpoint, unless it is under a
// CHECKPOINT_URL. The caller runs the function, which may take a while, to remove
// the files.
func (f *Files) DropCheckpoint(id job.ID) (remove func() error) {
	dir := f.ownCheckpoint(id).dir
	err := f.sets.drop(dir)
	return func() error { return errors.Join(err, f.sets.prune(dir)) }
}

// Drop leaves the job with no checkpoint.
func (c Checkpoint) Drop() error {
	return errors.Join(c.files.sets.drop(c.dir), c.files.sets.prune(c.dir))
}

// Receive makes an archive from a site the job's checkpoint, durably, if all of it
// arrives and ctx has not ended by then. Otherwise the one before stays.
func (c Checkpoint) Receive(ctx context.Context, r io.Reader) error {
	set, err := c.receive(r)
	if err != nil {
		return err
	}
	defer c.files.sets.release(set) //nolint:errcheck // the next release removes what this one cannot
	syncTree(set)
	syncDir(c.dir)
	syncDir(filepath.Dir(c.dir))
	if err := c.files.sets.promote(ctx, set); err != nil {
		return local(err)
	}
	syncDir(c.dir) // before the set that it replaces is removed
	return nil
}

// receive makes an archive a new set, which the caller holds.
func (c Checkpoint) receive(r io.Reader) (set string, err error) {
	set = filepath.Join(c.dir, setPrefix+rand.Text())
	c.files.sets.hold(set)
	if err = local(os.MkdirAll(filepath.Dir(c.dir), 0o777)); err == nil {
		err = local(os.MkdirAll(filepath.Join(set, wire.WorkDir), 0o700))
	}
	if err == nil {
		err = unpack(set, r)
	}
	if err != nil {
		_ = c.files.sets.release(set) // the next release removes what this one cannot
	}
	return set, err
}

var errPartial = errors.New("only a part of the checkpoint has come")

// unpack writes an archive below set. Its streams come last, so one that lacks
// them was cut short.
func unpack(set string, r io.Reader) error {
	to, streams := target{holding: set}, 0
	for archive := tar.NewReader(r); streams < len(job.Streams); {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return errPartial
		}
		if err != nil {
			return err
		}
		name := filepath.Clean(h.Name)
		switch {
		case h.Typeflag == tar.TypeReg && name == string(job.Streams[streams]):
			streams++
		case !strings.HasPrefix(name, wire.WorkDir+"/"):
			return fmt.Errorf("the site sent %q, which is no part of a checkpoint", h.Name)
		}
		if err := to.receive(name, h, archive); err != nil {
			return err
		}
		// The name leads through no link, or receive would have refused it. Some file
		// systems have no modes or times.
		if info, err := os.Lstat(filepath.Join(set, name)); err == nil && info.IsDir() {
			_ = os.Chmod(filepath.Join(set, name), h.FileInfo().Mode().Perm()|0o700)
		} else if err == nil && info.Mode().IsRegular() {
			_ = os.Chtimes(filepath.Join(set, name), time.Time{}, h.ModTime)
		}
	}
	_, err := io.Copy(io.Discard, r) // an error may follow the archive
	return err
}

// CopyStream copies to w what the job had written to a stream, from offset on.
func (c Checkpoint) CopyStream(w io.Writer, s job.Stream, offset int64) error {
	set, err := c.files.sets.holdLatest(c.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer c.files.sets.release(set) //nolint:errcheck // the next release removes what this one cannot
	file, err := os.Open(filepath.Join(set, string(s)))
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, io.NewSectionReader(file, offset, math.MaxInt64-offset))
	return err
}

// A Restore is a checkpoint as an attempt's inputs. Its files stay until it is
// released, whatever newer ones arrive.
type Restore struct {
	sets   *sets
	set    string
	inputs []Input
}

// Restore returns the job's checkpoint, or nil if it has none.
func (c Checkpoint) Restore(ctx context.Context) (*Restore, error) {
	set, err := c.files.sets.holdLatest(c.dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return c.files.restore(ctx, set)
}

// restore takes over the hold on a set.
func (f *Files) restore(ctx context.Context, set string) (_ *Restore, err error) {
	r := &Restore{sets: &f.sets, set: set}
	r.inputs, err = f.list(ctx, snapshotKey{Selector: tree.Selector{Path: set, As: "."}}, nil)
	if err != nil {
		return nil, errors.Join(err, r.Release())
	}
	// The site makes its own directories, with modes of its own.
	r.inputs = slices.DeleteFunc(r.inputs, func(in Input) bool { return in.Name == "." || in.Name == wire.WorkDir })
	for i, in := range r.inputs {
		r.inputs[i].OneOff = true
		if info, err := os.Lstat(filepath.Join(set, in.Name)); err == nil {
			r.inputs[i].Modified = info.ModTime().UnixNano()
		}
	}
	return r, nil
}

// Inputs lists the checkpoint. A nil one has nothing.
func (r *Restore) Inputs() []Input {
	if r == nil {
		return nil
	}
	return r.inputs
}

// Release removes the files, if a newer checkpoint has taken their place.
func (r *Restore) Release() error { return r.sets.release(r.set) }
