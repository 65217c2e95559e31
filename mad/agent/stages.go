package agent

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/words"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// longestInlineScript is well below the 128 KiB that Linux takes for one argument.
const longestInlineScript = 64 << 10

// runStages runs the task's stages until one does not succeed. They share its streams and
// its wall time, and nothing else.
func (o order) runStages(ctx context.Context, dir attemptDir, l liaison) (all wire.Result) {
	stages := o.Task.Stages
	for i, s := range stages {
		o.stage, o.spent = i, all.Ran
		r := o.runStage(ctx, dir, l)
		all = continued(all, r)
		if len(r.Passed) == 0 {
			o.nameStep(s.Step, dir, &all)
			break
		}
		if l.system != nil && i+1 < len(stages) { // the batch system may kill the runner too
			if err := save(dir.passed(), all.Passed); err != nil {
				slog.Warn("note the stages that have succeeded", "error", err)
			}
		}
		if l.wish.get() == job.Freeze { // it came too late for this stage
			chans.Poke(l.wish.changed)
		}
	}
	return all
}

// continued returns the result of some stages and one more.
func continued(before, r wire.Result) wire.Result {
	r.Ran += before.Ran
	r.Usage = job.Usage{User: before.Usage.User + r.Usage.User, System: before.Usage.System + r.Usage.System, MaxRSS: max(before.Usage.MaxRSS, r.Usage.MaxRSS)}
	for i, n := range before.Written {
		r.Written[i] = max(n, r.Written[i])
	}
	r.Passed, r.Missing = append(before.Passed, r.Passed...), append(before.Missing, r.Missing...)
	return r
}

// nameStep says which step has failed: in the fault, and if the job has several steps, at
// the end of standard error.
func (o order) nameStep(step string, dir attemptDir, r *wire.Result) {
	if r.Fault != nil {
		r.Fault = &job.Fault{Blame: r.Fault.Blame, Cause: r.Fault.Cause, Detail: strings.TrimSuffix("step "+step+": "+r.Fault.Detail, ": ")}
	}
	if len(o.Task.Stages) == 1 || !o.Task.Capture[1] || o.Task.Join || r.Cancelled || r.Move != nil {
		return
	}
	line := fmt.Appendf(nil, "gw: step %s failed\n", step)
	if os.MkdirAll(string(dir), 0o700) == nil && writeAt(dir.stream(job.Stderr), line, r.Written[1]) == nil {
		r.Written[1] += int64(len(line))
	}
}

// runStage gives a result that has Passed if the stage has succeeded.
func (o order) runStage(ctx context.Context, dir attemptDir, l liaison) wire.Result {
	whole, s, cwd := o.Task, &o.Task.Stages[o.stage], o.cwd(dir)
	if err := o.layOut(dir); err != nil {
		return wire.Result{Fault: startFault(err)}
	}
	command, remove, err := o.scriptCommand(cwd)
	if err != nil {
		return wire.Result{Fault: startFault(err)}
	}
	defer remove()
	products := newAppraiser(whole, o.stage, cwd)

	// As outputs, the products are looked for, and are part of a checkpoint.
	task := *whole
	if o.Task, task.Command, task.Arguments = &task, command, ""; o.stage > 0 {
		task.Outputs = nil
	}
	task.Variables.Columns, task.Variables.Row = s.Columns, s.Row
	own := len(task.Outputs)
	for _, p := range s.Products {
		task.Outputs = append(slices.Clip(task.Outputs), wire.Output{Path: p.Path, Pattern: p.Pattern})
	}
	started := time.Now()
	r := o.runProgram(ctx, dir, l)
	r.Missing = slices.DeleteFunc(r.Missing, func(i int) bool { return i >= own })
	if r.Exit == nil || r.Exit.Code != 0 || r.Fault != nil || r.Cancelled || r.Move != nil || len(r.Missing) > 0 {
		return r
	}
	var made []job.Made
	if made, r.Fault = products.made(); r.Fault == nil {
		r.Passed = []job.Passed{{Started: started, Ran: r.Ran, Seal: s.Seal, Made: made}}
	}
	return r
}

// inputsOf returns what the directory of a stage, or of a task with none, starts with.
func inputsOf(task *wire.Task, stage int) []wire.Input {
	if len(task.Stages) == 0 {
		return task.Inputs
	}
	return slices.Concat(task.Inputs, task.Stages[stage].Inputs)
}

// layOut gives a stage what earlier ones have made for it, and its products' directories.
func (o order) layOut(dir attemptDir) error {
	s, cwd := &o.Task.Stages[o.stage], o.cwd(dir)
	for _, h := range s.Handovers {
		if err := handOver(tree.Selector{Path: h.Source, As: h.Target}.Under(cmp.Or(o.yard, dir).stage(h.From)), cwd); err != nil {
			return err
		}
	}
	if !o.Task.Staged() {
		if _, err := os.Stat(cwd); err != nil { // a mistyped one is not to be made
			return err
		}
	}
	defer holdUmask(o.Task.Umask)()
	for i, p := range s.Products {
		if parent, _ := wire.Holding(o.Task.Token, o.stage, i, p); parent != "." {
			if err := os.MkdirAll(filepath.Join(cwd, parent), 0o777); err != nil {
				return err
			}
		}
	}
	return nil
}

// handOver copies, as a stage may change its inputs.
func handOver(from tree.Selector, to string) error {
	root, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer root.Close()
	for e, err := range from.Entries() {
		if err == nil {
			err = place(root, wire.Input{Name: e.Name, Mode: e.Info.Mode(), Link: e.Link}, e.Path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// scriptCommand returns the command that runs a stage's script, whose name in the shell's
// messages is the step's. A long one lies in cwd, which is all that a container sees, until
// remove is called.
func (o order) scriptCommand(cwd string) (command []string, remove func(), err error) {
	s := &o.Task.Stages[o.stage]
	if len(s.Script) <= longestInlineScript {
		return []string{"/bin/sh", "-ec", "--", s.Script, s.Step}, func() {}, nil
	}
	name := tree.Holding + string(o.Task.Token) + ".sh"
	remove = func() { _ = os.Remove(filepath.Join(cwd, name)) } // the script may have
	if err := os.WriteFile(filepath.Join(cwd, name), []byte(s.Script), 0o600); err != nil {
		remove()
		return nil, nil, err
	}
	return []string{"/bin/sh", "-ec", ". ./" + words.Quote(name), s.Step}, remove, nil
}

// harvest selects what is to come home of the stages that have passed.
func harvest(task *wire.Task, passed []job.Passed) (outputs []wire.Output) {
	for i := 0; i < len(passed) && task.Staged(); i++ {
		for _, c := range wire.Crops(task.Token, i, task.Stages[i].Products, passed[i].Made) {
			outputs = append(outputs, c.Output)
		}
	}
	return outputs
}

// withHarvest adds the products to a result if they are few and small.
func (d attemptDir) withHarvest(ctx context.Context, task *wire.Task, r wire.Result) wire.Result {
	const longest = 8 * wire.Small // with its headers
	size := int64(0)
	for _, p := range r.Passed {
		for _, m := range p.Made {
			size += m.Bytes
		}
	}
	if len(r.Passed) == 0 || size > wire.Small || len(task.Outputs) > 0 {
		return r
	}
	// What does not show here is asked for later, and so are very many empty files.
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	if archiveOutputs(ctx, archive, d, harvest(task, r.Passed), nil) == nil && archive.Flush() == nil && packed.Len() <= longest {
		r.Harvest = packed.Bytes()
	}
	return r
}
