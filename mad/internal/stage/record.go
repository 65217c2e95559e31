package stage

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/ledger"
)

// A file of a stage that runs in place is read for the ledger's sake alone. Above this size
// it is known by its size and time.
const maxHashedInPlace = 64 << 20

func (f *Files) hasher(w *job.Work) ledger.Hasher {
	return func(path string, info fs.FileInfo) (string, error) {
		if w.Template.InPlace() && info.Size() > maxHashedInPlace {
			return "", nil
		}
		hash, err := f.hashes.of(path, info)
		return string(hash), err
	}
}

// origin returns the directory where the paths of a job's stages start.
func origin(w *job.Work) string {
	return job.LocalPath(w.Home, job.Substitute(w.Template.Workdir, w.Template.Lookup(w.Variables)))
}

// describeInputs returns a stage's inputs as they are now, and a digest of the content of
// those that no earlier stage makes. Those that one does make are left for later.
func describeInputs(w *job.Work, stage int, hasher ledger.Hasher) (files []ledger.File, seal string) {
	sum, dir := sha256.New(), origin(w)
	for _, in := range w.Stages[stage].Inputs {
		file := ledger.File{Path: in.Source}
		if maker(w.Stages[:stage], in.Source) < 0 {
			file, _ = ledger.Describe(dir, in.Source, hasher) // in place, it may show only at the site
			if fmt.Fprintln(sum, file.Size, file.Hash); file.Hash == "" {
				fmt.Fprintln(sum, file.Modified, file.Listing)
			}
		}
		files = append(files, file)
	}
	return files, hex.EncodeToString(sum.Sum(nil)[:16])
}

// Record enters the stages that have passed, and been published, in their workflow's ledger.
func (f *Files) Record(w *job.Work, host string, passed []job.Passed) error {
	entries := make([]ledger.Entry, len(passed))
	for i, p := range passed {
		e := ledger.NewEntry(w.Home, w.Template, &w.Stages[i])
		e.Job, e.Host, e.Queue, e.Started, e.Ran = w.Variables.JobID, host, w.Queue, p.Started, p.Ran
		e.Inputs = f.inputsOf(w, i, p.Seal)
		for j := range e.Outputs {
			out, paths := &e.Outputs[j], p.Made[j].Paths
			if out.Pattern == "" {
				paths = []string{out.Path}
			}
			for _, path := range paths {
				out.Files = append(out.Files, f.describe(w, path))
			}
		}
		entries[i] = e
	}
	return local(f.ledgers.Append(w.Home, w.Umask, entries...))
}

// inputsOf returns the inputs that a stage has had. If they have changed since it was sent
// under seal, it leaves them unknown, so that the stage is not up to date.
func (f *Files) inputsOf(w *job.Work, stage int, seal string) []ledger.File {
	files, now := describeInputs(w, stage, f.hasher(w))
	for i, file := range files {
		switch {
		case now != seal:
			files[i] = ledger.File{Path: file.Path}
		case !file.Known():
			files[i] = f.describe(w, file.Path)
		}
	}
	return files
}

func (f *Files) describe(w *job.Work, path string) ledger.File {
	file, _ := ledger.Describe(origin(w), path, f.hasher(w)) // one that cannot be read has its name
	return file
}

// Revoke takes the ledger's entries for a job's stages out of force, as their products may
// be left half made.
func (f *Files) Revoke(w *job.Work) error {
	entries := make([]ledger.Entry, len(w.Stages))
	for i := range entries {
		entries[i] = ledger.NewEntry(w.Home, w.Template, &w.Stages[i])
		entries[i].Job, entries[i].Unfinished = w.Variables.JobID, true
	}
	return local(f.ledgers.Append(w.Home, w.Umask, entries...))
}
