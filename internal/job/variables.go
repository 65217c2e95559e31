package job

import (
	"slices"
	"strconv"
	"strings"
)

// Variables holds what ${NAME} stands for in one task's template.
type Variables struct {
	JobID ID `json:"job_id"`
	// ArrayID is -1, and the four after it are 0, for a job outside any array.
	ArrayID    ArrayID `json:"array_id"`
	TaskID     int     `json:"task_id,omitempty"`
	TotalTasks int     `json:"total_tasks,omitempty"`
	Param      int64   `json:"param,omitempty"`
	MaxParam   int64   `json:"max_param,omitempty"`
	Arch       string  `json:"arch,omitempty"`
	// Columns names the values in Row.
	Columns []string `json:"columns,omitempty"`
	Row     []string `json:"row,omitempty"`
}

// Variables returns the variables of the request's task at index, given the ID
// of its first job and of its array. Row is filled only if r holds its rows.
func (r *Request) Variables(first ID, array ArrayID, index int) Variables {
	a := r.Array
	if a == nil {
		return Variables{JobID: first, ArrayID: -1}
	}
	v := Variables{
		JobID:      first + ID(index),
		ArrayID:    array,
		TaskID:     index,
		TotalTasks: a.Count,
		Param:      a.Start + a.Step*int64(index),
		MaxParam:   a.Start + a.Step*int64(a.Count-1),
		Columns:    a.Columns,
	}
	if index < len(a.Rows) {
		v.Row = a.Rows[index]
	}
	return v
}

// Builtin returns the value of one of the variables that every job has.
func (v Variables) Builtin(name string) (string, bool) {
	var n int64
	switch name {
	case "ARCH":
		return v.Arch, true
	case "JOB_ID":
		n = int64(v.JobID)
	case "ARRAY_ID":
		n = int64(v.ArrayID)
	case "TASK_ID":
		n = int64(v.TaskID)
	case "TOTAL_TASKS":
		n = int64(v.TotalTasks)
	case "PARAM":
		n = v.Param
	case "MAX_PARAM":
		n = v.MaxParam
	default:
		return "", false
	}
	return strconv.FormatInt(n, 10), true
}

// Column returns the task's value in the named column.
func (v Variables) Column(name string) (string, bool) {
	if i := slices.Index(v.Columns, name); i >= 0 && i < len(v.Row) {
		return v.Row[i], true
	}
	return "", false
}

// Lookup returns the value of a built-in variable or a column.
func (v Variables) Lookup(name string) (string, bool) {
	if value, ok := v.Builtin(name); ok {
		return value, true
	}
	return v.Column(name)
}

// Substitute replaces each ${NAME} that lookup knows and leaves the others. It
// makes one pass, so a value that itself holds ${NAME} stays as it is.
func Substitute(text string, lookup func(name string) (string, bool)) string {
	if !strings.Contains(text, "${") {
		return text
	}
	var out strings.Builder
	for {
		end := strings.IndexByte(text, '}')
		if end < 0 {
			return out.String() + text
		}
		done := text[:end+1]
		if start := strings.LastIndex(done, "${"); start >= 0 {
			if value, ok := lookup(done[start+2 : end]); ok {
				done = done[:start] + value
			}
		}
		out.WriteString(done)
		text = text[end+1:]
	}
}

// Lookup returns the function that resolves ${NAME} in the template's file
// names for the task that has v. As in GridWay, a template file's names may use
// its ENVIRONMENT too.
func (t *Template) Lookup(v Variables) func(name string) (string, bool) {
	return func(name string) (string, bool) {
		if value, ok := v.Lookup(name); ok || t.IsCommand() {
			return value, ok
		}
		value, ok := t.variable(name)
		return Substitute(value, v.Lookup), ok
	}
}
