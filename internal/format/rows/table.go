package rows

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/internal/format"
	"github.com/gridwright/gridwright/internal/job"
)

// readTable reads a header and its rows. usual is the separator that the file's
// name suggests.
func (b *builder) readTable(text string, usual rune) error {
	d, text, err := detect(b.name, text, usual)
	if err != nil {
		return err
	}
	records := newReader(b.name, text, d)
	var h *header
	for {
		record, line, err := records.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case h == nil:
			h, err = b.addHeader(line, record)
		default:
			err = b.addRecord(h, line, record)
		}
		if err != nil {
			return err
		}
	}
}

// A header says which cells of a record have names. Spreadsheets export the
// empty columns beside a table too, and those have none.
type header struct {
	line  int
	named []bool // up to the last cell that has a name
}

func (b *builder) addHeader(line int, record []string) (*header, error) {
	if err := b.checkSize(line, record); err != nil {
		return nil, err
	}
	h := &header{line: line}
	seen := map[string]bool{}
	for _, name := range record {
		name = strings.TrimSpace(name)
		if h.named = append(h.named, name != ""); name == "" {
			continue
		}
		if err := job.CheckColumn(name); err != nil {
			return nil, format.Errorf(b.name, line, "%v", err)
		}
		if seen[name] {
			return nil, format.Errorf(b.name, line, "two columns are named %.60q; rename one", name)
		}
		seen[name] = true
		b.columns = append(b.columns, name)
	}
	for !h.named[len(h.named)-1] {
		h.named = h.named[:len(h.named)-1]
	}
	return h, nil
}

func (b *builder) addRecord(h *header, line int, record []string) error {
	if len(record) < len(h.named) {
		return format.Errorf(b.name, line, "the row ends after %d of the %d columns on line %d; give each column a value, even an empty one",
			len(record), len(h.named), h.line)
	}
	row := record[:0]
	for i, value := range record {
		switch {
		case i < len(h.named) && h.named[i]:
			row = append(row, value)
		case !isBlank(value):
			return format.Errorf(b.name, line, "%.60q is in column %d, which the header on line %d does not name; "+
				"start the file with a name for each column, and quote a value that holds the separator", value, i+1, h.line)
		}
	}
	return b.add(line, row...)
}

func isEmpty(record []string) bool {
	return !slices.ContainsFunc(record, func(cell string) bool { return !isBlank(cell) })
}
