package stage

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// maxEnclosed bounds the content of the small inputs that travel inside one task.
const maxEnclosed = 8 << 20

// A Prepared is a stage that is ready to be sent.
type Prepared struct {
	wire.Stage
	// Cached has those of its inputs that the site may ask for.
	Cached []Input
}

// Prepare binds the scripts of a job's stages, and lists and hashes their inputs. An error
// is a [*job.Fault], unless ctx has ended.
func (f *Files) Prepare(ctx context.Context, w *job.Work) ([]Prepared, error) {
	var all []Prepared
	p := preparer{Files: f, work: w, room: maxEnclosed, hashed: map[string]wire.Hash{}}
	for i := range w.Stages {
		prepared, err := p.prepare(ctx, i)
		if err != nil {
			return nil, err
		}
		all = append(all, prepared)
	}
	if len(all) > 0 && w.Template.InPlace() {
		_ = f.Revoke(w) // a ledger that cannot be written is told of when the stages have passed
	}
	return all, nil
}

// A preparer prepares the stages of one job.
type preparer struct {
	*Files
	work *job.Work
	// room is what is left of maxEnclosed.
	room int64
	// hashed has the hash of each file as it is sent, by its path here.
	hashed map[string]wire.Hash
}

func (p *preparer) prepare(ctx context.Context, i int) (ready Prepared, err error) {
	w, s := p.work, &p.work.Stages[i]
	ready.Stage = wire.Stage{Step: s.Step, Products: s.Products}
	for _, b := range s.Bindings {
		if !b.List && len(w.Template.Environment) > 0 {
			ready.Columns, ready.Row = append(ready.Columns, b.Name), append(ready.Row, b.Values[0])
		}
	}
	if ready.Script, err = p.scripts.bind(s, w.Variables); err != nil {
		return ready, &job.Fault{Blame: job.BlameJob, Cause: "bad command", Detail: fmt.Sprintf("step %s: %v", s.Step, err)}
	}
	if err := checkProducts(w, s); err != nil {
		return ready, err
	}
	for j := 0; j < len(s.Inputs) && !w.Template.InPlace(); j++ {
		in := s.Inputs[j]
		if !filepath.IsLocal(in.Target) {
			return ready, &job.Fault{Blame: job.BlameJob, Cause: "bad input name", Detail: in.Target + " lies outside the job's directory"}
		}
		if from := maker(w.Stages[:i], in.Source); from >= 0 {
			ready.Handovers = append(ready.Handovers, wire.Handover{From: from, Transfer: job.Transfer{Source: filepath.Clean(in.Source), Target: filepath.Clean(in.Target)}})
		} else if err := p.add(ctx, &ready, in); err != nil {
			return ready, err
		}
	}
	_, ready.Seal = describeInputs(w, i, func(path string, info fs.FileInfo) (string, error) {
		if hash, sent := p.hashed[path]; sent {
			return string(hash), nil
		}
		return p.hasher(w)(path, info)
	})
	return ready, nil
}

// add lists one input. Its small files are enclosed, and the others are for the cache.
func (p *preparer) add(ctx context.Context, to *Prepared, t job.Transfer) error {
	source := job.LocalPath(p.work.Home, t.Source)
	if err := job.CheckShared(source); err != nil {
		return readFault(err)
	}
	enclosed := map[string]bool{}
	inputs, err := p.list(ctx, snapshotKey{Selector: tree.Selector{Path: source, As: filepath.Clean(t.Target)}}, func(in *Input, size int64) (_ bool, err error) {
		if size > min(wire.Small, p.room) {
			return false, nil
		}
		if in.Content, err = os.ReadFile(in.Source); err != nil {
			return false, readFault(err)
		}
		p.room, enclosed[in.Source] = p.room-size, true
		in.Hash, err = wire.CopyAndHash(io.Discard, bytes.NewReader(in.Content))
		return true, err
	})
	for _, in := range inputs {
		if p.hashed[in.Source] = in.Hash; enclosed[in.Source] {
			in.Hash = ""
		} else if in.Hash != "" {
			to.Cached = append(to.Cached, in)
		}
		to.Inputs = append(to.Inputs, in.Input)
	}
	return err
}

// maker returns the index of the last of stages that makes a path, or -1.
func maker(stages []job.Stage, path string) int {
	for i, s := range slices.Backward(stages) {
		if slices.ContainsFunc(s.Products, func(p job.Product) bool { return holds(p, filepath.Clean(path)) }) {
			return i
		}
	}
	return -1
}

// holds reports whether a clean path is, or lies in, a product or one of its matches.
func holds(p job.Product, path string) bool {
	below, err := filepath.Rel(p.Path, path)
	return err == nil && filepath.IsLocal(below) && (p.Pattern == "" || tree.Selector{Pattern: p.Pattern}.Covers(below))
}

// checkProducts refuses a product whose publishing would reach outside the job's home, or
// replace one of the stage's inputs.
func checkProducts(w *job.Work, s *job.Stage) error {
	for _, p := range s.Products {
		problem := ""
		if !filepath.IsLocal(p.Path) || p.Pattern == "" && filepath.Clean(p.Path) == "." {
			problem = "is not inside the job's directory"
		}
		for i := 0; i < len(s.Inputs) && p.Pattern == "" && !w.Template.InPlace(); i++ {
			if holds(job.Product{Path: job.LocalPath(w.Home, p.Path)}, job.LocalPath(w.Home, s.Inputs[i].Source)) {
				problem = cmp.Or(problem, "would replace the input "+s.Inputs[i].Source)
			}
		}
		if problem != "" {
			return &job.Fault{Blame: job.BlameJob, Cause: "bad output name", Detail: fmt.Sprintf("step %s: %s %s", s.Step, p.Path, problem)}
		}
	}
	return nil
}
