package stage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// maxInputs bounds the files of one entry, whose list travels with each task.
const maxInputs = 200_000

// An Input is one of a task's inputs, with the local path or the URL of its content.
type Input struct {
	wire.Input
	Source string   `json:"source,omitempty"`
	URL    *job.URL `json:"-"`
	// Remote, if set, stands for inputs that are yet to be listed: see [Expand].
	Remote *Remote `json:"-"`
}

// Inputs lists and hashes what a staged job needs at its site. A file that the
// job is wrong about gives a [*job.Fault]. own, if not nil, is offered the files that
// are not fixed for a whole array.
func (f *Files) Inputs(ctx context.Context, id job.ID, w *job.Work, own Taker) ([]Input, error) {
	t := w.Template
	if t.InPlace() {
		return nil, nil
	}
	vars := t.Lookup(w.Variables)
	// An entry is shared if it would come out the same for another task.
	other := w.Variables
	other.JobID, other.TaskID, other.Param, other.Row = other.JobID+1, other.TaskID+1, other.Param+1, nil

	var all []Input
	addLocal := func(source string, e entry, mode fs.FileMode) error {
		if !filepath.IsLocal(filepath.Join(e.dir, e.As, ".")) {
			return &job.Fault{Blame: job.BlameJob, Cause: "bad input name", Detail: filepath.Join(e.dir, e.As) + " lies outside the job's directory"}
		}
		key := snapshotKey{w.Generation, e.Under(w.Home)}
		if err := job.CheckShared(key.Path); err != nil {
			return readFault(err)
		}
		key.As = "" // the name at the site may vary while the content does not
		shared := job.Substitute(source, vars) == job.Substitute(source, t.Lookup(other))
		var inputs []Input
		var err error
		if isProgram := mode != 0; shared && w.Variables.TotalTasks > 1 && (isProgram || !w.Piped) {
			inputs, err = f.snapshot(id, key).take(func(dir string) ([]Input, error) { return f.listCopies(ctx, key, dir) })
		} else {
			inputs, err = f.list(ctx, key, own)
		}
		for _, in := range inputs {
			in.Name, in.Mode, in.OneOff = filepath.Join(e.dir, e.As, in.Name), in.Mode|mode, !shared
			all = append(all, in)
		}
		return err
	}
	add := func(transfer job.Transfer, resolve func(job.Transfer, lookup, func(string) string) entry, mode fs.FileMode) error {
		if !job.IsURL(transfer.Source) {
			return addLocal(transfer.Source, resolve(transfer, vars, job.SiteName), mode)
		}
		r, err := f.remote(id, w, transfer, mode, t.Lookup(other))
		all = append(all, Input{Remote: r})
		return err
	}

	staged := func(name string) bool { return name != "" && !job.OnSite(job.Substitute(name, vars)) }
	addOne := func(name string, mode fs.FileMode) error { return add(job.Transfer{Source: name}, resolveName, mode) }
	var errs []error
	for _, transfer := range t.InputFiles {
		if staged(transfer.Source) {
			errs = append(errs, add(transfer, resolve, 0))
		}
	}
	if staged(t.Container) && job.Image(job.Substitute(t.Container, vars)).IsPath() {
		errs = append(errs, addOne(t.Container, 0))
	}
	if staged(t.StdinFile) {
		errs = append(errs, addOne(t.StdinFile, 0))
	}
	if t.StagesProgram(job.Substitute(t.Program(), vars)) {
		errs = append(errs, addOne(t.Program(), 0o500))
	}
	for _, program := range [...]string{t.OwnWrapper(), t.OwnMonitor(), t.PreWrapper} {
		if staged(program) {
			errs = append(errs, addOne(program, 0o500))
		}
	}
	return all, errors.Join(errs...)
}

// A Taker is offered a file of some size. If it takes the content, it sets the input's
// hash, and may give it a new source.
type Taker func(in *Input, size int64) (taken bool, err error)

// list reads what key selects, and hashes the files that keep, which may be nil, leaves.
func (f *Files) list(ctx context.Context, key snapshotKey, keep Taker) ([]Input, error) {
	var inputs []Input
	for e, err := range key.Entries() {
		if err != nil {
			return nil, readFault(err)
		}
		if len(inputs) == maxInputs {
			return nil, readFault(fmt.Errorf("%s holds more than %d files; pack them in an archive", key, maxInputs))
		}
		in := Input{Input: wire.Input{Name: e.Name, Mode: e.Info.Mode() & (fs.ModeDir | fs.ModePerm), Link: e.Link}}
		if e.Info.Mode().IsRegular() {
			in.Source = e.Path
			kept := false
			if keep != nil {
				if kept, err = keep(&in, e.Info.Size()); err != nil {
					return nil, err
				}
			}
			if !kept {
				if in.Hash, err = f.hashes.of(e.Path, e.Info); err != nil {
					return nil, readFault(err)
				}
			}
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		inputs = append(inputs, in)
	}
	return inputs, nil
}

func readFault(err error) *job.Fault {
	if errors.Is(err, fs.ErrNotExist) {
		return job.NewFault(job.BlameJob, "missing input", err)
	}
	return job.NewFault(job.BlameJob, "unreadable input", err)
}

// Open opens an input's content for sending.
func (in Input) Open() (*os.File, error) {
	file, err := os.Open(in.Source)
	if err != nil {
		return nil, readFault(err)
	}
	return file, nil
}
