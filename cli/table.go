package cli

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
)

// tableBlock is how many rows are lined up together, which bounds the memory
// that a long listing takes.
const tableBlock = 10_000

// A table lines up rows of text for reading.
type table struct {
	w    *tabwriter.Writer
	rows int
}

func (a *app) table(l layout, header ...string) *table {
	t := &table{w: tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)}
	if !l.noHeader {
		t.row(header...)
	}
	return t
}

// row adds a row. An empty cell shows as a dash, so that awk can count columns,
// except in the last column, which is for remarks.
func (t *table) row(cells ...string) {
	last := len(cells) - 1
	for _, cell := range cells[:last] {
		fmt.Fprint(t.w, cmp.Or(printable(cell), "-"), "\t")
	}
	fmt.Fprintln(t.w, printable(cells[last]))
	if t.rows++; t.rows%tableBlock == 0 {
		t.flush()
	}
}

// remark adds a line to the last of the table's columns.
func (t *table) remark(columns int, text string) {
	fmt.Fprintln(t.w, strings.Repeat("\t", columns-1)+printable(text))
}

func (t *table) flush() { _ = t.w.Flush() } // app.out keeps the error
