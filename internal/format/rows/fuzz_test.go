package rows_test

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/internal/format"
	"github.com/gridwright/gridwright/internal/format/rows"
	"github.com/gridwright/gridwright/internal/job"
)

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"sep=;\n;a;\"b\"\n;1\";\"x\ny\"\n", "a, b\n\n1, \"x,\"\"\"\n", "a\tb,c\n1\t2\n", "a\n5\" disk"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"f.csv", "f.tsv", "f.txt"} {
			got, err := rows.Read(name, strings.NewReader(text))
			if err != nil {
				lines := 1 + strings.Count(text, "\n") + strings.Count(text, "\r")
				if e, ok := errors.AsType[*format.Error](err); !ok || e.Line > lines {
					t.Fatalf("%v names no place in the file", err)
				}
				continue
			}
			array := &job.Array{Count: len(got.Rows), Columns: got.Columns, Rows: got.Rows}
			request := job.Request{Template: job.Template{Executable: "x"}, Home: "/", Array: array}
			if err := request.Validate(); err != nil {
				t.Errorf("%s cannot be submitted: %v", name, err)
			}
			wantTable(t, got, "quoted.csv", quoteAll(got))
			if utf8.ValidString(text) && !strings.ContainsAny(text, "\r\uFEFF") {
				wantTable(t, got, name, "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n"))
			}
		}
	})
}

func wantTable(t *testing.T, want rows.Table, name, text string) {
	t.Helper()
	got, err := rows.Read(name, strings.NewReader(text))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%s, saved as %q: %v (-want +got):\n%s", name, text, err, diff)
	}
}

// quoteAll writes a table as Windows does, with quotes around every value.
func quoteAll(table rows.Table) string {
	escape := strings.NewReplacer(`"`, `""`, "\n", "\r\n")
	lines := []string{"sep=,"}
	for _, row := range append([][]string{table.Columns}, table.Rows...) {
		var cells []string
		for _, value := range row {
			cells = append(cells, `"`+escape.Replace(value)+`"`)
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	return strings.Join(lines, "\r\n")
}
