package cli

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gridwright/gridwright/internal/format"
	"github.com/gridwright/gridwright/internal/format/dag"
	"github.com/gridwright/gridwright/internal/format/jt"
	"github.com/gridwright/gridwright/internal/format/rows"
	"github.com/gridwright/gridwright/internal/job"
)

// convertSource returns the files that s stands for, of which the first is called name,
// and the command that runs them. The error joins what they lack.
func convertSource(s *source, name string) (conversion, error) {
	if s.Graph {
		return convertGraph(s, name)
	}
	j := &s.Jobs[0]
	text, err := templateText(j)
	r := conversion{Files: []convertedFile{{name, text}}, Command: []string{"gw", "submit"}}
	switch a := j.Array; {
	case a == nil:
	case len(a.Columns) > 0:
		table, tableErr := rows.Table{Columns: a.Columns, Rows: a.Rows}.CSV()
		if tableErr != nil {
			err = errors.Join(err, j.Errorf("%v", tableErr))
			break
		}
		r.Files = append(r.Files, convertedFile{name + ".csv", table})
		r.Command = append(r.Command, "--each", name+".csv")
	default:
		r.Command = append(r.Command, "-n", strconv.Itoa(a.Count))
	}
	if a := j.Array; a != nil && (a.Start != 0 || a.Step != 1) {
		r.Command = append(r.Command, "-s", strconv.FormatInt(a.Start, 10), "-i", strconv.FormatInt(a.Step, 10))
	}
	r.Command = append(r.Command, name)
	return r, err
}

// convertGraph returns a DAGMan file called name, and a template beside it for each node.
func convertGraph(s *source, name string) (conversion, error) {
	r := conversion{Files: []convertedFile{{Name: name}}, Command: []string{"gw", "dag", name}}
	nodeFile := func(node string) string { return strings.TrimSuffix(name, filepath.Ext(name)) + "." + node + ".jt" }
	_, err := dag.New(s.name, s.Jobs, s.cwd, s.home)
	errs := []error{err}
	r.Files[0].Text, err = dag.Text(s.Jobs, func(node string) string { return filepath.Base(nodeFile(node)) })
	errs = append(errs, err)
	for i := range s.Jobs {
		text, err := templateText(&s.Jobs[i])
		r.Files, errs = append(r.Files, convertedFile{nodeFile(s.Jobs[i].Node), text}), append(errs, err)
	}
	return r, errors.Join(errs...)
}

// templateText returns j as a template. The error joins the values that it cannot hold.
func templateText(j *format.Job) (string, error) {
	text, err := (&jt.File{Job: *j}).Text(columnsOf(j.Array)...)
	var located []error
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range joined.Unwrap() {
			located = append(located, j.Locate(one))
		}
	}
	return text, errors.Join(located...)
}

// refusals returns what a template can say, and gw submit would refuse on any machine.
func refusals(s *source) (texts []string) {
	const most = 20 // nodes repeat each other
	for i := 0; i < len(s.Jobs) && len(texts) < most; i++ {
		t := s.Jobs[i].Template
		t.Executable = cmp.Or(t.Executable, "program") // the reader has named its lack
		if t.InPlace() {
			t.Workdir = job.LocalPath(s.home, t.Workdir)
		}
		texts = slices.Compact(causes(texts, s.Jobs[i].Locate(t.Validate())))
	}
	return texts
}

func columnsOf(a *job.Array) []string {
	if a == nil {
		return nil
	}
	return a.Columns
}
