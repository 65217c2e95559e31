package gwd

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

// The rows of an array are in the store alone. Users count them from 1, without the header.

// columnsOf returns the names of the values in a submission's rows, if it has rows.
func columnsOf(s *engine.Submission) []string {
	if s.Request.Array == nil {
		return nil
	}
	return s.Request.Array.Columns
}

// row returns that of a job of s, as it will be once the step is stored.
func (d *daemon) row(s *engine.Submission, id job.ID) ([]string, error) {
	if row, ok := d.newRows[s.First].Revised[id]; ok {
		return row, nil
	}
	return d.store.Row(id)
}

// explainRow adds a job's row to its explanation, if it has one.
func (d *daemon) explainRow(e *client.Explanation, s *engine.Submission, id job.ID) {
	// The words are for a glance; e.Row has it all.
	const maxColumns, maxRunes = 30, 200
	columns := columnsOf(s)
	if len(columns) == 0 {
		return
	}
	row, err := d.row(s, id)
	if err != nil {
		e.Details = append(e.Details, fmt.Sprintf("Its row is not known: %v.", err))
		return
	}
	e.Row = make(map[string]string, len(row))
	var cells []string
	for i, value := range row {
		if e.Row[columns[i]] = value; i >= maxColumns {
			continue
		}
		if short := fmt.Sprintf("%.*s", maxRunes, value); short != value {
			value = short + "..."
		}
		cells = append(cells, columns[i]+"="+strconv.Quote(value))
	}
	if more := len(row) - len(cells); more > 0 {
		cells = append(cells, fmt.Sprintf("and %d more", more))
	}
	e.Details = append(e.Details, fmt.Sprintf("It has row %d: %s.", id-s.First+1, strings.Join(cells, ", ")))
}

// A revision is what a retry changes in an array's rows.
type revision struct {
	first    job.ID
	rows     store.Revision
	warnings []string
}

// planRevision compares a retry's rows with those of its array, which is in memory. It
// changes nothing but the order of the values in the retry's.
func (d *daemon) planRevision(now time.Time, c job.Control) (r revision, err error) {
	if len(c.Rows) == 0 {
		return r, nil
	}
	s, err := d.arrayToRevise(now, c)
	if err != nil {
		return r, err
	}
	r.first, r.rows = s.First, store.Revision{}
	retried := d.engine.Retries(now, c)
	// kept has the rows that stay although c has others in their places, and where they are.
	kept, differ, example := map[string]job.ID{}, 0, 0
	arrange(c.Rows, c.Columns, columnsOf(s))
	for i, row := range c.Rows {
		id := s.First + job.ID(i)
		switch old, err := d.row(s, id); {
		case err != nil:
			return r, err
		case slices.Equal(old, row):
		case retried[id]:
			r.rows[id] = row
		default:
			kept[joinRow(old)] = id
			if differ++; differ == 1 {
				example = i + 1
			}
		}
	}
	// After a sort the tasks would do others' work again, and their own would be lost.
	for _, id := range slices.Sorted(maps.Keys(r.rows)) {
		if was, moved := kept[joinRow(r.rows[id])]; moved {
			return r, invalid(fmt.Errorf("row %d is what row %d was; each task takes the row in its own place, so put the rows back in the order in which they were submitted",
				id-s.First+1, was-s.First+1))
		}
	}
	if differ > 0 {
		r.warnings = []string{fmt.Sprintf("some changed rows (%d, such as row %d) are those of tasks that are not retried, which keep the rows that they had", differ, example)}
	}
	if err := d.store.Room(r.rows.Size()); err != nil {
		return r, unavailable("%v", err)
	}
	return r, nil
}

// arrange moves the values in rows from one order of their columns to another.
func arrange(rows [][]string, from, to []string) {
	if slices.Equal(from, to) {
		return
	}
	place := make(map[string]int, len(to))
	for i, column := range to {
		place[column] = i
	}
	arranged := make([]string, len(to))
	for _, row := range rows {
		for i, column := range from {
			arranged[place[column]] = row[i]
		}
		copy(row, arranged)
	}
}

// joinRow gives a text that tells rows of one width apart, since no value holds a NUL.
func joinRow(row []string) string { return strings.Join(row, "\x00") }

// arrayToRevise returns the one array that has a retry's jobs, if the retry's rows fit it.
func (d *daemon) arrayToRevise(now time.Time, c job.Control) (*engine.Submission, error) {
	ids := slices.Clone(c.Jobs)
	for _, array := range c.Arrays {
		first, _ := d.engine.FirstOf(array)
		ids = append(ids, first)
	}
	s := d.engine.View(now, slices.Min(ids)).Submission
	columns := columnsOf(s)
	var err error
	switch {
	case slices.Max(ids) >= s.End():
		err = errors.New("rows are for one array, and these jobs were not submitted together; retry one array at a time")
	case !d.caller.owns(s.Owner):
		// Rows become a program's arguments, so these would run with another's rights.
		return nil, denied("only %s may change the rows of their own jobs", s.Owner.Name)
	case len(columns) == 0:
		err = fmt.Errorf("job %d was not submitted with --each, so it has no row to change", slices.Min(ids))
	case !slices.Equal(slices.Sorted(slices.Values(c.Columns)), slices.Sorted(slices.Values(columns))):
		advice := "keep the names as they were, and add or drop none"
		if slices.Equal(c.Columns, []string{job.LineColumn}) {
			advice = "only a file whose name ends in .csv or .tsv has a header"
		}
		err = fmt.Errorf("a%d has the columns %.500s, and these rows have %.500s; %s", s.Array, strings.Join(columns, ", "), strings.Join(c.Columns, ", "), advice)
	case len(c.Rows) != s.Request.Count():
		err = fmt.Errorf("the number of rows is %d, and that of a%d is %d; each task takes the row in its own place, so give all the rows, and submit new ones as another array",
			len(c.Rows), s.Array, s.Request.Count())
	default:
		return s, nil
	}
	return nil, invalid(err)
}

// revise has a revision stored with the step in which its jobs are retried.
func (d *daemon) revise(r revision) {
	if len(r.rows) == 0 {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(r.rows)) {
		d.engine.DropCheckpoint(id) // it holds the work of other values
	}
	revised := store.Revision{}
	maps.Copy(revised, d.newRows[r.first].Revised)
	maps.Copy(revised, r.rows)
	d.newRows[r.first] = store.Rows{Revised: revised}
}
