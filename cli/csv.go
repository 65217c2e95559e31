package cli

import (
	"encoding/csv"
	"strconv"
	"strings"
)

// A sheet is a listing in CSV.
type sheet struct {
	w *csv.Writer
	// header waits for the first row, so that a refusal leaves none behind.
	header []string
}

func (a *app) sheet(l layout, header ...string) *sheet {
	if l.noHeader {
		header = nil
	}
	return &sheet{csv.NewWriter(a.out), header}
}

func (s *sheet) begin() {
	if s.header != nil {
		_ = s.w.Write(s.header) // app.out keeps the error
		s.header = nil
	}
}

// row adds a row, in which no cell is a formula or steers a terminal.
func (s *sheet) row(cells ...string) {
	safe := make([]string, len(cells))
	for i, cell := range cells {
		safe[i] = inert(printable(cell))
	}
	s.begin()
	_ = s.w.Write(safe) // app.out keeps the error
}

func (s *sheet) flush() {
	s.begin()
	s.w.Flush()
}

// inert puts an apostrophe before text that a spreadsheet would work out. No listing
// has negative numbers.
func inert(cell string) string {
	if strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
		return "'" + cell
	}
	return cell
}

// decimal writes a number in full, with no exponent.
func decimal(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }
