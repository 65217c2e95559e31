package rows

import (
	"bufio"
	"encoding/csv"
	"errors"
	"strings"

	"github.com/gridwright/gridwright/internal/format"
)

// A reader yields the records of a table that are not empty.
type reader struct {
	name, text string
	csv        *csv.Reader
	spare      *bufio.Reader // for reading a record again
}

func newReader(name, text string, d dialect) *reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.TrimLeadingSpace = d.separator, d.padded
	r.FieldsPerRecord, r.ReuseRecord = -1, true
	return &reader{name: name, text: text, csv: r, spare: bufio.NewReader(nil)}
}

// next returns a record, which lasts until the next call, and the line where it
// starts. After the last one it returns io.EOF.
func (r *reader) next() (record []string, line int, err error) {
	for isEmpty(record) {
		start := r.csv.InputOffset()
		record, err = r.csv.Read()
		bad, malformed := errors.AsType[*csv.ParseError](err)
		switch {
		case err == nil:
			line, _ = r.csv.FieldPos(0)
		case !malformed:
			return nil, 0, err
		case errors.Is(err, csv.ErrBareQuote):
			line = bad.StartLine
			if record, err = r.reread(r.text[start:r.csv.InputOffset()]); err != nil {
				return nil, 0, err
			}
		default:
			return nil, 0, format.Errorf(r.name, bad.StartLine,
				`a value that starts with " must end with one; write "" for each quote inside it`)
		}
	}
	return record, line, nil
}

// reread reads a record that has a quote inside an unquoted value, such as
// 5" disk. Being this lenient throughout would let one unclosed quote swallow
// the rest of the file.
func (r *reader) reread(text string) ([]string, error) {
	r.spare.Reset(strings.NewReader(strings.TrimRight(text, "\r\n")))
	lenient := csv.NewReader(r.spare)
	lenient.Comma, lenient.TrimLeadingSpace, lenient.LazyQuotes = r.csv.Comma, r.csv.TrimLeadingSpace, true
	return lenient.Read()
}
