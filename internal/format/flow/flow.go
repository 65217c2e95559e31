// Package flow reads workflow files, which are YAML, and finds the files that they
// name. docs/workflows.md describes the language; package workflow owns its meaning.
//
// [Parse] reads one file, and [Merge], with the files merge*.go, makes one workflow of two.
package flow

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gridwright/gridwright/internal/format"
	"github.com/gridwright/gridwright/internal/format/yamltree"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/workflow"
)

// A File is what a workflow file says.
type File struct {
	// Plan has yet to be compiled.
	Plan job.Plan
	// Warnings start with file:line.
	Warnings []string

	name  string
	lines map[place]int
}

// A place is a field of a step, as a [workflow.Error] or a [job.KeyError] names it.
type place struct{ step, field string }

// A Setting replaces the value of an input.
type Setting struct {
	Name, Value string
	// Dir is the absolute directory where a path in Value starts.
	Dir string
}

// A reader fills a File.
type reader struct {
	*File
	yamltree.Reader
	// dir is where relative paths start.
	dir string
	// values counts those of all lists so far.
	values int
}

// Parse reads the workflow called name in messages. source is its absolute path, in
// whose directory its own paths start. A mistake in it is a [*format.Error].
func Parse(name, source string, in io.Reader, settings ...Setting) (*File, error) {
	root, err := language.Decode(name, in)
	if err != nil {
		return nil, err
	}
	f := &File{name: name, lines: map[place]int{}, Plan: job.Plan{Source: source, Home: filepath.Dir(source), Group: true}}
	r := f.reader(f.Plan.Home)
	if err := r.read(root, settings); err != nil {
		return nil, err
	}
	return f, nil
}

func (r *reader) read(root *yaml.Node, settings []Setting) error {
	top, err := r.Fields(root, "a workflow", "inputs", "defaults", "steps")
	if err != nil {
		return err
	}
	if err := r.readInputs(top["inputs"], settings); err != nil {
		return err
	}
	if err := r.readSteps(top["steps"], top["defaults"]); err != nil {
		return err
	}
	return r.readScripts()
}

// Locate turns a [*workflow.Error], or any other complaint about the plan, into a
// [*format.Error] at the line that it is about.
func (f *File) Locate(err error) error {
	if err == nil {
		return nil
	}
	mistake, ok := errors.AsType[*workflow.Error](err)
	if !ok {
		return format.Errorf(f.name, 0, "%v", err)
	}
	field := mistake.Field
	if key, ok := errors.AsType[*job.KeyError](err); ok {
		field = strings.ToLower(key.Key)
	}
	return format.Errorf(f.name, f.line(mistake.Step, field), "%v", err)
}

func (f *File) line(step, field string) int {
	return cmp.Or(f.lines[place{step, field}], f.lines[place{step: step}])
}

func (f *File) reader(dir string) *reader {
	return &reader{File: f, Reader: language.Reader(f.name), dir: dir}
}

func (r *reader) warnf(line int, cause string, args ...any) {
	r.Warnings = append(r.Warnings, format.Errorf(r.name, line, cause, args...).Error())
}
