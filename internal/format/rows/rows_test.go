package rows_test

import (
	"encoding/csv"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/gridwright/gridwright/internal/format"
	"github.com/gridwright/gridwright/internal/format/rows"
	"github.com/gridwright/gridwright/internal/job"
)

func table(header []string, values ...[]string) rows.Table {
	return rows.Table{Columns: header, Rows: values}
}

func TestWaysOfSavingOneTable(t *testing.T) {
	want := table([]string{"n", "my name"}, []string{"1", "é x"}, []string{"2", ""})
	for _, c := range []struct{ name, text string }{
		{"clean.csv", "n,my name\n1,é x\n2,\n"},
		{"NO-LAST-NEWLINE.CSV", "n,my name\n1,é x\n2,"},
		{"windows.csv", "\uFEFFn,my name\r\n1,é x\r\n2,\r\n"},
		{"mac.csv", "n,my name\r1,é x\r2,\r"},
		{"semicolons.csv", "n;my name\n1;é x\n2;\n"},
		{"tabs.csv", "n\tmy name\n1\té x\n2\t\n"},
		{"tabs.Tsv", "n\tmy name\n1\té x\n2\t\n"},
		{"commas.tsv", "n,my name\n1,é x\n2,\n"},
		{"sep.csv", "sep=|\r\nn|my name\r\n1|é x\r\n2|\r\n"},
		{"quoted.csv", "\"n\",\"my name\"\n\"1\",\"é x\"\n\"2\",\"\"\n"},
		{"padded.csv", "n, my name\n1, \"é x\"\n2, \n"},
		{"header-blanks.csv", " n ,my name \n1,é x\n2,\n"},
		{"empty-rows.csv", "\n;\nn;my name\n\n1;é x\n \n;;\n2;\n\n"},
		{"empty-columns.csv", ",n,my name,,\n,1,é x,,\n,2,\n"},
	} {
		got, err := rows.Read(c.name, strings.NewReader(c.text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", c.name, err, diff)
		}
	}
}

func TestRead(t *testing.T) {
	type row = []string
	for _, c := range []struct {
		name, text string
		want       rows.Table
	}{
		{"-", " a, \"b\" $c \r\n\n \t\n# d", table(row{"line"}, row{` a, "b" $c `}, row{"# d"})},
		{"list.csv.txt", "a,b\n", table(row{"line"}, row{"a,b"})},
		{"blanks.csv", "a,b\n x , y \n", table(row{"a", "b"}, row{" x ", " y "})},
		{"bare-quote.csv", "a,b\n\n5\" disk,\"x,y\"\nsay \"hi\",z\n", table(row{"a", "b"}, row{`5" disk`, "x,y"}, row{`say "hi"`, "z"})},
		{"one-column.csv", "a\nx;y\n", table(row{"a"}, row{"x;y"})},
		{"one-column.tsv", "a\nx,y\n", table(row{"a"}, row{"x,y"})},
		{"decimal-comma.csv", "a;b\n1,5;2\n", table(row{"a", "b"}, row{"1,5", "2"})},
		{"comma-in-name.csv", "mass, kg;b\n1;2\n", table(row{"mass, kg", "b"}, row{"1", "2"})},
		{"comma-in-name.tsv", "a,b\tc\n1,5\t2\n", table(row{"a,b", "c"}, row{"1,5", "2"})},
		{"quoted-name.csv", "\"a;b\",c\n1;5,2\n", table(row{"a;b", "c"}, row{"1;5", "2"})},
	} {
		got, err := rows.Read(c.name, strings.NewReader(c.text))
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", c.name, err, diff)
		}
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"f", "\n \n", "f: the file has no rows"},
		{"f.xlsx", "PK\x03\x04\x14\x00", `f.xlsx: the file is a workbook or an archive, not text; save the sheet as "CSV UTF-8"`},
		{"f.csv", "\xd0\xcf\x11\xe0\xa1\xb1", "f.csv: the file is a workbook"},
		{"f.csv", "", "f.csv: the file has no rows"},
		{"f.csv", "a,b\n,\n", "f.csv: the file has no rows"},
		{"f", "a\nb\xe9\n", "f:2: the line is not UTF-8"},
		{"f.csv", "a\x00,\x00b\x00", "f.csv:1: the line holds a NUL"},
		{"f.csv", "\na, a\n1,2\n", `f.csv:2: two columns are named "a"`},
		{"f.csv", "TASK_ID\n1\n", `f.csv:1: column "TASK_ID" has the name of a built-in`},
		{"f.csv", "sep=,\na,b\n\"x\ny\",1\n2\n", "f.csv:5: the row ends after 1 of the 2 columns on line 2"},
		{"f.csv", "a,b\n1,2,3\n", `f.csv:2: "3" is in column 3`},
		{"f.csv", "My runs,\na,b\n1,2\n", `f.csv:2: "b" is in column 2, which the header on line 1 does not name`},
		{"f.csv", "a,b\n1,\"x\n2,y\n", `f.csv:2: a value that starts with "`},
		{"f.csv", "a,b;c\n1,2;3\n", "f.csv:1: either ',' or ';' may separate the columns"},
		{"f", "a\n" + strings.Repeat("b", job.MaxTextBytes), "f:2: the row holds more than 512 KiB"},
		{"f.csv", strings.Repeat("a", job.MaxTextBytes) + "\n1\n", "f.csv:1: the row holds more than 512 KiB"},
		{"f", strings.Repeat("a\n", job.MaxTasks+1), "f:10000001: more rows than the limit"},
	} {
		_, err := rows.Read(c.name, strings.NewReader(c.text))
		if e, ok := errors.AsType[*format.Error](err); !ok || !strings.HasPrefix(e.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestValuesArriveUnchanged(t *testing.T) {
	value := rapid.StringMatching(`[aé ,;\t\n"'$\\#]{0,8}`)
	rapid.Check(t, func(t *rapid.T) {
		want := rows.Table{Columns: []string{"a", "n", "b"}}
		for i := range rapid.IntRange(1, 5).Draw(t, "rows") {
			want.Rows = append(want.Rows, []string{value.Draw(t, "a"), strconv.Itoa(i), value.Draw(t, "b")})
		}
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t")).Draw(t, "separator"), rapid.Bool().Draw(t, "CRLF")
		if err := w.WriteAll(append([][]string{want.Columns}, want.Rows...)); err != nil {
			t.Fatal(err)
		}
		got, err := rows.Read("f.csv", strings.NewReader(text.String()))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	})
}

// BenchmarkMillionRows sets Read beside encoding/csv alone.
func BenchmarkMillionRows(b *testing.B) {
	var text strings.Builder
	text.WriteString("seed,rate,input\n")
	for i := range 1_000_000 {
		fmt.Fprintf(&text, "%d,0.25,data/%d.txt\n", i, i)
	}
	for _, name := range []string{"f.csv", "f.txt"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := rows.Read(name, strings.NewReader(text.String())); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	b.Run("csv.ReadAll", func(b *testing.B) {
		for b.Loop() {
			if _, err := csv.NewReader(strings.NewReader(text.String())).ReadAll(); err != nil {
				b.Fatal(err)
			}
		}
	})
}
