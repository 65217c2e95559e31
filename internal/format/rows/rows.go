// Package rows reads the file behind --each, which gives an array one task for
// each of its rows. docs/templates.md describes the formats.
package rows

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/internal/format"
	"github.com/gridwright/gridwright/internal/job"
)

const maxMebibytes = 128

// A Table has at least one row, and each row has a value for each column.
type Table struct {
	Columns []string
	Rows    [][]string
}

// Read reads the file called name. One that ends in .csv or .tsv is a table
// with a header row. Any other has one value a line, in the column "line".
// Empty rows are skipped. A mistake in the file is a [*format.Error].
func Read(name string, r io.Reader) (Table, error) {
	t, err := ReadAny(name, r)
	if err == nil && len(t.Rows) == 0 {
		return Table{}, noRows(name)
	}
	return t, err
}

func noRows(name string) error {
	return format.Errorf(name, 0, "the file has no rows of values, so there would be no tasks")
}

// ReadAny is [Read] for a table that may have only its header.
func ReadAny(name string, r io.Reader) (Table, error) {
	text, err := format.ReadText(name, r, maxMebibytes)
	if err != nil {
		return Table{}, err
	}
	if isWorkbook(text) {
		return Table{}, format.Errorf(name, 0, `the file is a workbook or an archive, not text; save the sheet as "CSV UTF-8", with a name that ends in .csv`)
	}
	if err := format.CheckText(name, 1, text); err != nil {
		return Table{}, err
	}
	b := &builder{name: name, lines: strings.Count(text, "\n") + 1}
	if separator, ok := usualSeparator(name); ok {
		err = b.readTable(text, separator)
	} else {
		err = b.readLines(text)
	}
	if err != nil {
		return Table{}, err
	}
	return b.table()
}

// HasHeader reports whether a file of that name is read as a table, and not as plain lines.
func HasHeader(name string) bool {
	_, ok := usualSeparator(name)
	return ok
}

func usualSeparator(name string) (separator rune, ok bool) {
	separator, ok = map[string]rune{".csv": ',', ".tsv": '\t'}[strings.ToLower(filepath.Ext(name))]
	return separator, ok
}

// isWorkbook knows the starts of a ZIP archive, which .xlsx and .ods are, and of an .xls.
func isWorkbook(text string) bool {
	return strings.HasPrefix(text, "PK\x03\x04") || strings.HasPrefix(text, "\xd0\xcf\x11\xe0")
}

// A builder gathers a table within the limits.
type builder struct {
	name    string
	lines   int // in the whole file
	columns []string
	cells   []string // row after row, which spares an allocation for each
}

func (b *builder) readLines(text string) error {
	b.columns = []string{job.LineColumn}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if isBlank(line) {
			continue
		}
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		if err := b.add(number, line); err != nil {
			return err
		}
	}
	return nil
}

// add appends the row that starts on line.
func (b *builder) add(line int, row ...string) error {
	if len(b.cells)/len(b.columns) == job.MaxTasks {
		return format.Errorf(b.name, line, "more rows than the limit of %d; split the file", job.MaxTasks)
	}
	if err := b.checkSize(line, row); err != nil {
		return err
	}
	if b.cells == nil {
		// Lines may be empty, so their number is trusted only so far.
		b.cells = make([]string, 0, min(b.lines*len(row), job.MaxTasks))
	}
	b.cells = append(b.cells, row...)
	return nil
}

func (b *builder) checkSize(line int, row []string) error {
	size := 0
	for _, value := range row {
		size += len(value) + 1
	}
	if size > job.MaxTextBytes {
		return format.Errorf(b.name, line, "the row holds more than %d KiB; put the data in a file, and its name here", job.MaxTextBytes>>10)
	}
	return nil
}

func (b *builder) table() (Table, error) {
	if len(b.columns) == 0 {
		return Table{}, noRows(b.name)
	}
	width := len(b.columns)
	rows := slices.Grow([][]string(nil), len(b.cells)/width)
	return Table{Columns: b.columns, Rows: slices.AppendSeq(rows, slices.Chunk(b.cells, width))}, nil
}

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }
